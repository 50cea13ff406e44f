//go:build mlpolicy_hook

package shaping

import (
	"cmd/compile/internal/base"
	"cmd/compile/internal/ir"
	"cmd/compile/internal/ssa"
	"cmd/compile/internal/types"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/host"
)

// describe returns a function's features, and how many instructions touch each variable in its frame.
func (p *point) describe(fn *ir.Func, f *ssa.Func) (*callsite.Code, map[*ir.Name]int) {
	config := &p.host.Config
	pos := base.Ctxt.InnermostPos(fn.Pos())
	code := &callsite.Code{
		Func: p.host.Describe(fn),
		File: pos.AbsFilename(), Line: int(pos.RelLine()),
		EndLine:     int(base.Ctxt.InnermostPos(fn.Endlineno).RelLine()),
		ArgWords:    int(f.OwnAux.ArgWidth()) / types.PtrSize,
		Standard:    host.IsStandard(fn.Sym().Pkg),
		Unoptimized: base.Flag.N != 0,
		Profiled:    len(config.Profile) > 0 && !config.BundledProfile,
	}

	accesses := make(map[*ir.Name]int)
	placed := make([]bool, f.NumBlocks())
	var line uint
	for _, b := range f.Blocks { // in the order of the machine code
		placed[b.ID] = true
		if b.Kind == ssa.BlockRet {
			code.Returns++
		}
		if len(b.Succs) > 1 {
			code.Branches++
		}
		for _, edge := range b.Succs {
			if placed[edge.Block().ID] {
				code.Loops++
			}
		}
		for _, v := range b.Values {
			if v.Op.IsCall() && b.Kind != ssa.BlockExit {
				code.Calls++
			}
			if !isInstruction(v) {
				continue
			}
			code.Instructions++
			if v.Pos.Line() != line {
				line = v.Pos.Line()
				code.Lines++
			}
			if name := slotOf(v); name != nil {
				accesses[name]++
				code.StackAccesses++
			}
		}
	}
	return code, accesses
}

func isInstruction(v *ssa.Value) bool {
	return v.Op.Asm() != 0 || v.Op.IsCall() || v.Op == ssa.OpLoadReg || v.Op == ssa.OpStoreReg || v.Op == ssa.OpCopy
}

// slotOf returns the variable in the frame that an instruction reads or writes, or nil.
func slotOf(v *ssa.Value) *ir.Name {
	switch v.Op {
	case ssa.OpLoadReg:
		name, _ := ssa.AutoVar(v.Args[0])
		return name
	case ssa.OpStoreReg:
		name, _ := ssa.AutoVar(v)
		return name
	}
	name, _ := v.Aux.(*ir.Name)
	return name
}
