//go:build mlpolicy_hook

package arm64

// This file says which instructions may move to a routine: the common ones, on registers, constants and the frame.
// None of them needs a pool of literals, so a routine is nothing but instructions.
//
// A call overwrites the link register, R30. If it goes far, the linker's trampoline also overwrites R16 and R17.
// The compiler keeps values in all three when it runs out of others, and there nothing is outlined.

import (
	"slices"

	"cmd/internal/obj"
	"cmd/internal/obj/arm64"
	"cmd/internal/objabi"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
)

// CallBytes implements [form.Outliner].
func (Arch) CallBytes() form.CallBytes { return form.CallBytes{Call: 4, Return: 4} }

// Return implements [form.Outliner].
func (Arch) Return() form.Instruction {
	return form.Instruction{As: obj.ARET, To: form.Operand{Type: obj.TYPE_MEM, Reg: arm64.REGLINK}}
}

// BindsNext implements [form.Outliner]. There are no prefixes.
func (Arch) BindsNext(*obj.Prog) bool { return false }

func overwrittenByCall(r int16) bool {
	return r == arm64.REG_R16 || r == arm64.REG_R17 || r == arm64.REGLINK
}

// UsesCallRegister implements [form.Outliner]. It may overlook a register that is only read, since that was written before.
func (Arch) UsesCallRegister(p *obj.Prog) bool {
	names := func(a *obj.Addr) bool {
		return overwrittenByCall(a.Reg) || a.Type == obj.TYPE_REGREG && overwrittenByCall(int16(a.Offset))
	}
	inRest := slices.ContainsFunc(p.RestArgs, func(a obj.AddrPos) bool { return names(&a.Addr) })
	return inRest || names(&p.From) || names(&p.To) || overwrittenByCall(p.Reg) || overwrittenByCall(p.RegTo2)
}

// immediates is how many values an instruction's own constant or scaled offset can have, and pairOffsets the same for a pair.
const immediates, pairOffsets = 1 << 12, 1 << 6

// An access describes the offsets that fit in a load or a store. They are the first few multiples of its width.
type access struct{ width, offsets int64 }

// movable lists the opcodes that may move. Those that compute have no access.
var movable = map[obj.As]access{
	arm64.AMOVD: {8, immediates}, arm64.AMOVW: {4, immediates}, arm64.AMOVWU: {4, immediates},
	arm64.AMOVH: {2, immediates}, arm64.AMOVHU: {2, immediates}, arm64.AMOVB: {1, immediates}, arm64.AMOVBU: {1, immediates},
	arm64.AFMOVD: {8, immediates}, arm64.AFMOVS: {4, immediates}, arm64.AFMOVQ: {16, immediates},
	arm64.ALDP: {8, pairOffsets}, arm64.ASTP: {8, pairOffsets}, arm64.AFLDPQ: {16, pairOffsets}, arm64.AFSTPQ: {16, pairOffsets},
	arm64.AADD: {}, arm64.ASUB: {}, arm64.ANEG: {}, arm64.AAND: {}, arm64.AORR: {}, arm64.AEOR: {}, arm64.AMVN: {},
	arm64.ALSL: {}, arm64.ALSR: {}, arm64.AASR: {}, arm64.ACMP: {}, arm64.ACMPW: {},
}

// InRoutine implements [form.Outliner].
func (Arch) InRoutine(s *obj.LSym, p *obj.Prog) (form.Instruction, bool) {
	access, known := movable[p.As]
	in, ok := form.Plain(p)
	ok = ok && known && (in.Reg == 0 || in.Reg == arm64.REGSP || isOrdinary(in.Reg))
	ok = ok && moveOperand(s, &in.From, access) && moveOperand(s, &in.To, access)
	return in, ok
}

// moveOperand makes an operand of the function s mean the same in a routine.
// It reports false if it cannot, or if using the operand could fault.
func moveOperand(s *obj.LSym, o *form.Operand, access access) bool {
	addressFromStackPointer(s, o)
	inFrame := o.Name == obj.NAME_NONE && o.Reg == arm64.REGSP && o.Index == 0 && o.Offset > 0
	switch o.Type {
	case obj.TYPE_NONE:
		return true
	case obj.TYPE_CONST:
		isMove := access.width > 0
		return isMove || -immediates < o.Offset && o.Offset < immediates
	case obj.TYPE_REG:
		return isOrdinary(o.Reg)
	case obj.TYPE_REGREG:
		return isOrdinary(o.Reg) && isOrdinary(int16(o.Offset))
	case obj.TYPE_MEM:
		return inFrame && access.width > 0 && o.Offset%access.width == 0 && o.Offset/access.width < access.offsets
	case obj.TYPE_ADDR:
		isGlobal := o.Name == obj.NAME_EXTERN && o.Sym.Name != "" && o.Sym.Type != objabi.STLSBSS
		return isGlobal || inFrame && o.Offset < immediates
	}
	return false
}

// addressFromStackPointer does for a variable or a parameter what the assembler would do when it encodes the function s.
func addressFromStackPointer(s *obj.LSym, o *form.Operand) {
	// The assembler keeps two sizes in one number: that of the frame, and that of the padding at its top.
	const linkRegisterBytes = 8
	sizes := s.Func().Text.To.Offset
	frame, padding := sizes&(1<<32-1), sizes>>32
	switch o.Name {
	case obj.NAME_AUTO:
		o.Offset += frame - padding
	case obj.NAME_PARAM:
		o.Offset += frame + linkRegisterBytes
	default:
		return
	}
	o.Name, o.Sym, o.Reg = obj.NAME_NONE, nil, arm64.REGSP
}

// isOrdinary reports whether a register is one that the compiler keeps values in, and that is the same in a routine.
func isOrdinary(r int16) bool {
	isGeneral := arm64.REG_R0 <= r && r <= arm64.REGCTXT && !overwrittenByCall(r)
	return isGeneral || r == arm64.REGZERO || arm64.REG_F0 <= r && r <= arm64.REG_F31
}
