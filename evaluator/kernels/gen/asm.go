package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
)

const vectorSize = 4 * kernels.Lanes

// Predicates of VCMPPS.
const (
	equal          = operand.U8(0)
	less           = operand.U8(1)
	unordered      = operand.U8(3)
	notEqualOrNaN  = operand.U8(4)
	greaterOrEqual = operand.U8(13)
)

// Modes of VROUNDPS.
const roundEven, roundDown = operand.U8(8), operand.U8(9)

// Patterns of the instructions that move lanes.
const (
	swapHalves     = operand.U8(0x01) // VPERM2F128
	swapMiddle     = operand.U8(0xd8) // VPERMPD
	swapPairs      = operand.U8(0x4e) // VPERMILPS, like the next
	swapNeighbours = operand.U8(0xb1)
	evenLanes      = operand.U8(0x88) // VSHUFPS
)

// everyLane is the pattern of VPERMILPS that fills each half with one of its lanes.
func everyLane(lane int) operand.U8 { return operand.U8(lane * 0x55) }

// asm adds to avo the idioms that the kernels share.
type asm struct {
	*build.Context
	words              map[uint32]operand.Mem
	tailMasks, setBits operand.Mem // tables
	wide               bool        // AVX-512 may be used
	neon               bool        // the code will be translated for arm64
}

type label = operand.LabelRef

func (a asm) place(l label) { a.Label(string(l)) }

func imm(n int) operand.Op { return operand.I32(n) }

func mem(base reg.Register, disp int) operand.Mem { return operand.Mem{Base: base, Disp: disp} }

func indexed(base, index reg.Register, scale uint8) operand.Mem {
	return operand.Mem{Base: base, Index: index, Scale: scale}
}

// field addresses a struct field by its name in go_asm.h, so the assembler finds its offset.
func field(base reg.Register, name string) operand.Mem {
	return operand.Mem{Base: base, Symbol: operand.Symbol{Name: name}}
}

func (a asm) begin(name, signature string) {
	a.Function(name)
	a.Attributes(attr.NOSPLIT)
	a.SignatureExpr(signature)
}

func (a asm) param(name string) reg.Register { return a.Load(a.Param(name), a.GP64()) }

// address returns where an argument lies on the stack.
func (a asm) address(name string) operand.Mem {
	arg, err := a.Param(name).Resolve()
	check(err)
	return arg.Addr
}

// int32 loads an int32 into a new 64-bit register.
func (a asm) int32(from operand.Mem) reg.GPVirtual {
	r := a.GP64()
	a.MOVLQSX(from, r)
	return r
}

func (a asm) copyOf(from operand.Op) reg.GPVirtual {
	r := a.GP64()
	a.MOVQ(from, r)
	return r
}

// widest returns a new vector of the largest size that the kernel may use.
func (a asm) widest() reg.VecVirtual {
	if a.wide {
		return a.ZMM()
	}
	return a.YMM()
}

// lanes returns how many floats the widest vector holds.
func (a asm) lanes() int { return int(a.widest().Size()) / 4 }

func (a asm) wideZero() reg.VecVirtual {
	v := a.widest()
	a.VXORPS(v, v, v)
	return v
}

// splat returns a new vector with bits in each lane.
func (a asm) splat(bits uint32) reg.VecVirtual {
	v := a.YMM()
	a.VBROADCASTSS(a.word(bits), v)
	return v
}

func (a asm) zero() reg.VecVirtual {
	v := a.YMM()
	a.VXORPS(v, v, v)
	return v
}

func (a asm) vectors(n int) []reg.VecVirtual {
	vs := make([]reg.VecVirtual, n)
	for i := range vs {
		vs[i] = a.YMM()
	}
	return vs
}

// bounds returns pointers to the start and the end of a slice field whose elements have this size.
func (a asm) bounds(slice operand.Mem, size uintptr) (next, end reg.GPVirtual) {
	next, end = a.copyOf(slice), a.GP64()
	a.IMUL3Q(imm(int(size)), slice.Offset(8), end)
	a.ADDQ(next, end)
	return next, end
}

// branch emits body(i) for each i in [lo, hi], and a binary search for the one that key selects.
// Go's assembler has no jump tables. A body must end in a jump.
func (a asm) branch(name string, key reg.GPVirtual, lo, hi int, body func(int)) {
	if lo == hi {
		body(lo)
		return
	}
	mid := (lo + hi + 1) / 2
	upper := label(fmt.Sprintf("%s_from_%d", name, mid))
	a.CMPL(key.As32(), operand.U8(mid))
	a.JAE(upper)
	a.branch(name, key, lo, mid-1, body)
	a.place(upper)
	a.branch(name, key, mid, hi, body)
}

func (a asm) cpuFeatures() {
	a.begin("cpuid", "func(leaf uint32) (b, c uint32)")
	a.Load(a.Param("leaf"), reg.EAX)
	a.XORL(reg.ECX, reg.ECX)
	a.CPUID()
	a.Store(reg.EBX, a.Return("b"))
	a.Store(reg.ECX, a.Return("c"))
	a.RET()

	a.begin("xcr0", "func() uint32")
	a.XORL(reg.ECX, reg.ECX)
	a.XGETBV()
	a.Store(reg.EAX, a.ReturnIndex(0))
	a.RET()
}
