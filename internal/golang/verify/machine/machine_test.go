package machine

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/arch/arm64/arm64asm"
)

const entry = 0x1000

// The bytes are those that Go's assembler gives.
func TestAMD64(t *testing.T) {
	for _, c := range []struct {
		name, code string
		want       Instruction // the last one
	}{
		{"MOVQ 8(SP), AX", "488b442408", Instruction{}},
		{"MOVQ 8(BX), AX", "488b4308", Instruction{Traits: MayFault}},
		{"MOVB $71, global(SB)", "c6051000000047", Instruction{Traits: MayFault}},
		{"LEAQ 8(BX), AX", "488d4308", Instruction{}},
		{"MOVQ -8(BP), AX", "488b45f8", Instruction{Traits: UsesFramePointer}},
		{"MOVL $2, BP", "bd02000000", Instruction{Traits: SetsFramePointer}},
		{"PUSHQ BP", "55", Instruction{}},
		{"NOPL (AX)", "0f1f00", Instruction{Kind: Nop}},
		{"JNE to itself", "75fe", Instruction{Kind: Branch, Target: entry}},
		{"CALL backwards", "e8ebffffff", Instruction{Kind: Call, Target: entry - 16}},
		{"MOVQ (DX), CX; CALL CX", "488b0affd1", Instruction{Offset: 3, Kind: IndirectCall, Traits: CallsValue}},
		{"MOVQ 24(AX), CX; CALL CX", "488b4818ffd1", Instruction{Offset: 4, Kind: IndirectCall}},
		{"LEAQ table(SB), CX; JMP (CX)(AX*8)", "488d0d00010000ff24c1", Instruction{Offset: 7, Kind: IndirectJump, Target: entry + 0x107}},
		{"SHLXQ CX, 8(R12), AX", "c4c2f1f7442408", Instruction{Traits: MayFault}},
		{"RORXQ $3, AX, BX; RET", "c4e3fbf0d803c3", Instruction{Offset: 6, Kind: Return}},
		{"VZEROUPPER; RET", "c5f877c3", Instruction{Offset: 3, Kind: Return}},
	} {
		code, err := hex.DecodeString(c.code)
		require.NoError(t, err)
		all := amd64{}.Decode(code, entry)
		assert.Equal(t, c.want, all[len(all)-1], c.name)
	}
}

func TestAMD64TakesAnyBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		code := binary.LittleEndian.AppendUint64(nil, random.Uint64())[:1+random.IntN(8)]
		code[0] = []byte{code[0], 0xc4, 0xc5, 0x62}[random.IntN(4)] // often a prefix of the vector instructions
		require.NotEmpty(t, amd64{}.Decode(code, entry))
	}
}

func TestARM64AgreesWithTheDisassembler(t *testing.T) {
	kinds := map[arm64asm.Op]Kind{
		arm64asm.B: Jump, arm64asm.BL: Call, arm64asm.BR: IndirectJump, arm64asm.BLR: IndirectCall, arm64asm.RET: Return,
		arm64asm.CBZ: Branch, arm64asm.CBNZ: Branch, arm64asm.TBZ: Branch, arm64asm.TBNZ: Branch, arm64asm.NOP: Nop, arm64asm.BRK: Trap,
	}
	words := []uint32{0xd61f0360, 0xd63f0020, 0xd65f03c0, 0xd503201f, 0xd4200000} // too rare to come by chance
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		words = append(words, random.Uint32())
	}
	for _, word := range words {
		code := binary.LittleEndian.AppendUint32(nil, word)
		inst, err := arm64asm.Decode(code)
		// The compiler uses neither SVE nor SME.
		if scalable := (encoding{0x1a000000, 0}); err != nil || scalable.matches(word) {
			continue
		}
		want := Instruction{Kind: kinds[inst.Op]}
		for _, arg := range inst.Args {
			base := arm64asm.RegSP(arm64asm.SP)
			switch arg := arg.(type) {
			case arm64asm.Cond:
				if inst.Op == arm64asm.B {
					want.Kind = Branch
				}
			case arm64asm.PCRel:
				if want.Kind != Plain || inst.Op == arm64asm.ADR {
					want.Target = entry + uint64(arg)
				}
			case arm64asm.MemImmediate:
				base = arg.Base
			case arm64asm.MemExtend:
				base = arg.Base
			}
			if base != arm64asm.RegSP(arm64asm.SP) {
				want.Traits = MayFault
			}
		}
		require.Equal(t, []Instruction{want}, arm64{}.Decode(code, entry), "%#x is %v", word, inst)
	}
}

// reaches reports whether a path that avoids one block leads from a successor of from to another.
func reaches(from, to, avoiding *Block) (found bool) {
	Search(from, func(b *Block) bool {
		found = found || b == to && b != avoiding
		return b != avoiding
	})
	return found
}

func TestDominatorsAndLoopsMeetTheirDefinitions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	loops := 0
	for range 500 {
		code := make([]Instruction, 12)
		for i := range code {
			kind := []Kind{Plain, Plain, Branch, Branch, Jump, Return}[random.IntN(6)]
			code[i] = Instruction{Offset: uint32(i), Kind: kind, Target: entry + random.Uint64N(uint64(len(code)))}
		}
		f := NewFlow(code, entry, nil)
		start := &f.Blocks[0]
		for i := range f.Blocks {
			a := &f.Blocks[i]
			require.Equal(t, a == start || reaches(start, a, nil), a.Reachable())
			closesLoop := false
			for j := range f.Blocks {
				b := &f.Blocks[j]
				bypassed := a != start && (b == start || reaches(start, b, a))
				require.Equal(t, b.Reachable() && !bypassed, a.Dominates(b))
				closesLoop = closesLoop || a.Dominates(b) && slices.Contains(b.Succs, a)
			}
			require.Equal(t, closesLoop, a.Loop != nil && a.Loop.Header == a)
			if !f.Irreducible {
				require.Equal(t, a.Reachable() && reaches(a, a, nil), a.Loop != nil)
			}
			if closesLoop {
				loops++
			}
		}
	}
	assert.Greater(t, loops, 100)
}
