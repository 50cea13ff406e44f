package machine

// This file reads arm64 code. A few fixed bits tell each class of instruction that matters here, which is many
// times faster than a disassembler. A test compares the two. A switch takes four instructions to recognize:
//
//	ADRP table(SB), R1
//	ADD  $offset, R1, R1
//	MOVD (R1)(R0<<3), R27
//	JMP  (R27)

import "encoding/binary"

type arm64 struct{}

// The return address is in a register, and the callee saves it in its own frame.
func (arm64) ReturnAddressBytes() int { return 0 }

// An encoding is a class of instructions: those whose bits under the mask have this value.
type encoding struct{ mask, value uint32 }

func (e encoding) matches(word uint32) bool { return word&e.mask == e.value }

// The classes, by their names in the architecture's manual.
var (
	armB           = encoding{0xfc000000, 0x14000000}
	armBL          = encoding{0xfc000000, 0x94000000}
	armBCond       = encoding{0xff000010, 0x54000000}
	armCBZ         = encoding{0x7e000000, 0x34000000} // and CBNZ
	armTBZ         = encoding{0x7e000000, 0x36000000} // and TBNZ
	armBR          = encoding{0xfffffc1f, 0xd61f0000}
	armBLR         = encoding{0xfffffc1f, 0xd63f0000}
	armRET         = encoding{0xfffffc1f, 0xd65f0000}
	armNOP         = encoding{0xffffffff, 0xd503201f}
	armBRK         = encoding{0xffe0001f, 0xd4200000}
	armUDF         = encoding{0xffff0000, 0x00000000}
	armADR         = encoding{0x9f000000, 0x10000000}
	armADRP        = encoding{0x9f000000, 0x90000000}
	armADD         = encoding{0xffc00000, 0x91000000} // of an immediate that is not shifted
	armLDRIndexed  = encoding{0xffe0fc00, 0xf8607800} // of 64 bits, with the index scaled
	armLDRLiteral  = encoding{0x3b000000, 0x18000000}
	armLoadOrStore = encoding{0x0a000000, 0x08000000}
)

const (
	armInstructionBytes = 4
	armPageBits         = 12
	armStackPointer     = 31
)

// unsigned returns a field of an instruction.
func unsigned(word uint32, lowest, width int) uint64 { return uint64(word >> lowest & (1<<width - 1)) }

// signed returns a field in two's complement, extended to 64 bits.
func signed(word uint32, lowest, width int) uint64 {
	return uint64(int64(unsigned(word, lowest, width)) << (64 - width) >> (64 - width))
}

func (arm64) Decode(code []byte, entry uint64) []Instruction {
	all := make([]Instruction, len(code)/armInstructionBytes)
	var addresses [32]uint64 // the constant address that each register was last given, or was loaded from
	for i := range all {
		in := &all[i]
		in.Offset = uint32(i * armInstructionBytes)
		pc := entry + uint64(in.Offset)
		word := binary.LittleEndian.Uint32(code[in.Offset:])
		result, base := unsigned(word, 0, 5), unsigned(word, 5, 5)
		switch {
		case armB.matches(word):
			in.Kind, in.Target = Jump, pc+signed(word, 0, 26)*armInstructionBytes
		case armBL.matches(word):
			in.Kind, in.Target = Call, pc+signed(word, 0, 26)*armInstructionBytes
		case armBCond.matches(word), armCBZ.matches(word):
			in.Kind, in.Target = Branch, pc+signed(word, 5, 19)*armInstructionBytes
		case armTBZ.matches(word):
			in.Kind, in.Target = Branch, pc+signed(word, 5, 14)*armInstructionBytes
		case armBR.matches(word):
			in.Kind, in.Target = IndirectJump, addresses[base]
		case armBLR.matches(word):
			in.Kind = IndirectCall
		case armRET.matches(word):
			in.Kind = Return
		case armNOP.matches(word):
			in.Kind = Nop
		case armBRK.matches(word), armUDF.matches(word):
			in.Kind = Trap
		case armADR.matches(word):
			in.Target = pc + (signed(word, 5, 19)<<2 | unsigned(word, 29, 2))
		case armADRP.matches(word):
			pages := signed(word, 5, 19)<<2 | unsigned(word, 29, 2)
			addresses[result] = (pc>>armPageBits + pages) << armPageBits
		case armADD.matches(word):
			addresses[result] = addresses[base] + unsigned(word, 10, 12)
		case armLDRIndexed.matches(word):
			addresses[result] = addresses[base]
		}
		if armLoadOrStore.matches(word) && !armLDRLiteral.matches(word) && base != armStackPointer {
			in.Traits = MayFault
		}
	}
	return all
}
