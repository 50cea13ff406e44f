//go:build mlpolicy_hook

package obj

// Flushplist can work in two halves. The first gives a function its prologue and its shape, and the second encodes it.

var (
	// Postpones reports whether to stop after the first half. The back end calls it for several functions at once.
	Postpones = func(*LSym) bool { return false }
	// Resuming makes Flushplist do only the second half.
	Resuming bool
)

// MoveInlineMarks makes one instruction stand for the inlined calls that another did.
func (fi *FuncInfo) MoveInlineMarks(from, to *Prog) {
	for i := range fi.InlMarks {
		if fi.InlMarks[i].p == from {
			fi.InlMarks[i].p = to
		}
	}
}
