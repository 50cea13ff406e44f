//go:build mlpolicy_hook

// Package host gives the decision points in the compiler what they share:
// their models, the plan and the profile, bisection, and room in the package's archive.
package host

import (
	"internal/bisect"
	"internal/buildcfg"
	"os"
	"path/filepath"
	"sync"

	"cmd/compile/internal/gc"
	"cmd/compile/internal/ir"
	"cmd/internal/obj"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// A Host serves one run of the compiler.
type Host struct {
	wire.Setup
	// Describe returns what the front end knew of a function. The inliner sets it, and any worker may call it.
	Describe func(*ir.Func) callsite.Func

	// Alignment returns that of a compiled function. The point of code shape sets it.
	Alignment func(*obj.LSym) int64

	compiledIn evaluator.Evaluator
	bisect     *bisect.Matcher // nil unless the bisect tool is running the build

	finishers []func() []Member

	mu      sync.Mutex         // the back end compiles functions concurrently
	matched map[symbol.ID]bool // what the plan and the profile name in this package
}

// New loads the setup that the driver named in the environment.
func New(compiledIn evaluator.Evaluator) (*Host, error) {
	setup, err := wire.ReadSetup()
	if err != nil {
		return nil, err
	}
	h := &Host{Setup: *setup, Alignment: StockAlignment, compiledIn: compiledIn, matched: make(map[symbol.ID]bool)}
	gc.WriteObject = h.writeObject
	h.bisect, err = bisect.New(h.Config.Bisect)
	return h, err
}

// StockAlignment returns what the stock linker gives every function.
func StockAlignment(*obj.LSym) int64 {
	const usual = 16
	if arch := machine.For(buildcfg.GOARCH); arch != nil {
		return arch.Alignment().Fast
	}
	return usual
}

func (h *Host) path(file string) string { return filepath.Join(filepath.Dir(h.Program), file) }

// HasModel reports whether the policy has one of its optional programs.
func (h *Host) HasModel(file string) bool {
	_, err := os.Stat(h.path(file))
	return err == nil
}

// Model returns an evaluator of one of the policy's programs, or nil under the stock policy.
func (h *Host) Model(file string) (evaluator.Evaluator, error) {
	switch {
	case h.Stock:
		return nil, nil
	case file == wire.ProgramFile && h.compiledIn != nil:
		return h.compiledIn, nil
	}
	data, err := os.ReadFile(h.path(file))
	if err != nil {
		return nil, err
	}
	program, err := interp.Decode(data)
	if err != nil {
		return nil, err
	}
	return interp.New(program), nil
}
