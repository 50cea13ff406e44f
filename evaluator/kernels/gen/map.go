package main

import (
	"fmt"
	"math"
	"math/bits"
	"unsafe"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
)

// mapKernel runs a Map's code over whole blocks, and then over as many vectors as are left.
func (a asm) mapKernel() {
	a.begin("mapAsm", "func(s, memory *byte)")
	s, memory := a.param("s"), a.param("memory")
	block, left := a.copyOf(memory), a.int32(field(s, "Map_Len"))
	code, end := a.bounds(field(s, "Map_Code"), unsafe.Sizeof(kernels.Instr{}))
	const widest = kernels.MapBlock / kernels.Lanes
	tested := a.AllocLocal(widest * vectorSize)

	a.place("block")
	vectors := a.GP64()
	a.LEAQ(mem(left, kernels.Lanes-1), vectors)
	a.SHRQ(operand.U8(bits.TrailingZeros(kernels.Lanes)), vectors)
	a.branch("width", vectors, 1, widest, func(width int) {
		m := mapper{asm: a, acc: a.vectors(width), arg: a.vectors(width), in: a.copyOf(code), left: left, tested: tested}
		m.run(memory, block, end)
		if width == widest {
			a.ADDQ(imm(width*vectorSize), block)
			a.SUBQ(imm(width*kernels.Lanes), left)
			a.JGT(label("block"))
		}
		a.VZEROUPPER()
		a.RET()
	})
}

// A mapper holds the registers of one block.
type mapper struct {
	asm
	acc, arg []reg.VecVirtual
	in       reg.Register // the instruction
	left     reg.Register // the elements from this block on
	tested   operand.Mem  // where the last Test saw zero
}

// run runs the code up to end, on the vectors that lie block-memory into each buffer.
func (m mapper) run(memory, block, end reg.Register) {
	a, acc, arg, in := m.asm, m.acc, m.arg, m.in
	name := fmt.Sprint("wide", len(acc))
	to := func(suffix string) label { return label(name + "_" + suffix) }
	for _, v := range acc {
		a.VXORPS(v, v, v)
	}

	a.place(to("fetch"))
	op, offset := a.GP64(), a.int32(field(in, "Instr_Arg+Buffer_Offset"))
	element := func(i int) operand.Mem { return indexed(block, offset, 1).Offset(i * vectorSize) }
	a.MOVBLZX(field(in, "Instr_Op"), op.As32())
	a.CMPL(field(in, "Instr_Arg+Buffer_Len"), operand.U8(1))
	a.JA(to("each"))
	scalar, stored := a.GP64(), a.GP64()
	a.LEAQ(field(in, "Instr_Value"), scalar)
	a.LEAQ(indexed(memory, offset, 1), stored)
	a.CMOVQEQ(stored, scalar)
	a.VBROADCASTSS(mem(scalar, 0), arg[0])
	for _, v := range arg[1:] {
		a.VMOVAPS(arg[0], v)
	}
	a.place(to("fetched"))
	a.CMPB(field(in, "Instr_Reverse"), operand.U8(0))
	a.JNE(to("reverse"))
	a.place(to("execute"))
	a.branch(name, op, int(kernels.Load), int(kernels.Erf), func(op int) {
		a.Comment(kernels.Op(op).String())
		if op := kernels.Op(op); op == kernels.Total || op == kernels.Largest {
			m.reduce(op)
		} else {
			emit := a.mapOp(op, in)
			for i := range acc {
				emit(acc[i], arg[i], m.tested.Offset(i*vectorSize), element(i))
			}
		}
		a.ADDQ(imm(int(unsafe.Sizeof(kernels.Instr{}))), in)
		a.CMPQ(in, end)
		a.JNE(to("fetch"))
		a.JMP(to("end"))
	})

	a.place(to("each"))
	for i, v := range arg {
		a.VMOVUPS(element(i), v)
	}
	a.JMP(to("fetched"))

	a.place(to("reverse"))
	for i := range acc {
		old := a.YMM()
		a.VMOVAPS(acc[i], old)
		a.VMOVAPS(arg[i], acc[i])
		a.VMOVAPS(old, arg[i])
	}
	a.JMP(to("execute"))
	a.place(to("end"))
}

// reduce gives every lane the Total or the Largest of the block's elements.
func (m mapper) reduce(op kernels.Op) {
	a, last := m.asm, m.acc[len(m.acc)-1]
	result := a.zero()
	if op == kernels.Largest {
		a.VBROADCASTSS(m.acc[0].AsX(), result)
	}
	a.VBLENDVPS(a.tailMask(m.left), last, result, last)
	combine := a.VADDPS
	if op == kernels.Largest {
		combine = a.VMAXPS // of a NaN and a number it keeps the result so far
	}
	for _, v := range m.acc {
		combine(result, v, result)
	}
	a.across(result, combine)
	if op == kernels.Largest {
		a.VADDPS(a.zero(), result, result)
	}
	for _, v := range m.acc {
		a.VMOVAPS(result, v)
	}
}

// mapOp emits what op needs once, and returns what emits it for one vector.
func (a asm) mapOp(op kernels.Op, in reg.Register) func(acc, arg reg.VecVirtual, tested, element operand.Mem) {
	var k reg.VecVirtual
	switch op {
	case kernels.Horner:
		k = a.YMM()
		a.VBROADCASTSS(field(in, "Instr_Value"), k)
	case kernels.Less, kernels.Equal:
		k = a.splat(math.Float32bits(1))
	case kernels.Test:
		k = a.zero()
	case kernels.Abs:
		k = a.splat(math.MaxInt32)
	}
	return func(acc, arg reg.VecVirtual, tested, element operand.Mem) {
		switch op {
		case kernels.Load:
			a.VMOVAPS(arg, acc)
		case kernels.Add:
			a.VADDPS(arg, acc, acc)
		case kernels.Mul:
			a.VMULPS(arg, acc, acc)
		case kernels.Horner:
			a.VMULPS(arg, acc, acc)
			a.VADDPS(k, acc, acc)
		case kernels.Sub:
			a.VSUBPS(arg, acc, acc)
		case kernels.Div:
			a.VDIVPS(arg, acc, acc)
		case kernels.Min:
			a.VMINPS(acc, arg, acc) // the first operand wins a tie or a NaN
		case kernels.Max:
			a.VMAXPS(acc, arg, acc)
		case kernels.Less:
			a.VCMPPS(less, arg, acc, acc)
			a.VANDPS(k, acc, acc)
		case kernels.Equal:
			a.VCMPPS(equal, arg, acc, acc)
			a.VANDPS(k, acc, acc)
		case kernels.Test:
			a.VCMPPS(equal, k, arg, arg)
			a.VMOVUPS(arg, tested)
		case kernels.Else:
			isZero := a.YMM()
			a.VMOVUPS(tested, isZero)
			a.VBLENDVPS(isZero, arg, acc, acc)
		case kernels.Store:
			a.VMOVUPS(acc, element)
		case kernels.Abs:
			a.VANDPS(k, acc, acc)
		case kernels.Sqrt:
			a.VSQRTPS(acc, acc)
		case kernels.Floor:
			a.VROUNDPS(roundDown, acc, acc)
		case kernels.Round:
			a.VROUNDPS(roundEven, acc, acc)
		default:
			a.function(op.String(), acc)
		}
	}
}
