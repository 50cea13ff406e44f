//go:build mlpolicy_hook

package amd64

// This file says which instructions may move to a routine: the common ones, on registers, constants and the frame.
// A routine has the registers and flags of its caller, and its SP is one return address lower.

import (
	"cmd/internal/obj"
	"cmd/internal/obj/x86"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
)

// CallBytes implements [form.Outliner].
func (Arch) CallBytes() form.CallBytes { return form.CallBytes{Call: 5, Return: 1} }

// Return implements [form.Outliner].
func (Arch) Return() form.Instruction { return form.Instruction{As: obj.ARET} }

// BindsNext implements [form.Outliner].
func (Arch) BindsNext(p *obj.Prog) bool {
	return p.As == x86.ALOCK || p.As == x86.AREP || p.As == x86.AREPN || p.As == x86.ABYTE
}

// UsesCallRegister implements [form.Outliner]. A call overwrites none.
func (Arch) UsesCallRegister(*obj.Prog) bool { return false }

// InRoutine implements [form.Outliner].
func (Arch) InRoutine(_ *obj.LSym, p *obj.Prog) (form.Instruction, bool) {
	onlyComputesAddress := false
	switch p.As {
	case x86.ALEAQ, x86.ALEAL:
		onlyComputesAddress = true
	case x86.AMOVQ, x86.AMOVL, x86.AMOVW, x86.AMOVB, x86.AMOVUPS, x86.AMOVLPS, x86.AMOVSD, x86.AMOVSS,
		x86.AMOVBLZX, x86.AMOVWLZX, x86.AMOVBQSX, x86.AMOVWQSX, x86.AMOVLQSX,
		x86.AADDQ, x86.AADDL, x86.ASUBQ, x86.ASUBL, x86.AINCQ, x86.ADECQ, x86.ANEGQ, x86.ANOTQ,
		x86.AANDQ, x86.AANDL, x86.AORQ, x86.AORL, x86.AXORQ, x86.AXORL, x86.ASHLQ, x86.ASHRQ, x86.ASARQ,
		x86.ACMPQ, x86.ACMPL, x86.ACMPB, x86.ATESTQ, x86.ATESTL, x86.ATESTB:
	default:
		return form.Instruction{}, false
	}
	in, ok := form.Plain(p)
	ok = ok && moveOperand(&in.From, onlyComputesAddress) && moveOperand(&in.To, false)
	return in, ok
}

// moveOperand makes an operand mean the same in a routine. It reports false if it cannot, or if using the operand could fault.
func moveOperand(o *form.Operand, onlyComputesAddress bool) bool {
	switch o.Type {
	case obj.TYPE_NONE:
		return true
	case obj.TYPE_CONST:
		return o.Sym == nil
	case obj.TYPE_ADDR:
		return o.Name == obj.NAME_EXTERN && o.Sym.Name != ""
	case obj.TYPE_REG:
		return isOrdinary(o.Reg)
	case obj.TYPE_MEM:
		if o.Index != x86.REG_NONE && !(onlyComputesAddress && isOrdinary(o.Index)) {
			return false
		}
	default:
		return false
	}

	// By now the assembler has made the offsets of variables and parameters relative to SP.
	if o.Name == obj.NAME_AUTO || o.Name == obj.NAME_PARAM {
		o.Name, o.Sym, o.Reg = obj.NAME_NONE, nil, x86.REG_SP
	}
	switch {
	case o.Name != obj.NAME_NONE:
		return onlyComputesAddress && o.Name == obj.NAME_EXTERN && o.Sym.Name != ""
	case o.Reg == x86.REG_SP:
		o.Offset += wordSize
		return o.Offset >= wordSize
	}
	return o.Reg == x86.REG_BP || onlyComputesAddress && isOrdinary(o.Reg)
}

// isOrdinary reports whether a register is one that the compiler keeps values in.
func isOrdinary(r int16) bool {
	isGeneral := x86.REG_AX <= r && r <= x86.REG_R15 && r != x86.REG_SP && r != x86.REG_BP
	return isGeneral || x86.REG_X0 <= r && r <= x86.REG_X15
}
