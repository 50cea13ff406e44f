//go:build mlpolicy_hook

package shaping

// The back end calls the functions in this file, each at its own stage, to make the forms that were decided.

import (
	"cmd/compile/internal/base"
	"cmd/compile/internal/ir"
	"cmd/compile/internal/objw"
	"cmd/compile/internal/ssa"
	"cmd/compile/internal/types"
	"cmd/internal/obj"
	"cmd/internal/src"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/host"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

// shapeOf returns what was decided for a function. One that was never asked about has the stock shape.
func (p *point) shapeOf(s *obj.LSym) *form.Func {
	p.mu.Lock()
	defer p.mu.Unlock()
	if f := p.decided[s]; f != nil {
		return f
	}
	return &form.Func{Sym: s}
}

// slotPriorities puts the variables that are used most, for their size, nearest to their end of the frame.
// From the frame pointer down, a frame has the variables with pointers, then the others, then the arguments of calls.
func slotPriorities(accesses map[*ir.Name]int) map[*ir.Name]float64 {
	priority := make(map[*ir.Name]float64, len(accesses))
	for name, count := range accesses {
		density := float64(count) / float64(max(name.Type().Size(), 1))
		if !name.Type().HasPointers() {
			density = -density
		}
		priority[name] = density
	}
	return priority
}

// methodCalls returns the field of that name for a [form.Func].
func methodCalls(f *ssa.Func) map[src.XPos]bool {
	calls := make(map[src.XPos]bool)
	for _, b := range f.Blocks {
		for _, v := range b.Values {
			call, ok := v.Aux.(*ssa.AuxCall)
			if !ok || call.Fn != nil {
				continue
			}
			pos := v.Pos.WithNotStmt()
			onlyMethods, seen := calls[pos]
			calls[pos] = v.Op.String() == "CALLinter" && (onlyMethods || !seen) // each architecture has such an op
		}
	}
	return calls
}

// allocatedRegisters returns the field Allocated for a [form.Func].
func allocatedRegisters(f *ssa.Func) map[int16]bool {
	allocated := make(map[int16]bool)
	add := func(locations ...ssa.Location) {
		for _, location := range locations {
			if register, ok := location.(*ssa.Register); ok && register != nil {
				allocated[register.ObjNum()] = true
			}
		}
	}
	for _, location := range f.RegAlloc {
		add(location)
		if pair, ok := location.(ssa.LocPair); ok {
			add(pair[:]...)
		}
	}
	// A debugger shows a parameter from its register, even if the function never reads it.
	for _, parameter := range f.OwnAux.ABIInfo().InParams() {
		for _, register := range parameter.Registers {
			allocated[ssa.ObjRegForAbiReg(register, f.Config)] = true
		}
	}
	return allocated
}

func (p *point) beforeAssembly(pp *objw.Progs) {
	_, rewrites := p.arch.(machine.Rewriter)
	if p.shapeOf(pp.CurFunc.LSym).Compact[goshape.Epilogue] && !rewrites {
		form.ShareEpilogue(pp)
	}
}

func (p *point) Preprocessed(s *obj.LSym) (alignment int64) {
	p.arch.Edit(p.shapeOf(s))
	return p.alignment(s) // the driver tells the linker to add none of its own
}

func (p *point) alignment(s *obj.LSym) int64 {
	// Jumps are padded by their offsets from the function's start, which means nothing unless that is aligned.
	_, canPad := p.arch.Costs()[goshape.JumpPadding]
	padded := canPad && p.PadsJumps(s)
	if p.shapeOf(s).Compact[goshape.Alignment] && !padded {
		return p.arch.Alignment().Compact
	}
	return host.StockAlignment(s)
}

func (p *point) PadsJumps(s *obj.LSym) bool { return !p.shapeOf(s).Compact[goshape.JumpPadding] }

func (p *point) BeforeEncoding(s *obj.LSym) {
	// What may move to a routine cannot fault, and that is all that lines depend on.
	arch, knowsFaults := p.arch.(form.Outliner)
	if f := p.shapeOf(s); knowsFaults && f.Compact[goshape.LineTable] && !f.IsSampled {
		f.BorrowedLines = form.BorrowLines(arch, s)
	}
}

func (p *point) TablesWritten(s *obj.LSym) {
	f := p.shapeOf(s)
	if len(f.BorrowedLines) > 0 {
		base.Ctxt.RewriteLines(s, f.BorrowedLines)
	}
	f.BorrowedLines = nil
	if f.Compact[goshape.LineTable] {
		form.OpenTables(s)
	}
	if rewriter, ok := p.arch.(machine.Rewriter); ok {
		rewriter.Rewrite(f)
	}
}

func (p *point) defineRoutines() {
	if types.LocalPkg.Path == "runtime" {
		p.arch.DefineRoutines()
	}
}
