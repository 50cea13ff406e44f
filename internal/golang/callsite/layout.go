package callsite

// HugeFrame is where the sizes in a [Layout] stop counting.
const HugeFrame = 1 << 24

// A Layout says where a body keeps its values, with all that the stock compiler inlines in it.
type Layout struct {
	// Placement is a fingerprint of which values are on the stack and which in the heap.
	// It is 0 if none could be in the heap.
	Placement uint64

	// Scalars counts the variables in the heap that are small enough to share one allocation.
	Scalars int32
	// Inlines counts the inlined calls, and Loops the loops.
	Inlines, Loops int32
	// Arguments is the room in bytes for the arguments of the widest call.
	Arguments int32
	// Memory is the room in bytes for the variables and allocations on the stack that cannot live in registers.
	Memory int32
}

// Add takes in the layout of a part of the body.
func (l *Layout) Add(part Layout) {
	l.Placement += part.Placement
	l.Scalars += part.Scalars
	l.Inlines += part.Inlines
	l.Loops += part.Loops
	l.Memory = min(l.Memory+part.Memory, HugeFrame)
	l.Arguments = max(l.Arguments, part.Arguments)
}

// A Copy is a function's body as inlined at one call.
type Copy struct {
	Traits Traits
	Layout Layout

	// These are known only of a copy that is made beyond stock.

	// Frame is the most that the copy adds to the caller's frame, apart from the room for its Arguments.
	Frame int32
	// DropsCheck is set if the function may have a stack check, which the copy has not.
	DropsCheck bool
}

// Inlined returns the traits of the body that inlining puts at s.
func (s *Site) Inlined() Traits {
	if s.Copy == nil {
		return s.Callee.Traits
	}
	return s.Callee.Traits | s.Copy.Traits
}
