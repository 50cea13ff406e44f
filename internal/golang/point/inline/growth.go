package inline

import (
	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
)

// The limits on inlining beyond the stock decisions. Costs are in the compiler's
// units, in which the stock budget is 80.
const (
	// MaxCost is the cost of the largest body that a model may inline, at its sole use.
	// The compiler allows as much to a hot call under -pgo.
	MaxCost = 2000

	maxMovedCost  = 2 * MaxCost // in all, of the bodies that one caller takes over
	maxCopiedCost = 320         // in all, of the bodies that one caller copies
	maxExtraDepth = 4           // a body is compiled once more for each level
	// In a longer chain of functions that each have one use, every other call stays. Otherwise each
	// of them would be compiled with as many as maxExtraDepth allows, and then most would be dropped.
	maxChain = 12
)

// Budget returns the cost up to which the compiler should keep the body of a function
// with the given traits, where the stock compiler would keep one up to stock.
func Budget(traits callsite.Traits, stock int32) int32 {
	if traits&(callsite.PinsStack|callsite.HasPragma|callsite.Runtime|callsite.LinkerMark|callsite.ConstantTime) != 0 {
		return stock // the rules would never let it be used
	}
	return max(stock, MaxCost)
}

// Charge adds the decision at s to its caller's account.
func Charge(c *callsite.Caller, s *callsite.Site, inlined bool) {
	if !inlined {
		c.Declined++
		if s.Default {
			c.AddedArguments = max(c.AddedArguments, s.ArgumentBytes-c.Layout.Arguments)
		}
		if s.Default && s.Inlined()&callsite.CallsOut != 0 {
			c.DeclinedFrame = max(c.DeclinedFrame, leastFrame+s.Callee.Layout.Arguments)
		}
		return
	}
	c.Growth += int(s.Callee.Body.Bytes)
	if s.Default {
		return
	}
	cost := max(s.Callee.Cost, 1)
	if s.Sole() || s.Verb == plan.Inline { // a plan names each copy, and may know that the other uses are dead
		c.MovedCost += cost
	} else {
		c.CopiedCost += cost
	}
	if s.Copy != nil {
		c.AddedFrame += s.Copy.Frame
	}
	c.AddedArguments = max(c.AddedArguments, s.Callee.Layout.Arguments-c.Layout.Arguments)
}

// outgrowsCode reports whether inlining s against the stock decision would pass a limit.
func outgrowsCode(s *callsite.Site) bool {
	depth := 1
	for p := s.Parent; p != nil; p = p.Parent {
		if !p.Default {
			depth++
		}
	}
	after := *s.Caller
	Charge(&after, s, true)
	if s.Chain > maxChain && s.Chain%2 == 0 {
		return true
	}
	return depth > maxExtraDepth || s.Callee.Cost > MaxCost || after.MovedCost > maxMovedCost || after.CopiedCost > maxCopiedCost
}

const (
	// leastFrame is what any function that makes a call needs: the return address, the frame pointer and a word.
	leastFrame = 24
	// spareStack is the part of the bound's 96 bytes that the rule hands out. The rest is for the values that the caller newly spills.
	spareStack = 64
)

// outgrowsStack reports whether going against stock at s could take a recursion through the caller past its bound,
// which is twice the stock frame and 96 bytes for each level. Any function may be part of one, through an interface or a function value.
func outgrowsStack(s *callsite.Site) bool {
	if s.Default && !s.Caller.Is(callsite.CallsOut) {
		return false // no recursion passes through the caller
	}
	// A declined call adds a frame, which is no larger than the one that would have held its body.
	// But the callee must not then decline another on the same path.
	if s.Default && s.Caller.Is(callsite.Small) && s.Inlined()&callsite.CallsOut != 0 {
		return true
	}
	// The callee's frame is measured. The caller's stock frame is never laid out, so this takes the least that it could be.
	after := *s.Caller
	Charge(&after, s, !s.Default)
	added := after.AddedFrame + after.AddedArguments + after.DeclinedFrame
	return added > leastFrame+after.Layout.Arguments+spareStack
}
