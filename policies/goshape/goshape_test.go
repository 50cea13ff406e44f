package goshape

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
)

var update = flag.Bool("update", false, "rewrite the table in docs/shape.md")

func TestFeaturesAreDocumented(t *testing.T) {
	const path, heading = "../../docs/shape.md", "| Feature | Meaning |\n| --- | --- |\n"
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	want, _, _ := strings.Cut(string(page), heading)
	want += heading
	for _, f := range Features {
		want += fmt.Sprintf("| `%s` | %s |\n", f.Name, f.Doc)
	}
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o666))
		return
	}
	assert.Equal(t, want, string(page), "run go test ./policies/goshape -update")
}

func TestRules(t *testing.T) {
	with := func(traits callsite.Traits, c callsite.Code) *callsite.Code {
		c.Traits = traits
		return &c
	}
	// One letter for each part: compact, fast, or the model's.
	for _, test := range []struct {
		code *callsite.Code
		want string
	}{
		{with(0, callsite.Code{}), "mmmmmmm"},
		{with(0, callsite.Code{Unoptimized: true, Verb: plan.Compact}), "fffffff"},
		{with(callsite.Sampled, callsite.Code{Verb: plan.Compact}), "ccccccc"},
		{with(0, callsite.Code{Verb: plan.Stock}), "fffffff"},
		{with(callsite.Sampled, callsite.Code{}), "fffmfmm"},
		{with(callsite.Sampled|callsite.NearSampled, callsite.Code{Profiled: true}), "fffmffm"},
		{with(callsite.NearSampled, callsite.Code{Profiled: true}), "mmmmmmm"},
		{with(0, callsite.Code{Profiled: true}), "ccccccc"},
	} {
		got := ""
		for part := range Part(Parts) {
			switch rule := Settle(test.code, part); {
			case rule == nil:
				got += "m"
			case rule.Compact:
				got += "c"
			default:
				got += "f"
			}
		}
		assert.Equal(t, test.want, got, "%+v", test.code)
	}
}
