package main

import (
	"math"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
)

// A layer holds the registers that describe the Layer being applied.
type layer struct {
	network
	l    reg.GPVirtual
	done reg.GPVirtual // how many outputs earlier tiles have computed
}

// rowSize returns the bytes in a row of the layer's weights.
func (k layer) rowSize() reg.GPVirtual {
	size := k.int32(field(k.l, "Layer_Out"))
	k.ADDQ(imm(kernels.LineLanes-1), size)
	k.ANDQ(imm(-kernels.LineLanes), size)
	k.SHLQ(operand.U8(2), size)
	return size
}

// clamp limits vectors to the layer's range. NaN survives.
func (k layer) clamp(vectors ...reg.VecVirtual) {
	lo, hi := k.YMM(), k.YMM()
	if vectors[0].Size() > lo.Size() {
		lo, hi = k.ZMM(), k.ZMM()
	}
	k.VBROADCASTSS(field(k.l, "Layer_Lo"), lo)
	k.VBROADCASTSS(field(k.l, "Layer_Hi"), hi)
	for _, v := range vectors {
		k.VMAXPS(v, lo, v)
		k.VMINPS(v, hi, v)
	}
}

// tailMaskTable returns a table in which the vector at element i keeps all but the last i lanes.
func (a asm) tailMaskTable() operand.Mem {
	table := a.StaticGlobal("tailMasks")
	a.DataAttributes(attr.RODATA | attr.NOPTR)
	for i := range kernels.Lanes {
		a.AppendDatum(operand.U64(math.MaxUint64 * uint64(1-2*i/kernels.Lanes)))
	}
	return table
}

// tailMask returns a vector that keeps the lanes of the last of the vectors that hold count floats.
func (a asm) tailMask(count reg.Register) reg.VecVirtual {
	spare, masks, mask := a.copyOf(count), a.GP64(), a.YMM()
	a.NEGQ(spare)
	a.ANDQ(imm(kernels.Lanes-1), spare)
	a.LEAQ(a.tailMasks, masks)
	a.VMOVUPS(indexed(masks, spare, 4), mask)
	return mask
}

// across combines the lanes of v by halves, and leaves the result in every lane.
func (a asm) across(v reg.VecVirtual, combine func(...operand.Op)) {
	other := a.YMM()
	a.VPERM2F128(swapHalves, v, v, other)
	combine(other, v, v)
	a.VPERMILPS(swapPairs, v, other)
	combine(other, v, v)
	a.VPERMILPS(swapNeighbours, v, other)
	combine(other, v, v)
}

// dot applies a layer of the form Dot, and jumps to the next layer.
func (k layer) dot() {
	a := k.asm
	weights, lastAt, output := a.copyOf(field(k.l, "Layer_Weights")), a.int32(field(k.l, "Layer_In")), a.GP64()
	tail := a.tailMask(lastAt)
	a.DECQ(lastAt)
	a.ANDQ(imm(-kernels.Lanes), lastAt)
	x, lasts := k.locate(k.l, "Layer_Src"), a.vectors(k.count())
	for row, last := range lasts {
		a.VANDPS(indexed(x[row], lastAt, 4), tail, last) // the lanes past the inputs may hold NaN
	}
	a.XORL(output.As32(), output.As32())

	a.place(k.to("dot"))
	sums, w, product, i := a.vectors(k.count()), a.YMM(), a.YMM(), a.GP64()
	add := func(inputs func(row int) operand.Op) {
		a.VMOVUPS(indexed(weights, i, 4).Offset(vectorSize), w)
		for row, sum := range sums {
			a.VMULPS(inputs(row), w, product)
			a.VADDPS(product, sum, sum)
		}
	}
	for _, sum := range sums {
		a.VMOVUPS(mem(weights, 0), sum)
	}
	a.XORL(i.As32(), i.As32())
	a.TESTQ(lastAt, lastAt)
	a.JEQ(k.to("dot_last"))
	a.place(k.to("dot_vector"))
	add(func(row int) operand.Op { return indexed(x[row], i, 4) })
	a.ADDQ(imm(kernels.Lanes), i)
	a.CMPQ(i, lastAt)
	a.JNE(k.to("dot_vector"))
	a.place(k.to("dot_last"))
	add(func(row int) operand.Op { return lasts[row] })
	a.LEAQ(indexed(weights, i, 4).Offset(2*vectorSize), weights)

	for _, sum := range sums {
		a.across(sum, a.VADDPS)
	}
	k.clamp(sums...)
	for row, y := range k.locate(k.l, "Layer_Dst") {
		a.VMOVSS(sums[row].AsX(), indexed(y, output, 4))
	}
	a.ADDQ(imm(1), output)
	a.CMPL(output.As32(), field(k.l, "Layer_Out"))
	a.JNE(k.to("dot"))
	a.JMP(k.to("next_layer"))
}
