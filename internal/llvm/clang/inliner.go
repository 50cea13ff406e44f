package clang

// This file is what a trainer needs of clang: a check that a project's compiler can be
// trained, and compilations that run side by side and show each of their decisions.

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/llvm/host"
	"github.com/mlpolicy/mlpolicy/internal/llvm/ir"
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
