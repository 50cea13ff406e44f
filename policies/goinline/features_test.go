package goinline

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the table in docs/features.md")

func TestFeaturesAreDocumented(t *testing.T) {
	const path, heading = "../../docs/features.md", "| Feature | Local | Meaning |\n| --- | --- | --- |\n"
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	want, _, _ := strings.Cut(string(page), heading)
	want += heading
	for _, f := range Features {
		want += fmt.Sprintf("| `%s` | %s | %s |\n", f.Name, strings.Repeat("yes", bit(f.Local)), f.Doc)
	}
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o666))
		return
	}
	assert.Equal(t, want, string(page), "run go test ./policies/goinline -run Documented -update")
}
