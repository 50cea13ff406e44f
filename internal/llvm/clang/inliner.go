package clang

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/llvm/ir"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Call is a question of the inliner, and the model's answer.
type Call struct {
	Callee *ir.Function // nil if it is unknown
	Tag    int64        // the cost_estimate that clang sent
	Row    []byte       // the features of [llvm.InlineCallee], valid until the next call
	Inline bool
}

// A Review sees each of a model's decisions, and returns the one that clang gets.
type Review func(Call) (inline bool)

// An Inliner compiles for a trainer. It is safe for concurrent use.
type Inliner struct{ policy *policy }

// LoadInliner loads a model that fits [llvm.InlineCallee].
func LoadInliner(model string) (*Inliner, error) {
	policy, err := loadPolicy(llvm.InlineCallee, model)
	return &Inliner{policy}, err
}

// Version returns the first line of a compiler's --version, or the reason why models cannot decide for it.
func Version(compiler []string) (string, error) {
	cmd := exec.Command(compiler[0], slices.Concat(compiler[1:], []string{"--version"})...)
	output, err := cmd.Output()
	if err != nil {
		return "", err
	}
	c := &command{prefix: compiler}
	if err := c.checkLaunchers(); err != nil {
		return "", err
	}
	version, _, _ := strings.Cut(string(output), "\n")
	_, err = probe(c)
	return version, err
}

// Compile runs a command that compiles one source in dir. It returns the module as it was before any
// optimization. If clang fails, the error holds what it printed.
func (in *Inliner) Compile(dir string, words []string, review Review) (*ir.Module, error) {
	var messages bytes.Buffer
	added := &addedFeatures{withCallee: true}
	c := &call{command: parseCommand(words), tagFor: added, sharesProcess: true, dir: dir, stderr: &messages}
	c.advisors = []*advisor{{point: llvm.Inline, policy: in.policy, command: c.command, added: added, review: review}}
	if err := c.run(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", c.command.compiler(), err, bytes.TrimSpace(messages.Bytes()))
	}
	if added.callees == nil {
		return nil, fmt.Errorf("%s %w", c.command.compiler(), errNoProtocol)
	}
	if !slices.EqualFunc(added.features, llvm.InlineCallee.Features, func(a, b spec.Spec) bool { return a.Name == b.Name }) {
		return nil, fmt.Errorf("%s has other inlining features than clang 19 to 22, for which training is written", c.command.compiler())
	}
	return added.callees.module, nil
}
