package toolchain

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	ServeCache()
	m.Run()
}

func currentToolchain(t *testing.T) *Toolchain {
	dir, err := exec.Command("go", "env", "GOTOOLDIR").Output()
	require.NoError(t, err)
	tc, err := Find(strings.TrimSpace(string(dir)))
	require.NoError(t, err)
	return tc
}

// A listed is one package of a patched tool.
type listed struct {
	ImportPath, Export string
	GoFiles, CgoFiles  []string
	Deps               []string
	Standard           bool
}

// list returns the packages of a tool with some files overlaid, which it writes under work/src.
func list(t *testing.T, tool *Tool, work string, files map[string]string, flags ...string) (packages []listed) {
	args := append(flags, "-deps", "-json=ImportPath,Export,GoFiles,CgoFiles,Deps,Standard", "cmd/"+tool.Name)
	cmd, _, err := currentToolchain(t).Command(t.Context(), work, files, "list", args...)
	require.NoError(t, err)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	require.NoError(t, err)
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		packages = append(packages, listed{})
		require.NoError(t, decoder.Decode(&packages[len(packages)-1]))
	}
	return packages
}

func TestSplice(t *testing.T) {
	const src = "package p\n\nfunc f() {\n\tg(1,\n\t\t2)\n\th(g2())\n}\n\nfunc other() { g(3) }\n"
	got, err := anchor{"f", "g(", "hook($args); $call"}.splice(src)
	require.NoError(t, err)
	assert.Equal(t, strings.Replace(src, "g(1,\n\t\t2)", "hook(1,\n\t\t2); g(1,\n\t\t2)", 1), got)

	_, err = anchor{"f", "g", ""}.splice(src)
	assert.EqualError(t, err, `f has 2 calls like "g", not one`)

	got, err = anchor{"f", every + "g", "k($args)"}.splice(src)
	require.NoError(t, err)
	assert.Contains(t, got, "k(1,\n\t\t2)\n\th(k())")
}

func TestUnsupportedToolchain(t *testing.T) {
	t.Setenv("MLPOLICY_CACHE", t.TempDir())
	tool := *Compile
	tool.patches = []patch{{"inline/inl.go", []anchor{{"canInlineCallExpr", "isCheap(", ""}}}}
	_, err := currentToolchain(t).Patched(t.Context(), &tool, "unsupported", "", nil)
	assert.ErrorContains(t, err, `inline/inl.go: canInlineCallExpr has 0 calls like "isCheap("`)
	assert.ErrorContains(t, err, "supports go1.26 and go1.27")

	root := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(root, "VERSION"), []byte("go1.24.1\ntime 2025\n"), 0o666))
	_, err = Find(filepath.Join(root, "pkg/tool/linux_amd64"))
	assert.ErrorContains(t, err, "cannot patch go1.24.1")
	assert.ErrorContains(t, err, "supports go1.26 and go1.27")
}

func TestWhatToolsLink(t *testing.T) {
	for _, tool := range Tools {
		files, err := currentToolchain(t).Overlay(tool, "")
		require.NoError(t, err)
		ours := tool.moved("")
		for _, pkg := range list(t, tool, t.TempDir(), files) {
			assert.True(t, pkg.Standard && pkg.CgoFiles == nil, "%s needs another module, or cgo", pkg.ImportPath)
			// A new model or feature must cost a link, and not a rebuild of the whole tool.
			importsOurs := slices.ContainsFunc(pkg.Deps, func(dep string) bool { return strings.HasPrefix(dep, ours) })
			if importsOurs && !strings.HasPrefix(pkg.ImportPath, ours) {
				assert.Contains(t, []string{"cmd/" + tool.Name, tool.internalDir()}, pkg.ImportPath)
			}
		}
	}
}

func TestToolBuildKeepsVariablesThatAreNotGos(t *testing.T) {
	t.Setenv("GOCACHE_BUCKET", "ours")
	t.Setenv("GOAMD64", "v3")
	cmd, _, err := currentToolchain(t).Command(t.Context(), t.TempDir(), nil, "build")
	require.NoError(t, err)
	assert.Contains(t, cmd.Env, "GOCACHE_BUCKET=ours")
	assert.NotContains(t, cmd.Env, "GOAMD64=v3")
}
