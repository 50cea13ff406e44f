//go:build mlpolicy_hook

package shaping

import (
	"fmt"
	"internal/abi"
	"internal/buildcfg"
	"slices"
	"strings"

	"cmd/compile/internal/base"
	"cmd/compile/internal/ir"
	"cmd/compile/internal/objw"
	"cmd/compile/internal/ssa"
	"cmd/compile/internal/types"
	"cmd/internal/obj"
	"cmd/internal/obj/x86"
)

// When a function's stack must grow, it saves its arguments, calls morestack, loads them again and starts over.
// The stock compiler writes all that out at the end of each function. The compact form calls routines
// that the whole program shares, and has it at the start, where jumps are short and the tables need no entries:
//
//	start: CMPQ SP, 16(R14)
//	       JHI  body
//	       CALL runtime.morestack_save3    // jumps on to morestack, which so returns here
//	       CALL runtime.morestack_load3
//	       JMP  start
//	body:

// argumentRegisters lists those of amd64, in order.
var argumentRegisters = []int16{
	x86.REG_AX, x86.REG_BX, x86.REG_CX, x86.REG_DI, x86.REG_SI, x86.REG_R8, x86.REG_R9, x86.REG_R10, x86.REG_R11,
}

const (
	wordSize = 8
	// maxUnshared limits the arguments that a compact check saves by itself.
	// Windows cannot unwind a prologue of more than 255 bytes.
	maxUnshared = 8
)

// The two entries of morestack. The first is for closures, whose context must be kept.
const morestack, morestackNoContext = "runtime.morestack", "runtime.morestack_noctxt"

func saveRoutine(entry string, words int) string { return fmt.Sprintf("%s_save%d", entry, words) }
func loadRoutine(words int) string               { return fmt.Sprintf("%s_load%d", morestack, words) }

// A stackCheck is the stock form, taken apart.
type stackCheck struct {
	branch       *obj.Prog // to the tail
	beforeTail   *obj.Prog
	saves, loads []*obj.Prog
	call, again  *obj.Prog
}

// findStackCheck returns nil unless the function has the usual check, with one branch to its tail.
func findStackCheck(s *obj.LSym) *stackCheck {
	if s.NoSplit() || s.CFunc() || s.ABI() != obj.ABIInternal || s.Func().Locals > abi.StackBig {
		return nil
	}
	c := &stackCheck{branch: s.Func().Text}
	for c.branch.As != x86.AJLS {
		c.branch = c.branch.Link
	}
	// The tail starts with a NOP, which resets the stack's depth just before the branch's target.
	for p := c.branch; p != c.branch.To.Target(); p = p.Link {
		if p.Link.As == obj.ANOP {
			c.beforeTail = p
		}
	}
	for p := c.branch.To.Target(); p != nil; p = p.Link {
		switch {
		case p.As == obj.APCDATA:
		case p.As == obj.ACALL:
			c.call = p
		case p.As == obj.AJMP:
			c.again = p
		case c.call == nil:
			c.saves = append(c.saves, p)
		default:
			c.loads = append(c.loads, p)
		}
	}
	return c
}

// sharedWords returns how many of the first arguments have a word each, in the usual register and place.
func (c *stackCheck) sharedWords() int {
	for i, save := range c.saves {
		offset := int64(wordSize * (1 + i)) // above the return address
		usual := i < len(argumentRegisters) && save.From.Reg == argumentRegisters[i] && save.To.Offset == offset
		alone := i+1 == len(c.saves) || c.saves[i+1].To.Offset >= offset+wordSize
		if !usual || !alone {
			return i
		}
	}
	return len(c.saves)
}

func compactStackCheck(s *obj.LSym, newprog obj.ProgAlloc) {
	// A call into another shared library may overwrite registers. The debugging hook has a call of its own.
	if base.Ctxt.Flag_dynlink || base.Ctxt.Flag_linkshared || base.Ctxt.Flag_maymorestack != "" {
		return
	}
	c := findStackCheck(s)
	if c == nil {
		return
	}
	shared := c.sharedWords()
	if len(c.saves)-shared > maxUnshared {
		return
	}
	loads := c.loads[shared:]
	if shared > 0 {
		c.call.To.Sym = base.Ctxt.Lookup(saveRoutine(c.call.To.Sym.Name, shared))
		load := newprog()
		*load = *c.call
		load.To.Sym = base.Ctxt.Lookup(loadRoutine(shared))
		loads = append([]*obj.Prog{load}, loads...)
	}
	c.again.Spadj = 0

	// As in the stock form, the goroutine cannot be preempted from the comparison until morestack returns.
	preemptible := c.branch.Link
	body := preemptible.Link
	jumpTo(c.branch, x86.AJHI, body)
	c.beforeTail.Link = nil
	last := c.branch
	for _, p := range slices.Concat(c.saves[shared:], []*obj.Prog{c.call, preemptible}, loads, []*obj.Prog{c.again}) {
		p.Pos = c.branch.Pos.WithNotStmt()
		last.Link = p
		last = p
	}
	last.Link = body
}

// defineStackCheckRoutines adds the shared routines to the runtime. The linker drops those that are not used.
func defineStackCheckRoutines() {
	if types.LocalPkg.Path != "runtime" || buildcfg.GOARCH != "amd64" || base.Ctxt.Flag_dynlink {
		return
	}
	// Their own return address lies between them and the arguments.
	slot := func(i int) obj.Addr {
		return obj.Addr{Type: obj.TYPE_MEM, Reg: x86.REG_SP, Offset: int64(wordSize * (2 + i))}
	}
	register := func(i int) obj.Addr { return obj.Addr{Type: obj.TYPE_REG, Reg: argumentRegisters[i]} }
	for words := 1; words <= len(argumentRegisters); words++ {
		for _, entry := range []string{morestack, morestackNoContext} {
			next := obj.Addr{Type: obj.TYPE_MEM, Name: obj.NAME_EXTERN, Sym: base.Ctxt.Lookup(entry)}
			defineRoutine(saveRoutine(entry, words), words, register, slot, next)
		}
		defineRoutine(loadRoutine(words), words, slot, register, obj.Addr{})
	}
}

// defineRoutine writes a function with no frame that moves some words, and then returns or jumps to next.
// The runtime never preempts a function of its own package.
func defineRoutine(name string, words int, from, to func(int) obj.Addr, next obj.Addr) {
	pos := base.AutogeneratedPos
	fn := ir.NewFunc(pos, pos, types.LocalPkg.Lookup(strings.TrimPrefix(name, "runtime.")), types.NewSignature(nil, nil, nil))
	fn.ABI = obj.ABI0
	fn.DebugInfo = new(ssa.FuncDebug) // it has no variables
	fn.LSym = base.Ctxt.Lookup(name)
	base.Ctxt.InitTextSym(fn.LSym, obj.NOSPLIT|obj.NOFRAME|obj.DUPOK, pos)
	base.Ctxt.DwTextCount++

	pp := objw.NewProgs(fn, 0)
	defer pp.Free()
	pp.Text.To = obj.Addr{Type: obj.TYPE_TEXTSIZE, Val: int32(0)}
	for i := range words {
		move := pp.Prog(x86.AMOVQ)
		move.From, move.To = from(i), to(i)
	}
	pp.Prog(obj.ARET).To = next
	pp.Flush()
}
