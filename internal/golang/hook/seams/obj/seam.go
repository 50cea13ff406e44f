//go:build mlpolicy_hook

package obj

import "cmd/internal/src"

// A Shaper has a say in how functions are assembled. The back end calls it for several at once.
type Shaper interface {
	// Preprocessed sees a function's instructions when they have their prologue and epilogues.
	// It returns the alignment that the function needs.
	Preprocessed(s *LSym) (alignment int64)
	// BeforeEncoding sees them when nothing but the assembler will change them.
	BeforeEncoding(s *LSym)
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

func policyBeforeEncoding(s *LSym) {
	if Policy != nil {
		Policy.BeforeEncoding(s)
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

// RewriteLines makes the runtime's table of a function's lines again, with other positions for some instructions.
func (ctxt *Link) RewriteLines(s *LSym, positions map[*Prog]src.XPos) {
	lineOf := func(ctxt *Link, s *LSym, line int32, p *Prog, phase int32, arg any) int32 {
		if pos, ok := positions[p]; ok {
			_, line = ctxt.getFileIndexAndLine(pos)
			return line
		}
		return pctofileline(ctxt, s, line, p, phase, arg)
	}
	s.Func().Pcln.Pcline = funcpctab(ctxt, s, "pctoline", lineOf, nil)
}
