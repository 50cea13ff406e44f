//go:build safety

package toolchain

import (
	"encoding/json"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// TestVetHook starts vet itself, because the go command would run it in a folder that exists only in the overlay.
func TestVetHook(t *testing.T) {
	tc, dir := currentToolchain(t), t.TempDir()
	files, err := tc.Overlay(nil)
	require.NoError(t, err)
	const hook = movedDir + "/hook"
	list, err := tc.Overlaid(dir, files, "list", "-deps", "-export", "-gcflags=cmd/...=-dwarf=false", "-json=ImportPath,Export", hook)
	require.NoError(t, err)
	packages, err := List[struct{ ImportPath, Export string }](list)
	require.NoError(t, err)
	paths, exports := make(map[string]string), make(map[string]string)
	for _, pkg := range packages {
		paths[pkg.ImportPath], exports[pkg.ImportPath] = pkg.ImportPath, pkg.Export
	}
	var sources []string
	for name, text := range files {
		if path.Dir(name) == hook {
			sources = append(sources, filepath.Join(dir, path.Base(name)))
			require.NoError(t, os.WriteFile(sources[len(sources)-1], []byte(text), 0o666))
		}
	}
	require.NotEmpty(t, sources)
	config, err := json.Marshal(map[string]any{
		"Compiler": "gc", "ImportPath": hook, "GoFiles": sources, "ImportMap": paths, "PackageFile": exports, "VetxOutput": filepath.Join(dir, "facts"),
	})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "vet.cfg"), config, 0o666))
	run(t, exec.Command("go", "tool", "vet", filepath.Join(dir, "vet.cfg")))
}
