package gotool

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/toolchain"
)

func TestParseCommandLine(t *testing.T) {
	for _, test := range []struct{ line, chdir, args, toolexec, buildFlags, packages string }{
		{line: "build"},
		{line: "build -o out -race -tags a,b ./x ./y", buildFlags: "-race -tags a,b", packages: "./x ./y"},
		{line: "-C dir build --gcflags=-m", chdir: "-C dir", args: "--gcflags=-m", buildFlags: "--gcflags=-m"},
		{line: "install -C=dir -toolexec a -toolexec=b .", chdir: "-C=dir", args: ".", toolexec: "b", packages: "."},
		{line: "build -o -toolexec -- .", packages: "."},
		{line: "run -exec e . -toolexec=x -race", packages: "."},
		{line: "run a.go b.go c d.go", packages: "a.go b.go"},
		{line: "test -v ./x ./y -run T -toolexec w -race", args: "-v ./x ./y -run T -race", toolexec: "w", buildFlags: "-race", packages: "./x ./y"},
		{line: "test ./x -update golden -tags t", buildFlags: "-tags t", packages: "./x"},
		{line: "test -update ./x"},
		{line: "test ./x -test.run -race", packages: "./x"},
		{line: "test ./x -v file -race", packages: "./x"},
		{line: "test . -args -toolexec=x -race", packages: "."},
	} {
		words := strings.Fields(test.line)
		c := parseCommandLine(words)
		if test.args == "" {
			test.args = strings.Join(words[1:], " ")
		}
		var toolexec string
		if c.toolexec != nil {
			toolexec = *c.toolexec
		}
		join := func(words []string) string { return strings.Join(words, " ") }
		assert.Equal(t, []string{test.chdir, test.args, test.toolexec, test.buildFlags, test.packages},
			[]string{join(c.chdir), join(c.args), toolexec, join(c.buildFlags), join(c.packages)}, test.line)
	}
}

// A flag that is missing from the tables would have its value taken for a package.
func TestEveryFlagIsKnown(t *testing.T) {
	known := slices.Concat(compileSwitches, compileOptions, otherSwitches, otherOptions, []string{"C", "args"})
	for _, topic := range []string{"build", "test", "testflag"} {
		help, err := exec.Command("go", "help", topic).Output()
		require.NoError(t, err)
		flags := regexp.MustCompile(`(?m)^\t-(\w+)`).FindAllStringSubmatch(string(help), -1)
		require.NotEmpty(t, flags)
		for _, flag := range flags {
			assert.Contains(t, known, flag[1])
		}
	}
}

func TestUserToolexec(t *testing.T) {
	const goflags = `-mod=mod '-toolexec=first' "-toolexec='a b' c"`
	words, err := parseCommandLine([]string{"build"}).userToolexec(goflags)
	require.NoError(t, err)
	assert.Equal(t, []string{"a b", "c"}, words)

	words, err = parseCommandLine([]string{"build", "-toolexec="}).userToolexec(goflags)
	require.NoError(t, err)
	assert.Empty(t, words)

	_, err = parseCommandLine([]string{"build"}).userToolexec(`"-toolexec=a`)
	assert.ErrorContains(t, err, "GOFLAGS: no closing quote")
}

func FuzzCommandLine(f *testing.F) {
	f.Add(`test -C 'a b' "it's" '' -run x ./...`)
	f.Fuzz(func(t *testing.T, line string) {
		words, err := toolchain.SplitWords(line)
		if err != nil {
			return
		}
		parseCommandLine(words)
		joined, err := toolchain.JoinWords(words)
		require.NoError(t, err)
		again, err := toolchain.SplitWords(joined)
		require.NoError(t, err)
		assert.Equal(t, words, again)
	})
}
