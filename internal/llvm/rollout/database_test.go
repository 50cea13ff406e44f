package rollout

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readDatabase(t *testing.T, text string) (Project, error) {
	t.Chdir(t.TempDir())
	for name, contents := range map[string]string{"compile_commands.json": text, "a.c": "", "b c.cc": "", "flags": "-DB -o b.o"} {
		require.NoError(t, os.WriteFile(name, []byte(contents), 0o666))
	}
	return ReadProject(".")
}

func TestReadProject(t *testing.T) {
	project, err := readDatabase(t, "\ufeff[\r\n"+`
		{"directory": ".", "file": "a.c", "command": "clang -DA=\"x y\" -include p.c -O2 -MD -MF a.d -Wp,-MMD,b.d -oa.o -c a.c"},
		{"directory": ".", "file": "./a.c", "command": "clang -fPIC -c a.c"},
		{"directory": ".", "file": "start.S", "command": "clang -c start.S"},
		{"directory": ".", "file": "b c.cc", "arguments": ["clang", "-Os", "@flags", "-c", "--", "b c.cc"]}]`)
	require.NoError(t, err)
	require.Len(t, project.Sources, 2)
	a, b := project.Sources[0], project.Sources[1]
	assert.Equal(t, []string{"-DA=x y", "-include", "p.c", "-O2"}, a.Flags)
	assert.Equal(t, []string{"-Os", "-DB"}, b.Flags)
	assert.Equal(t, filepath.Join(b.Dir, "b c.cc"), b.Path)
	assert.Equal(t, []bool{false, true}, []bool{a.IsCxx, b.IsCxx})
	assert.Contains(t, strings.Join(a.command(), " "), "-O2 -Oz")
	assert.NotContains(t, b.command(), "-Oz")
}

func TestOptionsKeepTheirValues(t *testing.T) {
	project, err := readDatabase(t, `[
		{"directory": ".", "file": "b c.cc", "command": "clang -x c++-header -c 'b c.cc'"},
		{"directory": ".", "file": "a.c", "command": "clang -isystem llama.cpp -mllvm -opt -object-file-name=x --output a.o -x c++ a.c -x none lib.a"}]`)
	require.NoError(t, err)
	require.Len(t, project.Sources, 1, "a header is no source")
	assert.Equal(t, strings.Fields("-isystem llama.cpp -mllvm -opt -object-file-name=x -x c++"), project.Sources[0].Flags)
	assert.True(t, project.Sources[0].IsCxx)
}

func TestBadDatabases(t *testing.T) {
	for text, message := range map[string]string{
		"project(a C)":      "is not a compilation database",
		"[]":                "has no C or C++ source",
		`[{"file": "a.c"}]`: "entry 1 lacks a file or a command",
		`[{"file": "made.c", "command": "clang -c made.c"}]`: "run the build first",
	} {
		_, err := readDatabase(t, text)
		assert.ErrorContains(t, err, message)
	}
}

func TestRoots(t *testing.T) {
	defining := func(name string, needs ...string) *object {
		return &object{symbols: &symbols{strong: []string{name}, exported: []string{name}, undefined: needs}}
	}
	assert.Equal(t, []string{"main"}, rootsOf([]*object{defining("main", "open"), defining("open")}))
	assert.Equal(t, []string{"main", "open", "close"}, rootsOf([]*object{defining("main", "open"), defining("open"), defining("close")}),
		"a library with a tool")
}
