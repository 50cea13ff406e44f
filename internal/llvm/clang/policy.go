package clang

// This file says which model decides a command. Most models are simply asked wherever LLVM decides.
// One that reads the callee's features is for size, and decides where it can see most:
//
//	no LTO     in the compiler
//	full LTO   in lld, with the whole program in view; the compiler inlines as it always does
//	ThinLTO    in neither, since the callee cannot be told; lld only gets the shape of each function's code

import (
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/llvm/host"
	"github.com/mlpolicy/mlpolicy/internal/llvm/lto"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// advise leaves a decision point to the named model, if there is one.
func advise(s *host.Session, point *policies.Point, model string) error {
	if model == "" {
		return nil
	}
	policy, err := host.LoadPolicy(point, model)
	if err == nil {
		s.Advise(point, policy)
	}
	return err
}

// adviseInliner is advise for inlining, where a model may have nothing to do.
func (c *call) adviseInliner(s *host.Session, model string) error {
	if c.link != nil {
		s.Link = c.link
		if c.link.IsThin {
			return nil
		}
		return advise(s, llvm.Inline, host.LinkModel(model))
	}
	if model == "" {
		return nil
	}
	policy, err := host.LoadPolicy(llvm.Inline, model)
	if err != nil {
		return err
	}
	if policy == host.Heuristic && s.LogDir == "" {
		return nil // Clang needs no help to decide as it always does.
	}
	left := c.leftToClang(policy)
	if left == "" {
		c.replacesInliner = c.LTO() == FullLTO && policy != host.Heuristic
		s.Advise(llvm.Inline, policy)
		return nil
	}
	if s.LogDir != "" && len(c.Units(llvm.Inline).Sources) > 0 {
		c.warn(model + " leaves " + left + " to clang, so there is no log of inlining: --inline default would write one")
	}
	return c.checkIsClang()
}

// leftToClang names the kind of code in the command for which an inlining policy was not made, or returns "" if it was.
func (c *call) leftToClang(policy *host.Policy) string {
	units := c.Units(llvm.Inline)
	hasCxx := slices.ContainsFunc(units.Sources, func(u host.Unit) bool { return u.IsCxx })
	switch {
	case policy.ReadsCallee() && (len(units.Sources) == 0 || c.LTO() != NoLTO):
		return "compiling with -flto"
	case policy.ReadsCallee() && !c.isForSize():
		return "every level but -Oz and -Os" // where the callee cannot be told
	case policy.Declares(llvm.CxxOnly) && !hasCxx && (len(units.Sources) > 0 || !units.Link.IsCxx):
		return "C"
	case policy.Declares(llvm.ExceptionsOnly) && c.DisablesExceptions():
		return "code without exceptions"
	}
	return ""
}

// newLink returns what decides in the command's linker, or nil if that is to run its usual passes.
func (c *call) newLink(options Options) (*lto.Link, error) {
	isWanted := c.linksBitcode() || c.links() && options.Plan != ""
	if options.Inline == "" || !isWanted {
		return nil, nil
	}
	policy, err := host.LoadPolicy(llvm.Inline, host.LinkModel(options.Inline))
	if err != nil {
		return nil, err
	}
	plan := lto.NewFile()
	if options.Plan != "" {
		plan, err = lto.ReadFile(options.Plan)
		if err != nil {
			return nil, err
		}
		if !policy.ReadsCallee() {
			return nil, fmt.Errorf("--plan needs a model that reads the callee's features, as clang-size does, and %s does not", options.Inline)
		}
	}
	obstacle := c.whyNotOurPasses()
	switch {
	case !policy.ReadsCallee() || plan.IsStock:
		return nil, nil
	case policy.Declares(llvm.CxxOnly) && !c.isCxxDriver() && options.Plan == "":
		return nil, nil
	case obstacle != "" && (options.Plan != "" || c.isForSize() && c.linksELF() && !c.usesLLD()):
		c.warn(options.Inline + " decides nothing in this link: " + obstacle)
		return nil, nil
	case obstacle != "":
		return nil, nil
	case c.LTO() == ThinLTO && options.Plan != "":
		c.warn(options.Plan + " is not used, since a plan is for -flto and not for -flto=thin")
		return &lto.Link{IsThin: true}, nil
	}
	return &lto.Link{Plan: plan.Plan(), IsThin: c.LTO() == ThinLTO}, nil
}
