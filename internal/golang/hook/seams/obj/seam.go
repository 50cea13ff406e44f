//go:build mlpolicy_hook

package obj

// A Shaper has a say in how functions are assembled. The back end calls it for several at once.
type Shaper interface {
	// Preprocessed sees a function's instructions when they have their prologue and epilogues.
	// It returns the alignment that the function needs.
	Preprocessed(s *LSym) (alignment int64)
	// PadsJumps reports whether the jumps in a function are padded, where the architecture does that.
	PadsJumps(s *LSym) bool
	// TablesWritten sees a function when the runtime's tables for it have been made.
	TablesWritten(s *LSym)
}

// Policy is nil unless a policy shapes functions.
var Policy Shaper

func policyPreprocessed(ctxt *Link, s *LSym) {
	if Policy != nil {
		requireAlignment(Policy.Preprocessed(s), ctxt, s)
	}
}

func policyTablesWritten(s *LSym) {
	if Policy != nil {
		Policy.TablesWritten(s)
	}
}

// MarkedProgs returns the instructions that stand for a function's inlined calls, and so must keep their positions.
func MarkedProgs(s *LSym) map[*Prog]bool {
	marked := make(map[*Prog]bool)
	for _, mark := range s.Func().InlMarks {
		marked[mark.p] = true
	}
	return marked
}
