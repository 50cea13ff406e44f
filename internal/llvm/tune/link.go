package tune

// This file runs the user's link, into a folder of our own, and measures the program and each of its functions.

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mlpolicy/mlpolicy/internal/llvm/clang"
	"github.com/mlpolicy/mlpolicy/internal/llvm/elfsize"
	"github.com/mlpolicy/mlpolicy/internal/llvm/lto"
)

// A linker runs one command under many plans. It is safe for concurrent use.
type linker struct {
	command *clang.Command
	policy  string
	scratch string
}

// A result is a link and its sizes.
type result struct {
	*lto.Link
	bytes int
	sizes map[string]int // of the functions, by their names in a plan
	// hasTwin marks the functions that the linker has folded into one. They share its size.
	hasTwin map[string]bool
	took    time.Duration
}

func newLinker(ctx context.Context, line, policy string) (l *linker, err error) {
	l = &linker{policy: policy}
	l.command, err = expand(ctx, line)
	if err != nil {
		return nil, err
	}
	l.scratch, err = os.MkdirTemp("", "mlpolicy-tune-")
	return l, err
}

// simpleCommand matches one of the commands in a shell's list.
var simpleCommand = regexp.MustCompile(`(?:'[^']*'|"(?:\\.|[^"\\])*"|\\(?s:.)|[^;&\n])+`)

// expand has the shell read a command line, and returns the call of the compiler in it. Whatever comes before that call
// is run, such as cd. The call itself becomes the arguments of a function, which prints them and ends the shell.
func expand(ctx context.Context, line string) (*clang.Command, error) {
	commands := simpleCommand.FindAllStringIndex(line, -1)
	i := slices.IndexFunc(commands, func(span []int) bool {
		words := clang.SplitWords(line[span[0]:span[1]])
		isCompiler := func(word string) bool { return clang.NamesCompiler(word) && !strings.HasPrefix(word, "-") }
		return len(words) > 0 && words[0] != "cd" && (slices.ContainsFunc(words, isCompiler) || strings.HasPrefix(words[0], "$"))
	})
	start := 0
	if i >= 0 {
		start = commands[i][0]
	}
	const printer = `exec 3>&1 >&2; print_words() { printf '%s\0' "$PWD" "$@" >&3; exit; }; `
	shell := exec.CommandContext(ctx, "sh", "-c", printer+line[:start]+" print_words "+line[start:])
	var messages strings.Builder
	shell.Stderr = &messages
	output, err := shell.Output()
	fields := strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00")
	if err != nil || len(fields) < 2 {
		return nil, fmt.Errorf("--link needs a shell command that runs clang, and %q is none. %s", line, strings.TrimSpace(messages.String()))
	}
	dir, words := fields[0], clang.WithoutCC(fields[1:])
	if strings.Contains(words[0], "=") {
		words = append([]string{"env"}, words...)
	}
	return clang.Parse(dir, words), nil
}

// stock returns the size of the program that the command makes by itself.
func (l *linker) stock(ctx context.Context) (int, error) {
	command := l.command.Into(l.scratch)
	if err := command.Build(ctx, ""); err != nil {
		return 0, err
	}
	return command.Size()
}

// foldedSection matches the function in a line of --print-icf-sections.
var foldedSection = regexp.MustCompile(`(?m):\(\.text\.(?:unlikely\.|startup\.)?(.*)\)$`)

func (l *linker) link(ctx context.Context, plan lto.Plan) (*result, error) {
	start := time.Now()
	dir, err := os.MkdirTemp(l.scratch, "")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	r := &result{Link: &lto.Link{Plan: plan}, sizes: make(map[string]int), hasTwin: make(map[string]bool)}
	objectPath := filepath.Join(dir, "lto.o")
	command := l.command.Into(dir).With("-Xlinker", "--lto-obj-path="+objectPath, "-Xlinker", "--print-icf-sections")
	folded, err := command.Link(ctx, l.policy, r.Link)
	if err != nil {
		return nil, err
	}
	r.bytes, err = command.Size()
	if err != nil {
		return nil, err
	}
	object, err := elfsize.Read(objectPath)
	if err != nil {
		return nil, err
	}
	for _, f := range object.Functions {
		r.sizes[r.Name(f.Name)] = f.Bytes
	}
	for class := range strings.SplitSeq(string(folded), "selected section") {
		twins := foldedSection.FindAllStringSubmatch(class, -1)
		for _, twin := range twins {
			name := r.Name(twin[1])
			r.sizes[name] /= len(twins)
			r.hasTwin[name] = true
		}
	}
	r.took = time.Since(start)
	return r, nil
}

func (r *result) bytesOf(functions []string) (bytes int) {
	for _, name := range functions {
		bytes += r.sizes[name]
	}
	return bytes
}
