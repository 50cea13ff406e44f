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
	// Arguments is the room in bytes for the arguments of the widest call.
	Arguments int32
	// Frame is the real size of the frame. It is known once the function has been compiled.
	Frame int32
}

// Add takes in the layout of a part of the body.
func (l *Layout) Add(part Layout) {
	l.Placement += part.Placement
	l.Scalars += part.Scalars
	l.Arguments = max(l.Arguments, part.Arguments)
}

// A Copy is a function's body as inlined at one call.
type Copy struct {
	Traits Traits
	Layout Layout
}

// Inlined returns the traits of the body that inlining puts at s.
func (s *Site) Inlined() Traits {
	if s.Copy == nil {
		return s.Callee.Traits
	}
	return s.Callee.Traits | s.Copy.Traits
}
