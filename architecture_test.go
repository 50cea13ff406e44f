package mlpolicy_test

import (
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestImportsPointDownTheArchitecturesTable(t *testing.T) {
	page, err := os.ReadFile("docs/architecture.md")
	require.NoError(t, err)
	var order []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(.*?)` \\|").FindAllStringSubmatch(string(page), -1) {
		order = append(order, strings.Split(row[1], "`, `")...)
	}
	rank := func(folder string) int {
		for root := folder; ; root = path.Dir(root) {
			i := slices.Index(order, root)
			if i >= 0 {
				require.True(t, root != "." || folder == ".", "the table lacks %s", folder)
				return i
			}
		}
	}

	const module = "github.com/mlpolicy/mlpolicy"
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	require.NoError(t, err)
	for line := range strings.Lines(strings.NewReplacer(module+"/", "./", module, "./.").Replace(string(out))) {
		paths := strings.Fields(line)
		from := rank(paths[0][2:])
		for _, imported := range paths[1:] {
			if folder, ours := strings.CutPrefix(imported, "./"); ours {
				assert.LessOrEqual(t, from, rank(folder), "%s imports %s", paths[0], imported)
			}
		}
	}
}
