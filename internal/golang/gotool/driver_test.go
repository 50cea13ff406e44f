package gotool

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStandardPartOfABisection(t *testing.T) {
	const selected, unselected = true, false
	for pattern, want := range map[string]struct {
		simpler  string
		selected bool
	}{
		"":          {"", unselected},
		"y":         {allEnabled, selected},
		"n":         {noneEnabled, selected},
		"!y":        {noneEnabled, selected},
		"+0":        {noneEnabled, unselected},
		"+110-x3a":  {noneEnabled, unselected},
		"!+0":       {allEnabled, unselected},
		"+1-x3a":    {allEnabled, selected},
		"-x3a":      {allEnabled, selected},
		"y-1":       {noneEnabled, unselected},
		"v+x0c+x1e": {noneEnabled, unselected},
		// These tell some of the library from the rest, want its names, or are for the hook to refuse.
		"+01": {"+01", unselected}, "-x3b": {"-x3b", unselected}, "vy": {"vy", unselected}, "x?": {"x?", unselected},
	} {
		simpler, markers := standardPart(pattern)
		assert.Equal(t, want.simpler, simpler, pattern)
		assert.Equal(t, want.selected, strings.Contains(markers, "[bisect-match 0x0000000000000003]"), pattern)
	}
}

func TestResponseFiles(t *testing.T) {
	args := []string{"-o", `C:\new folder\a.o`, "", "-X=main.v=two\nlines", `say "$HOME"`, "`é`"}
	for _, release := range []string{"go1.26.8", "go1.27.3"} {
		assert.Equal(t, args, decodeResponse(string(encodeResponse(args, release))), release)
	}
	assert.Equal(t, []string{"plain", `a b\c`, ""}, decodeResponse("plain\n\"a b\\\\c\"\n\"\"\n"), "Go 1.27 quotes only what needs it")
}

func writeModule(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	files["go.mod"] = "module example\n\ngo 1.26\n"
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	return dir
}

// The user's own -toolexec is named like a tool here, and so shows what a tool is given.
func TestLongCommandLinesGoInAFile(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	files := map[string]string{"spy/compile": "#!/bin/sh\ncase $1 in @*) echo from a file; exit 1;; esac\nexec \"$@\"\n"}
	const nameBytes = 200
	for i := range maxArgBytes/nameBytes + 1 {
		files[strings.Repeat("x", nameBytes)+strings.Repeat("y", i%40)+string(rune('a'+i/40))+".go"] = "package example\n"
	}
	dir, p := writeModule(t, files), prepare(t, "go-never")
	run(t, goCommand(t, p, dir, nil, "build").Cmd)

	spy := filepath.Join(dir, "spy/compile")
	require.NoError(t, os.Chmod(spy, 0o777))
	out, _ := goCommand(t, p, dir, nil, "build", "-a", "-toolexec", spy).Cmd.CombinedOutput()
	assert.Contains(t, string(out), "from a file")
}

// An object that is kept must not outlive a change to anything that went into it.
func TestKeptObjectsFollowTheirInputs(t *testing.T) {
	dir := writeModule(t, map[string]string{
		"main.go":    "package main\n\nimport (\n\t_ \"embed\"\n\t\"example/lib\"\n)\n\n//go:embed text\nvar text string\n\nfunc main() { println(text, lib.N) }\n",
		"text":       "one",
		"lib/lib.go": "package lib\n\nconst N = 1\n",
	})
	p := prepare(t, "go-never")
	output := func() string { return run(t, goCommand(t, p, dir, nil, "run", "-trimpath", ".").Cmd) }
	assert.Equal(t, "one 1\n", output())
	require.NoError(t, os.WriteFile(filepath.Join(dir, "text"), []byte("two"), 0o666))
	assert.Equal(t, "two 1\n", output())
	require.NoError(t, os.WriteFile(filepath.Join(dir, "lib/lib.go"), []byte("package lib\n\nconst N = 2\n"), 0o666))
	assert.Equal(t, "two 2\n", output())
}

func TestWhereThePlanIs(t *testing.T) {
	module := writeModule(t, map[string]string{"cmd/a/main.go": "package main\n"})
	t.Chdir(module)
	assert.Equal(t, PlanName, PlanPath([]string{"build", "./cmd/a"}))
	assert.Equal(t, PlanName, PlanPath([]string{"-C", "cmd/a", "test"}))
	assert.Empty(t, PlanPath([]string{"install", "example.com/tool@v1"}))

	t.Chdir(filepath.Dir(module)) // as at the top of a workspace
	want := filepath.Join(module, PlanName)
	assert.Equal(t, want, PlanPath([]string{"build", "./" + filepath.Base(module) + "/cmd/..."}))
	assert.Empty(t, PlanPath([]string{"build", "cmd/gofmt"}))
}
