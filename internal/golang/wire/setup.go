// Package wire holds the formats in which the driver and the patched compiler talk to each other.
// Both ends come from one build of mlpolicy, so none has a version.
package wire

import (
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

// A build hands its policy to each compiler process as a folder, named in the environment.
const (
	SetupVariable = "MLPOLICY_SETUP"
	SetupFile     = "setup.json" // a Setup
	ProgramFile   = "program"    // the model, optimized
)

// A Setup tells a compiler process how to decide.
type Setup struct {
	// Stock means that there is no model.
	Stock  bool
	Config Config
}

// A Config is everything but the model that can change what the compiler writes.
// Its JSON is part of the key of every object in Go's build cache.
type Config struct {
	// Patterns holds a plan's entries for packages and functions, and Calls the rest.
	Patterns plan.Plan
	Calls    map[symbol.ID]plan.Verb
	Profile  Profile
	// Bisect is a pattern of Go's bisect tool, which picks the calls that may differ from stock.
	Bisect  string
	Explore Explore
}

// SetPlan makes c follow a plan.
func (c *Config) SetPlan(entries plan.Plan) {
	c.Patterns, c.Calls = nil, make(map[symbol.ID]plan.Verb)
	for _, e := range entries {
		if e.Kind == "call" {
			c.Calls[e.ID()] = e.Verb
		} else {
			c.Patterns = append(c.Patterns, e)
		}
	}
}

// Explore makes a policy stray from its model, within the rules.
type Explore struct {
	// Seed chooses the calls, and the samples of a model that draws random numbers.
	Seed uint64
	// Rate is about the share of the model's answers that are reversed.
	Rate float64
	// Measure puts the size of each function in the package's archive, as [SizesMember].
	Measure bool
}
