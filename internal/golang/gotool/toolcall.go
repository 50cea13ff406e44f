package gotool

// This file reads and runs the command line of one tool. Where that is too long for the system,
// the go command uses a response file, and we must read one and write one in the same way.

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/toolchain"
)

// A toolCall is a command that the go command hands to a -toolexec program.
type toolCall struct {
	chain []string // the user's own -toolexec, which runs the tool in turn
	path  string   // of the program to run, which may be our patched one
	args  []string
	// The tool's name, and the folder of the stock tool.
	name, dir string
}

// newToolCall takes a tool's path and its arguments.
func newToolCall(chain, words []string) toolCall {
	return toolCall{chain: chain, path: words[0], args: words[1:], name: toolName(words[0]), dir: filepath.Dir(words[0])}
}

func (c toolCall) isCompiler() bool { return c.name == toolchain.Compile.Name }

func toolName(path string) string { return strings.TrimSuffix(filepath.Base(path), ".exe") }

func (c toolCall) asksVersion() bool { return slices.Equal(c.args, []string{"-V=full"}) }

// input returns the last argument: a source file for the compiler, and the archive of package main for the linker.
func (c toolCall) input() string {
	if len(c.args) == 0 {
		return ""
	}
	return c.args[len(c.args)-1]
}

// flag returns the last value of one of the tool's flags, or "".
func (c toolCall) flag(name string) (value string) {
	for i, arg := range c.args {
		if joined, ok := strings.CutPrefix(arg, "-"+name+"="); ok {
			value = joined
		} else if arg == "-"+name && i+1 < len(c.args) {
			value = c.args[i+1]
		}
	}
	return value
}

// setFlag gives the tool "-name=value", in place of any other flag in that form.
func (c *toolCall) setFlag(name, value string) {
	others := slices.DeleteFunc(slices.Clone(c.args), func(arg string) bool { return strings.HasPrefix(arg, "-"+name+"=") })
	c.args = append([]string{"-" + name + "=" + value}, others...)
}

// A package can have more files than fit on a command line, which Windows limits to 32 KB. The go command
// then puts the arguments in a response file, but only for a program that is named like one of these tools.
var responseTools = []string{"compile", "link", "cgo", "asm", "cover"}

const maxArgBytes = 30 << 10

// run makes the call's command and gives it to do.
func (c toolCall) run(do func(*exec.Cmd) error) error {
	words := slices.Concat(c.chain, []string{c.path}, c.args)
	if len(strings.Join(words, "")) <= maxArgBytes || !slices.Contains(responseTools, toolName(words[0])) {
		return do(exec.Command(words[0], words[1:]...))
	}
	t, err := toolchain.Find(c.dir)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp("", "args")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(encodeResponse(words[1:], t.Version))
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return do(exec.Command(words[0], "@"+file.Name()))
}

// replaceProcess runs the tool on this process's standard streams, and if it can, in its place.
func (c toolCall) replaceProcess() error {
	return c.run(func(cmd *exec.Cmd) error {
		if len(cmd.Args) == 2 && strings.HasPrefix(cmd.Args[1], "@") {
			return Run(cmd) // the file must be removed afterwards
		}
		return Exec(cmd)
	})
}

// A response file has an argument on each line. Go 1.26 escapes backslashes and line ends.
// Later versions put an argument in double quotes if it has anything special, as GCC does.
var (
	escapeLine   = strings.NewReplacer(`\`, `\\`, "\n", `\n`)
	unescapeLine = strings.NewReplacer(`\\`, `\`, `\n`, "\n")
	escapeQuoted = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")
)

func encodeResponse(args []string, release string) (text []byte) {
	for _, arg := range args {
		if strings.HasPrefix(release, "go1.26") {
			text = append(text, escapeLine.Replace(arg)+"\n"...)
		} else {
			text = append(text, `"`+escapeQuoted.Replace(arg)+"\"\n"...)
		}
	}
	return text
}

// decodeResponse reads either form.
func decodeResponse(text string) (args []string) {
	quotedOrPlain, escape := regexp.MustCompile(`(?s)"((?:[^"\\]|\\.)*)"\n|([^\n]*\n|[^\n]+)`), regexp.MustCompile(`(?s)\\(.)`)
	for _, match := range quotedOrPlain.FindAllStringSubmatch(text, -1) {
		quoted, plain := match[1], match[2]
		if plain == "" {
			args = append(args, escape.ReplaceAllString(quoted, "$1"))
		} else {
			args = append(args, unescapeLine.Replace(strings.TrimSuffix(plain, "\n")))
		}
	}
	return args
}

// expandResponse returns the arguments of this program, from the response file if the go command wrote one.
func expandResponse(args []string) ([]string, error) {
	if len(args) != 2 || !strings.HasPrefix(args[1], "@") || toolName(args[0]) != shimName {
		return args, nil
	}
	text, err := os.ReadFile(args[1][1:])
	return append(args[:1:1], decodeResponse(string(text))...), err
}
