package machine

// This file reads amd64 code. Two of the compiler's idioms take a second instruction to recognize:
//
//	LEAQ table(SB), CX      MOVQ (DX), CX
//	JMP  (CX)(AX*8)         CALL CX
//
// The first is a switch. The second calls a function value, whose first word is its code. An interface's
// methods are further into their table.

import (
	"bytes"

	"golang.org/x/arch/x86/x86asm"
)

type amd64 struct{}

func (amd64) ReturnAddressBytes() int { return 8 }

// An amd64Register is what the last write to a register put there.
type amd64Register struct {
	address   uint64 // a constant one
	firstWord bool   // of what another register points to
}

type amd64Decoder struct {
	registers [x86asm.R15 - x86asm.RAX + 1]amd64Register
}

func (amd64) Decode(code []byte, entry uint64) []Instruction {
	const usualLength = 4
	all := make([]Instruction, 0, len(code)/usualLength)
	var d amd64Decoder
	for offset := 0; offset < len(code); {
		inst, err := decodeAMD64(code[offset:])
		in := Instruction{Kind: Unknown}
		if err == nil && inst.Op != 0 {
			in = d.classify(&inst, entry+uint64(offset+inst.Len))
		}
		in.Offset = uint32(offset)
		all = append(all, in)
		offset += max(inst.Len, 1)
	}
	return all
}

var vzeroupper = []byte{0xc5, 0xf8, 0x77}

// decodeAMD64 adds the BMI instructions of GOAMD64=v3, which x86asm lacks. It passes each off as a comparison
// with the same operand in memory, since only that operand and the length matter here.
func decodeAMD64(code []byte) (x86asm.Inst, error) {
	const (
		vexPrefix, vexBytes = 0xc4, 3
		mapMask             = 0x1f
		plainMap, rotateMap = 2, 3 // the second has RORX, which ends in an immediate byte
		firstBMIOpcode      = 0xf0
		rexW, compare       = 0x48, 0x3b
		longest             = 15
	)
	// x86asm reads an operand after VZEROUPPER, which has none.
	if bytes.HasPrefix(code, vzeroupper) {
		return x86asm.Inst{Op: x86asm.VZEROUPPER, Len: len(vzeroupper)}, nil
	}
	if len(code) <= vexBytes || code[0] != vexPrefix || code[1]&mapMask < plainMap || code[vexBytes] < firstBMIOpcode {
		return x86asm.Decode(code, 64)
	}
	extensions := ^code[1] >> 5 // VEX has the three low bits of REX, inverted
	operands := code[vexBytes+1 : min(len(code), longest)]
	standIn := []byte{rexW | extensions, compare}
	inst, err := x86asm.Decode(append(standIn, operands...), 64)
	inst.Len += vexBytes + 1 - len(standIn)
	if code[1]&mapMask == rotateMap {
		inst.Len++
	}
	return inst, err
}

// classify describes an instruction that ends at the address next.
func (d *amd64Decoder) classify(inst *x86asm.Inst, next uint64) (in Instruction) {
	relative, direct := inst.Args[0].(x86asm.Rel)
	if direct {
		in.Target = next + uint64(relative)
	}
	switch {
	case inst.Op == x86asm.NOP:
		return Instruction{Kind: Nop}
	case inst.Op == x86asm.RET:
		in.Kind = Return
	case inst.Op == x86asm.UD2, inst.Op == x86asm.INT:
		in.Kind = Trap
	case inst.Op == x86asm.LEAVE:
		in.Traits = UsesFramePointer | SetsFramePointer
	case inst.Op == x86asm.CALL && direct:
		in.Kind = Call
	case inst.Op == x86asm.CALL:
		in.Kind = IndirectCall
		if r := d.register(inst.Args[0]); r != nil && r.firstWord {
			in.Traits = CallsValue
		}
	case inst.Op == x86asm.JMP && direct:
		in.Kind = Jump
	case inst.Op == x86asm.JMP:
		in.Kind = IndirectJump
		if table, ok := inst.Args[0].(x86asm.Mem); ok && d.register(table.Base) != nil {
			in.Target = d.register(table.Base).address
		}
		return in
	case direct:
		in.Kind = Branch
	}
	in.Traits |= memoryTraits(inst) | d.noteWrite(inst, next)
	return in
}

func memoryTraits(inst *x86asm.Inst) (traits Traits) {
	for _, arg := range inst.Args {
		memory, ok := arg.(x86asm.Mem)
		switch {
		case !ok, memory.Base == x86asm.RSP:
		case memory.Base == x86asm.RBP:
			traits |= UsesFramePointer
		case inst.Op != x86asm.LEA:
			traits |= MayFault
		}
	}
	return traits
}

// noteWrite records what an instruction puts in a register.
func (d *amd64Decoder) noteWrite(inst *x86asm.Inst, next uint64) Traits {
	written := d.register(inst.Args[0])
	switch inst.Op {
	case x86asm.CMP, x86asm.TEST, x86asm.BT, x86asm.PUSH:
		return 0
	case x86asm.CALL:
		clear(d.registers[:])
		return 0
	}
	if written == nil {
		return 0
	}
	source, fromMemory := inst.Args[1].(x86asm.Mem)
	copied := d.register(inst.Args[1])
	switch {
	case inst.Op == x86asm.MOV && copied != nil:
		*written = *copied
	case inst.Op == x86asm.LEA && source.Base == x86asm.RIP:
		*written = amd64Register{address: next + uint64(int32(source.Disp))}
	case inst.Op == x86asm.MOV && fromMemory:
		*written = amd64Register{firstWord: source.Disp == 0 && source.Index == 0 && source.Base != x86asm.RSP}
	default:
		*written = amd64Register{}
	}
	if written == &d.registers[x86asm.RBP-x86asm.RAX] {
		return SetsFramePointer
	}
	return 0
}

// register returns the general register that an operand names in its 32-bit or 64-bit form, or nil.
func (d *amd64Decoder) register(arg x86asm.Arg) *amd64Register {
	r, _ := arg.(x86asm.Reg)
	switch {
	case x86asm.RAX <= r && r <= x86asm.R15:
		return &d.registers[r-x86asm.RAX]
	case x86asm.EAX <= r && r <= x86asm.R15L:
		return &d.registers[r-x86asm.EAX]
	}
	return nil
}
