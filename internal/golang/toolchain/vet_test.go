//go:build safety

package toolchain

import (
	"encoding/json"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestVetHook vets every package of a patched tool that has a file of ours, seams included.
// It starts vet itself, because the go command would run it in folders that exist only in the overlay.
func TestVetHook(t *testing.T) {
	tc := currentToolchain(t)
	for _, tool := range Tools {
		files, err := tc.Overlay(tool, "")
		require.NoError(t, err)
		work := t.TempDir()
		packages := list(t, tool, work, files, append([]string{"-export"}, cheapFlags...)...)
		paths, exports := make(map[string]string), make(map[string]string)
		for _, pkg := range packages {
			paths[pkg.ImportPath], exports[pkg.ImportPath] = pkg.ImportPath, pkg.Export
		}
		vet := func(importPath string, sources []string) (string, error) {
			config, err := json.Marshal(map[string]any{
				"Compiler": "gc", "ImportPath": importPath, "GoFiles": sources, "ImportMap": paths, "PackageFile": exports,
				"VetxOutput": filepath.Join(work, "facts"),
			})
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(filepath.Join(work, "vet.cfg"), config, 0o666))
			out, err := exec.Command("go", "tool", "vet", filepath.Join(work, "vet.cfg")).CombinedOutput()
			return string(out), err
		}

		vetted := make(map[string]bool)
		for _, pkg := range packages {
			var sources []string
			ours := false
			for _, name := range pkg.GoFiles {
				name, root := path.Join(pkg.ImportPath, name), tc.root
				if files[name] != "" {
					root, ours, vetted[name] = work, true, true
				}
				sources = append(sources, filepath.Join(root, "src", name))
			}
			if ours {
				out, err := vet(pkg.ImportPath, sources)
				assert.NoError(t, err, pkg.ImportPath)
				assert.Empty(t, out, pkg.ImportPath)
			}
		}
		for name, text := range files {
			if strings.HasPrefix(text, "//go:build "+hookTag+"\n") {
				assert.True(t, vetted[name], "%s was not vetted", name)
			}
		}

		// Vet must be able to fail when it is run in this way.
		faulty := filepath.Join(work, "faulty.go")
		require.NoError(t, os.WriteFile(faulty, []byte("package p\nimport \"fmt\"\nfunc f() { fmt.Printf(\"%d\") }\n"), 0o666))
		out, _ := vet("p", []string{faulty})
		assert.Contains(t, out, "format %d reads arg #1")
	}
}
