package callsite

import "github.com/mlpolicy/mlpolicy/internal/golang/plan"

// A Code describes a function as the back end sees it, after register allocation.
type Code struct {
	Func
	File          string
	Line, EndLine int

	Instructions, Branches, Loops, Calls, Returns int
	ArgWords, StackAccesses, Lines                int

	// Standard is set in the standard library, and Unoptimized under the compiler's flag -N.
	Standard, Unoptimized bool
	// Profiled is set if the build has a profile of this very program.
	Profiled bool
	// Probed is set if tracers are known to attach to the function, or the plan keeps it for one.
	Probed bool
	// Verb is what the plan says of the function's shape: compact, fast, stock or nothing.
	Verb plan.Verb
}
