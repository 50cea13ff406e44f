package goshape

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
