//go:build mlpolicy_hook

// Package host gives the decision points in the compiler what they share:
// their models, the plan and the profile, bisection, and room in the package's archive.
package host

import (
	"internal/bisect"
	"path/filepath"
	"sync"

	"cmd/compile/internal/gc"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// An Opener returns a new evaluator of the program in a file.
type Opener func(path string) (evaluator.Evaluator, error)

// A Host serves one run of the compiler.
type Host struct {
	wire.Setup
	open   Opener
	bisect *bisect.Matcher // nil unless the bisect tool is running the build

	finishers []func() []Member

	mu      sync.Mutex         // the back end compiles functions concurrently
	matched map[symbol.ID]bool // what the plan and the profile name in this package
}

// New loads the setup that the driver named in the environment.
func New(open Opener) (*Host, error) {
	setup, err := wire.ReadSetup()
	if err != nil {
		return nil, err
	}
	h := &Host{Setup: *setup, open: open, matched: make(map[symbol.ID]bool)}
	gc.WriteObject = h.writeObject
	h.bisect, err = bisect.New(h.Config.Bisect)
	return h, err
}

// Model returns a new evaluator of one of the policy's programs, or nil under the stock policy.
func (h *Host) Model(file string) (evaluator.Evaluator, error) {
	if h.Stock {
		return nil, nil
	}
	return h.open(filepath.Join(filepath.Dir(h.Program), file))
}
