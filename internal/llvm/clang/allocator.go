package clang

// This file gets the scores of register allocation out of clang, for the logs of `cc` and for a trainer.

import (
	"context"

	"github.com/mlpolicy/mlpolicy/internal/llvm/host"
	"github.com/mlpolicy/mlpolicy/internal/llvm/remarks"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// collectScores has the call report its scores to the session, if that logs register allocation.
// The caller must call stop once the session is over.
func (c *call) collectScores(s *host.Session) (stop func(), err error) {
	stop = func() {}
	allocates := c.LTO() == NoLTO || c.links() || c.Has("-ffat-lto-objects")
	if s.LogDir == "" || !allocates || !s.Advises(llvm.Evict) && !s.Advises(llvm.Priority) {
		return stop, nil
	}
	if c.Has("-fsave-optimization-record", "-foptimization-record-file", "-foptimization-record-passes") {
		c.warn("the logs of register allocation have no rewards, since the command keeps clang's optimization record for itself")
		return stop, nil
	}
	collector, err := remarks.NewCollector()
	if err != nil {
		return nil, err
	}
	c.record, s.Scores = collector.Path, collector
	return func() {
		c.record = ""
		collector.Close()
	}, nil
}

// Allocate runs a command that compiles to machine code, with a policy at one of the register allocator's points
// unless that is nil. It returns the functions' scores, and those that asked the policy. It is safe for concurrent use.
func (c *Command) Allocate(ctx context.Context, point *policies.Point, policy *host.Policy) (_ []remarks.Allocation, askers map[string]bool, err error) {
	collector, err := remarks.NewCollector()
	if err != nil {
		return nil, nil, err
	}
	defer collector.Close()
	_, err = c.With(remarks.Options(remarks.Allocator, collector.Path)...).capture(ctx, func(c *call) (err error) {
		if policy == nil {
			return c.Process(nil, nil).Run()
		}
		askers, err = host.Allocate(c, point, policy)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	allocations, err := collector.Allocations()
	return allocations, askers, err
}
