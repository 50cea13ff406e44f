package inline

// This file computes what a model can know of a call. The public list in policies/goinline and the table in
// docs/features.md are both generated from it, by go test ./internal/golang/point/registry -update.

import (
	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/point"
	"github.com/mlpolicy/mlpolicy/spec"
)

type feature = point.Feature[*callsite.Site]

// Features lists what a model can know of a call, in the order of a log's columns.
var Features = []feature{
	site("inlining_default", "1 if the stock compiler would inline the call.", func(s *callsite.Site) int { return spec.Bit(s.Default) }),
	site("callee_cost", "The compiler's cost of the callee's body. The stock budget is 80.", func(s *callsite.Site) int { return s.Callee.Cost }),

	callee("callee_kind", "0 function, 1 pointer method, 2 value method, 3 function literal, 4 generic instance, 5 wrapper.", func(b *callsite.Body) callsite.Kind { return b.Kind }),
	callee("callee_nodes", "Nodes in the callee's syntax tree.", func(b *callsite.Body) int32 { return b.Nodes }),
	callee("callee_bytes", "An estimate of its machine code, with nothing inlined in it.", func(b *callsite.Body) int32 { return b.Bytes }),
	callee("callee_cold_bytes", "The part of that on error and panic paths.", func(b *callsite.Body) int32 { return b.ColdBytes }),
	callee("callee_closure_bytes", "The same estimate for its function literals, which inlining copies.", func(b *callsite.Body) int32 { return b.ClosureBytes }),
	callee("callee_calls", "Its direct calls that the stock compiler could not inline.", func(b *callsite.Body) int32 { return b.Calls }),
	callee("callee_small_calls", "Its direct calls that the stock compiler could inline.", func(b *callsite.Body) int32 { return b.SmallCalls }),
	callee("callee_indirect_calls", "Its calls through interfaces and function values.", func(b *callsite.Body) int32 { return b.IndirectCalls }),
	callee("callee_helpers", "Its operations that become calls: on maps, channels, strings and interfaces, and append.", func(b *callsite.Body) int32 { return b.Helpers }),
	callee("callee_branches", "Its conditions and cases.", func(b *callsite.Body) int32 { return b.Branches }),
	callee("callee_loops", "Its loops.", func(b *callsite.Body) int32 { return b.Loops }),
	callee("callee_returns", "Its return statements.", func(b *callsite.Body) int32 { return b.Returns }),
	callee("callee_panics", "Its calls of panic.", func(b *callsite.Body) int32 { return b.Panics }),
	callee("callee_loads", "Its accesses through pointers.", func(b *callsite.Body) int32 { return b.Loads }),
	callee("callee_stores", "Words that it stores outside its own variables.", func(b *callsite.Body) int32 { return b.Stores }),
	callee("callee_write_barriers", "Those stores that hold pointers.", func(b *callsite.Body) int32 { return b.Barriers }),
	callee("callee_bounds_checks", "Its index and slice expressions.", func(b *callsite.Body) int32 { return b.Bounds }),
	callee("callee_arithmetic", "Its arithmetic and bitwise operators.", func(b *callsite.Body) int32 { return b.Arithmetic }),
	callee("callee_allocations", "Its expressions that may allocate.", func(b *callsite.Body) int32 { return b.Allocs }),
	callee("callee_globals", "Its uses of package variables and string constants.", func(b *callsite.Body) int32 { return b.Globals }),
	callee("callee_unsafe", "Its uses of unsafe.Pointer, uintptr arithmetic and intrinsics.", func(b *callsite.Body) int32 { return b.Unsafe }),
	callee("callee_local_words", "8-byte words of its local variables.", func(b *callsite.Body) int32 { return b.LocalWords }),
	callee("callee_result_words", "Words of its results.", func(b *callsite.Body) int32 { return b.ResultWords }),
	callee("callee_returns_fresh", "1 if it returns an allocation, which inlining may keep on the stack.", func(b *callsite.Body) int { return spec.Bit(b.Fresh) }),
	callee("callee_returns_error", "1 if its last result is an error.", func(b *callsite.Body) int { return spec.Bit(b.Fails) }),

	local("callee_uses", "References to the callee in the package being compiled.", func(s *callsite.Site) int { return s.Callee.Uses }),
	local("callee_callers", "Functions that hold those references.", func(s *callsite.Site) int { return s.Callers }),
	local("callee_uses_in_caller", "Those references that are in the function that holds the call.", func(s *callsite.Site) int { return s.CallsInCaller }),
	local("callee_imported", "1 if another package defines it.", func(s *callsite.Site) int { return spec.Bit(s.Imported) }),
	callee("callee_home_calls", "Calls of it in its own package.", func(b *callsite.Body) int32 { return b.Home.Calls }),
	callee("callee_home_values", "Other references there, which keep it alive whatever is inlined.", func(b *callsite.Body) int32 { return b.Home.Values }),
	callee("callee_reach", "Who can name it: 0 its package, 1 holders of an unexported type, 2 its module, 3 anyone.", func(b *callsite.Body) callsite.Reach { return b.Home.Reach }),
	callee("callee_boxed", "1 if its package converts its receiver's type to an interface.", func(b *callsite.Body) int { return spec.Bit(b.Home.Boxed) }),
	callee("callee_dispatched", "1 if an interface that its package uses has a method of its name.", func(b *callsite.Body) int { return spec.Bit(b.Home.Dispatched) }),
	callee("callee_package_funcs", "Functions in its package.", func(b *callsite.Body) int32 { return b.Home.Funcs }),
	callee("callee_standard", "1 if it is in the standard library, and so is likely to have other callers.", func(b *callsite.Body) int { return spec.Bit(b.Home.Standard) }),

	caller("caller_kind", "As callee_kind, for the function being compiled.", func(b *callsite.Body) callsite.Kind { return b.Kind }),
	caller("caller_bytes", "As callee_bytes.", func(b *callsite.Body) int32 { return b.Bytes }),
	caller("caller_calls", "Its operations that stay calls. With none, inlining may save it a frame.", func(b *callsite.Body) int32 { return b.Calls + b.IndirectCalls + b.Helpers + b.Allocs + b.Panics }),
	caller("caller_small_calls", "As callee_small_calls.", func(b *callsite.Body) int32 { return b.SmallCalls }),
	caller("caller_loops", "As callee_loops.", func(b *callsite.Body) int32 { return b.Loops }),
	caller("caller_bounds_checks", "As callee_bounds_checks.", func(b *callsite.Body) int32 { return b.Bounds }),
	caller("caller_arithmetic", "As callee_arithmetic.", func(b *callsite.Body) int32 { return b.Arithmetic }),
	caller("caller_unsafe", "As callee_unsafe.", func(b *callsite.Body) int32 { return b.Unsafe }),
	caller("caller_local_words", "As callee_local_words.", func(b *callsite.Body) int32 { return b.LocalWords }),
	caller("caller_returns_error", "As callee_returns_error.", func(b *callsite.Body) int { return spec.Bit(b.Fails) }),
	caller("caller_home_calls", "As callee_home_calls.", func(b *callsite.Body) int32 { return b.Home.Calls }),
	caller("caller_reach", "As callee_reach.", func(b *callsite.Body) callsite.Reach { return b.Home.Reach }),
	caller("caller_dispatched", "As callee_dispatched.", func(b *callsite.Body) int { return spec.Bit(b.Home.Dispatched) }),
	caller("caller_package_funcs", "As callee_package_funcs.", func(b *callsite.Body) int32 { return b.Home.Funcs }),
	caller("caller_standard", "As callee_standard.", func(b *callsite.Body) int { return spec.Bit(b.Home.Standard) }),
	local("caller_heat", "Loops around the caller on its package's deepest chain of calls, up to 6; -1 if only initializers call it.", func(s *callsite.Site) int { return s.Caller.Heat }),
	local("caller_cycle", "Functions in the caller's cycle of calls, or 0 if it is not recursive.", func(s *callsite.Site) int { return s.Caller.Cycle }),
	local("caller_growth", "Estimated bytes inlined in it so far.", func(s *callsite.Site) int { return s.Caller.Growth }),
	local("caller_declined", "Calls in it that have been declined so far.", func(s *callsite.Site) int { return s.Caller.Declined }),

	site("arg_words", "Words of the arguments, at most 10 for each.", func(s *callsite.Site) int { return s.ArgWords }),
	site("unused_arg_words", "Those that the callee never reads.", func(s *callsite.Site) int { return s.UnusedWords }),
	site("const_args", "Arguments that are constants.", func(s *callsite.Site) int { return s.ConstArgs }),
	site("known_args", "Arguments that are constants or nil, directly or through inlined calls.", func(s *callsite.Site) int { return s.KnownArgs }),
	site("folded_bytes", "Estimated bytes of the callee under conditions on those arguments.", func(s *callsite.Site) int { return s.FoldedBytes }),
	site("address_args", "Arguments that are addresses of local variables, which inlining may keep in registers.", func(s *callsite.Site) int { return s.AddressArgs }),
	site("fresh_args", "Arguments that may allocate.", func(s *callsite.Site) int { return s.FreshArgs }),
	site("devirtualized_args", "Known functions and concrete values that the callee calls or asserts.", func(s *callsite.Site) int { return s.DevirtualizedArgs }),
	site("result_use", "The result is 0 discarded, 1 assigned, 2 returned, 3 tested, 4 passed, 5 selected from, 6 computed with.", func(s *callsite.Site) int { return int(s.Use) }),
	site("live_words", "Words of variables in use both before and after the call.", func(s *callsite.Site) int { return s.LiveWords }),
	site("loop_depth", "Loops around the call, through any inlined calls.", func(s *callsite.Site) int { return s.LoopDepth }),
	site("branch_depth", "Conditions around it, inside the innermost loop.", func(s *callsite.Site) int { return s.BranchDepth }),
	site("switch_cases", "Cases in the largest switch around it.", func(s *callsite.Site) int { return s.Cases }),
	site("error_path", "1 if it runs only after an error, or on the way to returning one.", func(s *callsite.Site) int { return spec.Bit(s.ErrorPath) }),
	site("panic_path", "1 if it is on the way to a panic.", func(s *callsite.Site) int { return spec.Bit(s.PanicPath) }),
	site("exit_path", "1 if it is in a branch that ends by returning.", func(s *callsite.Site) int { return spec.Bit(s.ExitPath) }),
	site("inline_depth", "Inlined calls around the call.", (*callsite.Site).Depth),
	site("parent_bytes", "The callee_bytes of the innermost of those, or 0.", func(s *callsite.Site) int {
		if s.Parent == nil {
			return 0
		}
		return int(s.Parent.Callee.Body.Bytes)
	}),
	local("copies", "About how many copies of the call there are, from the uses of the functions inlined around it.", copies),
}

// site is for a feature that is the same in every package that compiles the call.
func site(name, doc string, value func(*callsite.Site) int) feature {
	return feature{Name: name, Doc: doc, Value: value}
}

// local is for a feature that depends on the package being compiled. It is 0 in a shared body.
func local(name, doc string, value func(*callsite.Site) int) feature {
	return feature{Name: name, Doc: doc, Local: true, Value: value}
}

// callee and caller are for a feature of one function's body.
func callee[T ~uint8 | int32 | int](name, doc string, value func(*callsite.Body) T) feature {
	return site(name, doc, func(s *callsite.Site) int { return int(value(&s.Callee.Body)) })
}

func caller[T ~uint8 | int32 | int](name, doc string, value func(*callsite.Body) T) feature {
	return site(name, doc, func(s *callsite.Site) int { return int(value(&s.Caller.Body)) })
}

// copies estimates how often the call is compiled, because the functions around it are inlined elsewhere too.
func copies(s *callsite.Site) int {
	const many = 1000
	copies := 1
	for p := s.Parent; p != nil; p = p.Parent {
		copies = min(copies*max(1, p.Callee.Uses+spec.Bit(p.Imported)), many)
	}
	return copies
}
