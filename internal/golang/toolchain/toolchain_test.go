package toolchain

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func currentToolchain(t *testing.T) *Toolchain {
	env, err := Env(exec.Command("go"), "GOTOOLDIR")
	require.NoError(t, err)
	tc, err := Find(filepath.Join(env["GOTOOLDIR"], Exe("compile")))
	require.NoError(t, err)
	return tc
}

// overlaidOutput runs a go command on the patched compiler's source.
func overlaidOutput(t *testing.T, verb string, args ...string) string {
	tc := currentToolchain(t)
	files, err := tc.Overlay(nil)
	require.NoError(t, err)
	cmd, err := tc.Overlaid(t.TempDir(), files, verb, args...)
	require.NoError(t, err)
	return run(t, cmd)
}

func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%.2000s", out)
	return string(out)
}

func TestSplice(t *testing.T) {
	const src = "package p\n\nfunc f() {\n\tg(1,\n\t\t2)\n\th(g2())\n}\n\nfunc other() { g(3) }\n"
	got, err := anchor{"f", "g(", "hook($args); $call"}.splice(src)
	require.NoError(t, err)
	assert.Equal(t, strings.Replace(src, "g(1,\n\t\t2)", "hook(1,\n\t\t2); g(1,\n\t\t2)", 1), got)

	_, err = anchor{"f", "g", ""}.splice(src)
	assert.EqualError(t, err, `f has 2 calls like "g", not one`)
}

func TestUnsupportedToolchain(t *testing.T) {
	t.Setenv("MLPOLICY_CACHE", t.TempDir())
	tc := currentToolchain(t)
	for i, source := range tc.sources {
		tc.sources[i] = strings.ReplaceAll(source, "inlineCostOK", "isCheap")
	}
	_, err := tc.Compiler("unsupported", func() ([]byte, error) { return nil, nil }, Quiet)
	assert.ErrorContains(t, err, `inline/inl.go: canInlineCallExpr has 0 calls like "inlineCostOK("`)
	assert.ErrorContains(t, err, "supports go1.26 and go1.27")

	root := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(root, "VERSION"), []byte("go1.24.1\ntime 2025\n"), 0o666))
	_, err = Find(filepath.Join(root, "pkg/tool/linux_amd64/compile"))
	assert.ErrorContains(t, err, "cannot patch go1.24.1")
	assert.ErrorContains(t, err, "supports go1.26 and go1.27")
}

func TestCompilerLinksOnlyTheStandardLibrary(t *testing.T) {
	args := []string{"list", "-deps", "-f", "{{if or (not .Standard) .CgoFiles}}{{.ImportPath}}{{end}}"}
	var want []string
	for _, dir := range linkedDirs {
		want = append(want, modulePath+"/"+dir)
	}
	assert.ElementsMatch(t, want, strings.Fields(run(t, exec.Command("go", append(args, want...)...))))
}

// A new model or feature must cost a link, and not a rebuild of the compiler.
func TestOnlyMainImportsTheHook(t *testing.T) {
	for line := range strings.Lines(overlaidOutput(t, "list", "-deps", "-f", "{{.ImportPath}} {{.Deps}}", "cmd/compile")) {
		if pkg, deps, _ := strings.Cut(line, " "); strings.Contains(deps, movedDir) && !strings.HasPrefix(pkg, movedDir) {
			assert.Contains(t, []string{"cmd/compile", internalDir}, pkg)
		}
	}
}
