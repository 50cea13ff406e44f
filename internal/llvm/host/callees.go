package host

// Clang's questions do not say which function is called. Yet whether inlining saves anything depends most on
// that: a template goes away with its last call, and an exported function stays. A stock clang can be made to tell:
//
//  1. Before it optimizes a module, it prints it (-print-before=forceattrs), and waits to read a list of
//     attributes for its functions (-forceattrs-csv-path).
//  2. We read the module, and answer with a different "function-inline-cost" for each function: its tag.
//  3. LLVM takes that attribute for the cost of any call of the function, so each question's
//     cost_estimate is now the callee's tag.
//
// The attribute changes no code, and the real cost follows from the other features. This file has step 2's
// arithmetic and the features, and tagger_unix.go has the files through which clang is reached.

import (
	"math/bits"
	"slices"
	"strconv"

	"github.com/mlpolicy/mlpolicy/internal/llvm/ir"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
	"github.com/mlpolicy/mlpolicy/spec"
)

// firstTag lies above the cost of any call, so that an untagged function is not taken for another.
// Tags are odd, because LLVM doubles the cost of a call each time that inlining unrolls a recursion.
const firstTag = 1<<20 + 1

// A calleeTable holds the functions that a module defines, in the order of their tags.
type calleeTable struct {
	module  *ir.Module
	callees []callee
}

// A callee is a function and what the policy has done with its calls so far. The zero callee is an unknown one.
type callee struct {
	*ir.Function
	fixed             []byte // the start of its rows: the features that stay the same during a compilation
	inlined, declined int
}

// fixedFeatures is llvm.Callee without its last two, callee_inlined and callee_declined.
var fixedFeatures = llvm.Callee[:len(llvm.Callee)-2]

// unknownCallee is the start of a row whose callee has no tag. All its features are 0.
var unknownCallee = make([]byte, len(fixedFeatures)*wordSize)

// newCalleeTable lists those of a module's functions that are chosen, and can be tagged.
func newCalleeTable(module *ir.Module, isChosen func(*ir.Function) bool) *calleeTable {
	t := &calleeTable{module: module}
	d := newDescriber(module)
	for _, f := range module.Functions {
		if f.Linkage != ir.Declared && CanName(f.Name) && isChosen(f) {
			t.callees = append(t.callees, callee{Function: f, fixed: d.describe(f)})
		}
	}
	return t
}

// tags returns the attribute of each function.
func (t *calleeTable) tags() (tags []Attribute) {
	for i, c := range t.callees {
		tags = append(tags, Attribute{c.Name, "function-inline-cost", strconv.Itoa(firstTag + 2*i)})
	}
	return tags
}

// find returns the callee whose tag gave a cost, or nil.
func (t *calleeTable) find(cost int64) *callee {
	tag := cost >> bits.TrailingZeros64(uint64(cost)) // undoes any doubling
	i := (tag - firstTag) / 2
	if tag < firstTag || i >= int64(len(t.callees)) {
		return nil
	}
	return &t.callees[i]
}

// record counts a decision about one of the calls of c.
func (c *callee) record(inlined bool) {
	switch {
	case c.Function == nil:
	case inlined:
		c.inlined++
	default:
		c.declined++
	}
}

// appendFeatures appends the values of llvm.Callee.
func (c *callee) appendFeatures(row []byte) []byte {
	if c.Function == nil {
		row = append(row, unknownCallee...)
	}
	row = append(row, c.fixed...)
	return spec.AppendInt64s(row, c.inlined, c.declined)
}

// A describer works out the features that depend on a module as a whole.
type describer struct {
	names map[*ir.Function]ir.Name
	// The outermost namespaces and classes that are not the standard library's,
	// and the classes with a member that only this module defines.
	projectScopes, ownClasses map[string]bool
	paths                     map[*ir.Function]int // the results of countPaths
}

func newDescriber(module *ir.Module) *describer {
	d := &describer{
		names:         make(map[*ir.Function]ir.Name, len(module.Functions)),
		projectScopes: make(map[string]bool),
		ownClasses:    make(map[string]bool),
		paths:         make(map[*ir.Function]int),
	}
	for _, f := range module.Functions {
		name := ir.ParseName(f.Name)
		d.names[f] = name
		if name.Standard || len(name.Identifiers) == 0 {
			continue
		}
		d.projectScopes[name.Identifiers[0]] = true
		if f.Linkage == ir.External {
			d.ownClasses[name.Class] = true
		}
	}
	return d
}

// describe returns a function's fixedFeatures, as the start of a row. docs/clang.md explains each.
func (d *describer) describe(f *ir.Function) (row []byte) {
	linkOnceCalls, callerCalls := 0, 0
	for _, caller := range f.Callers {
		callerCalls += len(caller.Callers)
		if caller.Linkage == ir.LinkOnce {
			linkOnceCalls++
		}
	}
	callers := slices.Compact(slices.Clone(f.Callers)) // one function's calls are listed together
	name := d.names[f]
	values := map[string]int{
		"callee_linkage":        int(f.Linkage),
		"callee_references":     f.References,
		"callee_calls":          len(f.Callers),
		"callee_invokes":        f.Invokes,
		"callee_callers":        len(callers),
		"callee_linkonce_calls": linkOnceCalls,
		"callee_caller_calls":   callerCalls,
		"callee_paths":          d.countPaths(f),
		"callee_instructions":   f.Instructions,
		"callee_inline_hint":    spec.Bit(f.InlineHint),
		"callee_nounwind":       spec.Bit(f.NoUnwind),
		"callee_personality":    spec.Bit(f.Personality),
		"callee_standard":       spec.Bit(name.Standard),
		"callee_template":       spec.Bit(name.Template),
		"callee_constructor":    spec.Bit(name.Constructor),
		"callee_destructor":     spec.Bit(name.Destructor),
		"callee_name_length":    len(f.Name),
		"callee_types":          d.types(name),
	}
	for _, feature := range fixedFeatures {
		row = spec.AppendInt64s(row, values[feature.Name])
	}
	return row
}

// countPaths returns how many copies of a function there would be if it and every linkonce function above it were inlined.
func (d *describer) countPaths(f *ir.Function) int {
	const limit = 1 << 12
	known, ok := d.paths[f]
	if ok {
		return known
	}
	d.paths[f] = 1 // a recursive call finds this, and goes no further
	paths := 0
	for _, caller := range f.Callers {
		if caller.Linkage == ir.LinkOnce {
			paths += max(1, d.countPaths(caller))
		} else {
			paths++
		}
	}
	d.paths[f] = min(paths, limit)
	return d.paths[f]
}

// The values of callee_types. The more particular a template's arguments are, the fewer other modules have it too.
const (
	standardTypes = iota // the name mentions only the standard library
	projectTypes         // it mentions something of the project
	ownTypes             // it mentions a class whose members this module defines
)

// types returns callee_types for a function of the given name.
func (d *describer) types(name ir.Name) int {
	types := standardTypes
	for _, identifier := range name.Identifiers {
		if d.ownClasses[identifier] {
			return ownTypes
		}
		if d.projectScopes[identifier] {
			types = projectTypes
		}
	}
	return types
}
