//go:build unix

package clang

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/policies/llvm"
	"github.com/mlpolicy/mlpolicy/spec"
)

func parse(line string) *call { return &call{Command: Parse("", strings.Fields(line))} }

func TestCompilerAndSources(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("flags", []byte("\ufeff-flto=thin\r\n\"b c.cpp\" -o b.c @flags2\r\n"), 0o666))
	require.NoError(t, os.WriteFile("flags2", []byte("-g @flags2"), 0o666))
	require.NoError(t, os.WriteFile("replay-clang", nil, 0o777))
	here, _ := os.Getwd()
	t.Setenv("PATH", here+":"+os.Getenv("PATH"))
	for _, test := range []struct{ line, prefix, sources string }{ // a + marks C++
		{"clang -c a.c", "clang", "a.c"},
		{"clang++ -c a.c", "clang++", "a.c+"},
		{"cc clang-notes.c x.o -include y.c -o replay-clang", "cc", "clang-notes.c"},
		{"ccache replay-clang A.CC b.C -MF d.c", "ccache replay-clang", "A.CC+ b.C+"},
		{"nice -n 5 env -u A B=clang replay-clang -c a.c", "nice -n 5 env -u A B=clang replay-clang", "a.c"},
		{"env A=1 sh x.o -L sh", "env A=1 sh", ""},
		{"clang sh", "clang", ""},
		{"clang -x c++ - -xc a.cc -x none b.cc -o -", "clang", "-+ a.cc b.cc+"},
		{"clang -I llama.cpp -isystem x.cc -D y.c -Xarch_arm64 z.c -segaddr v.c w.c a.c", "clang", "a.c"},
		{"clang --language=c++ a.txt -x c++-header b.cc -x assembler c.c -x none d.h e.S", "clang", "a.txt+"},
		{"clang++ a.bc b.m -- -o c.c", "clang++", "a.bc+ b.m c.c+"},
		{"clang a.c @flags @absent", "clang", "a.c b c.cpp+"},
	} {
		c := parse(test.line)
		var sources []string
		for _, source := range c.Units(llvm.Inline).Sources {
			sources = append(sources, source.Name+strings.Repeat("+", spec.Bit(source.IsCxx)))
		}
		assert.Equal(t, test.prefix, strings.Join(c.Prefix, " "), test.line)
		assert.Equal(t, test.sources, strings.Join(sources, " "), test.line)
	}
}

func TestSplitWords(t *testing.T) {
	assert.Equal(t, []string{"cc", `-DA="x y"`, `$HOME\`, "a b", ""}, SplitWords(`cc  -DA="\"x y\"" '$HOME\' a\ b ""`))
}

func TestResponseFileQuotes(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/flags", []byte(`-o 'it\'s'`), 0o666))
	assert.Equal(t, "it's", Parse(dir, []string{"clang", "@flags"}).Output())
}

func TestRelativeCompiler(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/clang", nil, 0o777))
	assert.Equal(t, []string{"env", "A=b/c", dir + "/clang"}, Parse(dir, strings.Fields("env A=b/c ./clang -c a.c")).Prefix)
}

func TestLinkerArgumentsFollowTheOptions(t *testing.T) {
	arguments := parse("clang --target=x86_64-linux -flto -o -- -- a.c").arguments([]string{"-ask"}, nil)
	assert.Regexp(t, ` -o -- -Xlinker .* -plugin-opt=-ask -- a\.c$`, strings.Join(arguments, " "))
}

func TestLinksBitcode(t *testing.T) {
	t.Chdir(t.TempDir())
	member := func(name, contents string) string {
		return name + strings.Repeat(" ", 48-len(name)) + "4         `\n" + contents
	}
	for name, contents := range map[string]string{
		"native.o": "\x7fELF", "bitcode.o": "BC\xc0\xde",
		"native.a":  "!<arch>\n" + member("/", "BC\xc0\xde") + member("a.o/", "\x7fELF"),
		"bitcode.a": "!<arch>\n" + member("/", "0000") + member("//", "0000") + member("/0", "BC\xc0\xde"),
	} {
		require.NoError(t, os.WriteFile(name, []byte(contents), 0o666))
	}
	for line, want := range map[string]bool{
		"clang -flto=thin a.c":                     true,
		"clang -flto native.o":                     true,
		"clang -flto -fno-lto a.c":                 false,
		"clang -flto=thin -c a.c":                  false,
		"clang -flto=thin -o out -I dir":           false,
		"clang -flto=thin -x c-header a.h":         false,
		"clang -flto=thin -o -c a.c":               true,
		"clang -flto=thin -lapp":                   true,
		"clang -fuse-ld=lld -Wl,-s,bitcode.o":      true,
		"clang -fuse-ld=lld native.o -o bitcode.o": false,
		"clang -flto=thin -v":                      false,
		"clang -fuse-ld=lld native.o native.a":     false,
		"clang -fuse-ld=lld bitcode.o":             true,
		"clang -fuse-ld=lld bitcode.a":             true,
	} {
		assert.Equal(t, want, parse(line).linksBitcode(), line)
	}
}

func TestAllowsTags(t *testing.T) {
	assert.True(t, parse("clang -O2 -Oz -ObjC -MT -O3 -flto -fno-lto -g -fprofile-instr-generate -print-search-dirs a.c").AllowsTags())
	for _, flags := range []string{
		"-O2", "--optimize=2", "-Xclang -O2", "-Xclang -flto=thin", "-x cuda b.c", "-flto=thin", "-emit-llvm", "-fprofile-use=x", "-fprofile-generate", "-mllvm -print-after-all", "-Xclang -fmerge-functions", "b.cu",
	} {
		assert.False(t, parse("clang -Oz a.c "+flags).AllowsTags(), flags)
	}
}

func FuzzCommand(f *testing.F) {
	f.Add("ccache clang -c ../.a.c -o - @ -flto= 'a \\")
	f.Fuzz(func(t *testing.T, line string) {
		words := strings.Split(line, " ")
		c := Parse("", words)
		assert.Equal(t, words, slices.Concat(c.Prefix, c.written))
		assert.LessOrEqual(t, len(SplitWords(line)), len(line))
		var regrouped []string
		for _, arg := range c.Args {
			regrouped = append(regrouped, arg.Words...)
		}
		assert.Equal(t, c.expanded, regrouped)
	})
}
