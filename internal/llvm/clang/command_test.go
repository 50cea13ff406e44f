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
)

func parse(line string) *command { return parseCommand(strings.Fields(line)) }

func TestCompilerAndSources(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("flags", []byte("\ufeff-flto=thin\r\n\"b c.cpp\" -o b.c @flags2\r\n"), 0o666))
	require.NoError(t, os.WriteFile("flags2", []byte("-g @flags2"), 0o666))
	for _, test := range []struct{ line, prefix, sources string }{ // a + marks C++
		{"clang -c a.c", "clang", "a.c"},
		{"clang++ -c a.c", "clang++", "a.c+"},
		{"cc clang-notes.c x.o -include y.c -o replay-clang", "cc", "clang-notes.c"},
		{"ccache replay-clang A.CC b.C -MF d.c", "ccache replay-clang", "A.CC+ b.C+"},
		{"nice -n 5 env -u A B=clang replay-clang -c a.c", "nice -n 5 env -u A B=clang replay-clang", "a.c"},
		{"env A=1 sh x.o -L sh", "env A=1 sh", ""},
		{"clang sh", "clang", ""},
		{"clang -x c++ - -xc a.cc -x none b.cc -o -", "clang", "-+ a.cc b.cc+"},
		{"clang a.c @flags @absent", "clang", "a.c b c.cpp+"},
	} {
		c := parse(test.line)
		var sources []string
		for _, source := range c.sources() {
			sources = append(sources, source.name+strings.Repeat("+", int(oneIf(source.isCxx))))
		}
		assert.Equal(t, test.prefix, strings.Join(c.prefix, " "), test.line)
		assert.Equal(t, test.sources, strings.Join(sources, " "), test.line)
	}
}

func TestSplitWords(t *testing.T) {
	assert.Equal(t, []string{"cc", `-DA="x y"`, `$HOME\`, "a b", ""}, SplitWords(`cc  -DA="\"x y\"" '$HOME\' a\ b ""`))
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
		"clang -flto=thin a.c":                 true,
		"clang -flto native.o":                 true,
		"clang -flto -fno-lto a.c":             false,
		"clang -flto=thin -c a.c":              false,
		"clang -flto=thin -v":                  false,
		"clang -fuse-ld=lld native.o native.a": false,
		"clang -fuse-ld=lld bitcode.o":         true,
		"clang -fuse-ld=lld bitcode.a":         true,
	} {
		assert.Equal(t, want, parse(line).linksBitcode(), line)
	}
}

func TestAllowsTags(t *testing.T) {
	assert.True(t, parse("clang -O2 -Oz -g -fprofile-instr-generate -print-search-dirs a.c").allowsTags())
	for _, flags := range []string{
		"-O2", "-flto=thin", "-emit-llvm", "-fprofile-use=x", "-fprofile-generate", "-mllvm -print-after-all", "-Xclang -fmerge-functions", "b.cu",
	} {
		assert.False(t, parse("clang -Oz a.c "+flags).allowsTags(), flags)
	}
}

func FuzzCommand(f *testing.F) {
	f.Add("ccache clang -c ../.a.c -o - @ -flto= 'a \\")
	f.Fuzz(func(t *testing.T, line string) {
		words := strings.Split(line, " ")
		c := parseCommand(words)
		assert.Equal(t, words, slices.Concat(c.prefix, c.args))
		assert.LessOrEqual(t, len(SplitWords(line)), len(line))
		path := (&logSet{dir: "logs", point: llvm.Inline, command: c}).path(0, c.unit(llvm.Inline, 0).name)
		assert.Regexp(t, `^logs/[^./][^/]*\.inline\.log$`, path)
	})
}
