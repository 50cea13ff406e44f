//go:build mlpolicy_hook

package obj

// A Shaper has a say in how functions are assembled. The back end calls it for several at once.
type Shaper interface {
	// Preprocessed sees a function's instructions when they have their prologue and epilogues.
	// It returns the alignment that the function needs.
	Preprocessed(s *LSym) (alignment int64)
	// PadsJumps reports whether the jumps in a function are padded, where the architecture does that.
	PadsJumps(s *LSym) bool
	// WriteTables must call write, which makes the runtime's tables from the instructions' positions.
	// Those of the debugger come later. Marks has the instruction that stands for each inlined call, by its index.
	WriteTables(s *LSym, marks map[int]*Prog, write func())
}

// Policy is nil unless a policy shapes functions.
var Policy Shaper

func policyPreprocessed(ctxt *Link, s *LSym) {
	if Policy != nil {
		requireAlignment(Policy.Preprocessed(s), ctxt, s)
	}
}

func policyLinkpcln(ctxt *Link, s *LSym) {
	if Policy == nil {
		linkpcln(ctxt, s)
		return
	}
	marks := make(map[int]*Prog, len(s.Func().InlMarks))
	for _, mark := range s.Func().InlMarks {
		marks[int(mark.id)] = mark.p
	}
	Policy.WriteTables(s, marks, func() { linkpcln(ctxt, s) })
}
