//go:build mlpolicy_hook

package form

import (
	"iter"

	"cmd/internal/obj"
	"cmd/internal/src"

	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

// A Func is a function whose shape has been decided.
type Func struct {
	Sym *obj.LSym
	// Compact says which of its parts are to be compact.
	Compact [goshape.Parts]bool
	// MethodCalls has the positions, as no statements, at which every indirect call is that of an interface's method.
	// Any other indirect call goes through a function value.
	MethodCalls map[src.XPos]bool
	// Allocated has the registers that hold a value or a parameter anywhere in it. An instruction need not name those.
	Allocated map[int16]bool
	// IsSampled is set if a profile shows time in the function, so that the next one should have its exact lines.
	IsSampled bool
	// BorrowedLines is the result of [BorrowLines], while the function is encoded.
	BorrowedLines map[*obj.Prog]src.XPos
}

// From yields p and all that follows it.
func From(p *obj.Prog) iter.Seq[*obj.Prog] {
	return func(yield func(*obj.Prog) bool) {
		for ; p != nil && yield(p); p = p.Link {
		}
	}
}

// NextInstruction returns the first entry after p that becomes machine code, or nil.
func NextInstruction(p *obj.Prog) *obj.Prog {
	for next := range From(p.Link) {
		switch next.As {
		case obj.ANOP, obj.APCDATA, obj.AFUNCDATA, obj.APCALIGN, obj.APCALIGNMAX, obj.AEND:
		default:
			return next
		}
	}
	return nil
}

// Link makes each instruction follow the one before it.
func Link(progs ...*obj.Prog) {
	for i, p := range progs[1:] {
		progs[i].Link = p
	}
}

// JumpTo turns p into a jump or a branch.
func JumpTo(p *obj.Prog, as obj.As, target *obj.Prog) {
	p.As = as
	p.To = obj.Addr{Type: obj.TYPE_BRANCH}
	p.To.SetTarget(target)
}
