package clang

// This file is what a trainer or a search needs of clang: a check that a project's compiler can be
// trained, and compilations and links that run side by side and show each of their decisions.

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/llvm/elfsize"
	"github.com/mlpolicy/mlpolicy/internal/llvm/host"
	"github.com/mlpolicy/mlpolicy/internal/llvm/ir"
	"github.com/mlpolicy/mlpolicy/internal/llvm/lto"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// An Inliner compiles for a trainer. It is safe for concurrent use.
type Inliner struct{ policy *host.Policy }

// LoadInliner loads a model that fits [llvm.InlineCallee].
func LoadInliner(model string) (*Inliner, error) {
	policy, err := host.LoadPolicy(llvm.InlineCallee, model)
	return &Inliner{policy}, err
}

// Version returns the first line of a compiler's --version, or the reason why models cannot decide for it.
func Version(compiler []string) (string, error) {
	cmd := exec.Command(compiler[0], slices.Concat(compiler[1:], []string{"--version"})...)
	output, err := cmd.Output()
	if err != nil {
		return "", err
	}
	version, _, _ := strings.Cut(string(output), "\n")
	_, err = probe(compiler)
	return version, err
}

// Compile runs a command that compiles one source in dir. It returns the module as it was before any
// optimization. If clang fails, the error holds what it printed.
func (in *Inliner) Compile(dir string, words []string, review host.Review) (*ir.Module, error) {
	var messages bytes.Buffer
	module, err := host.Inline(&call{Command: Parse(dir, words), stderr: &messages}, in.policy, review)
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, bytes.TrimSpace(messages.Bytes()))
	}
	return module, nil
}

// With returns the command with more options, which override its own.
func (c *Command) With(options ...string) *Command {
	return Parse(c.Dir, slices.Concat(c.Prefix, withOptions(c.written, options)))
}

// Into returns a command that links with its program in a folder, and without any map of it.
func (c *Command) Into(dir string) *Command {
	return c.With("-o", filepath.Join(dir, filepath.Base(c.Output())), "-Xlinker", "-Map="+os.DevNull)
}

// Size returns the bytes of code and data in the program that the command has linked.
func (c *Command) Size() (int, error) {
	program, err := elfsize.Read(Resolve(c.Dir, c.Output()))
	if err != nil {
		return 0, err
	}
	return program.Loadable, nil
}

// Build runs the command as `mlpolicy cc --inline` would, or as it is if there is no model. It is safe for concurrent use.
func (c *Command) Build(ctx context.Context, model string) error {
	_, err := c.capture(ctx, func(c *call) error { return c.build(Options{Inline: model}) })
	return err
}

// Link runs a command that links with full LTO, under a model and under link, and returns what it printed.
// It is safe for concurrent use.
func (c *Command) Link(ctx context.Context, model string, link *lto.Link) (output []byte, err error) {
	obstacle := c.whyNotOurPasses()
	if c.LTO() == ThinLTO {
		obstacle = "it has -flto=thin, where no one sees the whole program, so use -flto"
	}
	if obstacle != "" {
		return nil, fmt.Errorf("%w: %s", lto.ErrUnsuited, obstacle)
	}
	output, err = c.capture(ctx, func(c *call) error { return c.runLink(Options{Inline: model}, link) })
	if err == nil && link.Module == nil {
		return nil, fmt.Errorf("%w: none of its objects was compiled with -flto", lto.ErrUnsuited)
	}
	return output, err
}

// capture makes a call of the command, and returns its standard output. If it fails, the error holds its messages.
func (c *Command) capture(ctx context.Context, run func(*call) error) ([]byte, error) {
	var output, messages bytes.Buffer
	err := run(&call{Command: c, ctx: ctx, stdout: &output, stderr: &messages})
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil && messages.Len() > 0:
		return nil, fmt.Errorf("%s: %w\n%s", c.Compiler(), err, bytes.TrimSpace(messages.Bytes()))
	}
	return output.Bytes(), err
}

// NamesCompiler reports whether a word is named like a compiler.
func NamesCompiler(word string) bool { return compilerName.MatchString(filepath.Base(word)) }
