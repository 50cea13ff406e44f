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

	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

// When a function's stack must grow, it saves its arguments, calls morestack, loads them again and starts over.
// The stock compiler writes all that out in a tail at the end of each function. One compact form calls routines
// that the whole program shares. The other moves the tail to the start, where jumps are short and the
// tables need no entries for it. Together they give:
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
	// maxSavesInPrologue keeps it below the 255 bytes that Windows can unwind.
	maxSavesInPrologue = 9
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
	preemptible  *obj.Prog // follows the call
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
			c.preemptible = p // the last one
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

func compactStackCheck(s *obj.LSym, compact forms) {
	// The debugging hook adds a call of its own. Code for a shared library may not use all its registers across a call.
	if base.Ctxt.Flag_maymorestack != "" || base.Ctxt.Flag_dynlink || base.Ctxt.Flag_linkshared {
		return
	}
	c := findStackCheck(s)
	if c == nil {
		return
	}
	if compact[goshape.ArgumentSaves] {
		c.shareSaves()
	}
	if compact[goshape.StackCheck] && len(c.saves) <= maxSavesInPrologue {
		c.moveToStart()
		return
	}
	link(slices.Concat([]*obj.Prog{c.branch.To.Target()}, c.saves, []*obj.Prog{c.call, c.preemptible}, c.loads, []*obj.Prog{c.again}))
}

// shareSaves leaves as many arguments as it can to the shared routines.
func (c *stackCheck) shareSaves() {
	shared := c.sharedWords()
	if shared == 0 {
		return
	}
	c.call.To.Sym = base.Ctxt.Lookup(saveRoutine(c.call.To.Sym.Name, shared))
	c.saves = c.saves[shared:]

	c.loads = c.loads[shared-1:]
	*c.loads[0] = *c.call
	c.loads[0].To.Sym = base.Ctxt.Lookup(loadRoutine(shared))
}

func (c *stackCheck) moveToStart() {
	// As in the stock form, the goroutine cannot be preempted from the comparison until morestack returns.
	preemptible := c.branch.Link
	body := preemptible.Link
	tail := slices.Concat(c.saves, []*obj.Prog{c.call, preemptible}, c.loads, []*obj.Prog{c.again})
	for _, p := range tail {
		p.Pos = c.branch.Pos.WithNotStmt()
	}
	c.again.Spadj = 0
	c.beforeTail.Link = nil
	jumpTo(c.branch, x86.AJHI, body)
	link(slices.Concat([]*obj.Prog{c.branch}, tail, []*obj.Prog{body}))
}

// link makes each instruction follow the one before it.
func link(progs []*obj.Prog) {
	for i, p := range progs[1:] {
		progs[i].Link = p
	}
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
