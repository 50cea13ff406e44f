package rollout

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/llvm/clang"
	"github.com/mlpolicy/mlpolicy/internal/llvm/elfsize"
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

// flagsIn returns the compiler and the flags of the last of some commands, each of which compiles its last word.
func flagsIn(t *testing.T, commands ...string) string {
	var entries []string
	for _, command := range commands {
		file := command[strings.LastIndex(command, " ")+1:]
		entries = append(entries, fmt.Sprintf(`{"directory": ".", "file": %q, "command": %q}`, file, command))
	}
	project, err := readDatabase(t, "["+strings.Join(entries, ",")+"]")
	require.NoError(t, err)
	source := project.Sources[len(project.Sources)-1]
	return strings.ReplaceAll(strings.Join(append(source.Compiler, source.Flags...), " "), source.Dir+string(filepath.Separator), "")
}

func TestNothingIsWrittenOrStripped(t *testing.T) {
	for _, options := range []string{
		"-s", "-Wl,-s", "-Xlinker --strip-all", "-Wl,-Map=a.map", "-Wl,-Map,a.map,--dependency-file=a.d", "-Xlinker -Map -Xlinker a.map",
		"-fmodule-output=m.pcm", "-fmodule-output", "-Xclang -fmodule-output=m.pcm", "-fmodules-cache-path=cache", "-save-stats=obj",
		"-Xclang -dependency-file -Xclang a.d -Xclang -MT -Xclang a.o -Xclang -sys-header-deps", "-Xpreprocessor -MF -Xpreprocessor a.d",
	} {
		assert.Equal(t, "clang -DA -Wl,--icf=all", flagsIn(t, "clang -DA "+options+" -Wl,-S,--icf=all a.c"), options)
	}
}

func TestLaunchersAreLeftOut(t *testing.T) {
	for _, launcher := range []string{"mlpolicy cc --inline clang-size", "bin/renamed cc --inline=clang-size --log logs --plan a.plan"} {
		assert.Equal(t, "clang -DA", flagsIn(t, launcher+" clang -DA a.c"), launcher)
	}
	assert.Equal(t, []string{"clang"}, clang.WithoutCaches([]string{"/usr/bin/sccache", "clang"}))
}

func TestPrecompiledHeaders(t *testing.T) {
	const asText = "clang -Xclang -include -Xclang all.h"
	assert.Equal(t, asText, flagsIn(t, "clang -o p/all.h.pch -c all.h", "clang -include-pch p/all.h.pch a.c"), "Meson")
	assert.Equal(t, asText, flagsIn(t, "clang -x c-header -o obj/all.h-c.gch -c all.h", "clang -include obj/all.h-c a.c"), "GN")
	assert.Equal(t, asText+".c -Xclang -include -Xclang all.h", flagsIn(t,
		"clang -Xclang -emit-pch -Xclang -include -Xclang all.h -x c-header -o all.h.pch -c all.h.c",
		"clang -Xclang -include-pch -Xclang all.h.pch -Xclang -include -Xclang all.h a.c"), "CMake")
	assert.Equal(t, "clang -Xclang -fno-validate-pch -include-pch other.pch", flagsIn(t, "clang -include-pch other.pch a.c"))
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
		return &object{symbols: &elfsize.File{Strong: []string{name}, Exported: []string{name}, Undefined: needs}}
	}
	assert.Equal(t, []string{"main"}, rootsOf([]*object{defining("main", "open"), defining("open")}))
	assert.Equal(t, []string{"main", "open", "close"}, rootsOf([]*object{defining("main", "open"), defining("open"), defining("close")}),
		"a library with a tool")
}
