package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
)

// This file has the loops over integer features, which Go would take one element at a time.
// Each needs at least Lanes elements, and takes them Lanes at a time. The last turn overlaps
// the one before, so that a loop has no tail and touches nothing past its end.

// eachVector emits a loop over the slice parameter "src". body gets its start, and the index of the first element to take.
func (a asm) eachVector(body func(src, i reg.Register)) {
	src, last := a.Load(a.Param("src").Base(), a.GP64()), a.Load(a.Param("src").Len(), a.GP64())
	a.SUBQ(imm(kernels.Lanes), last)
	i := a.GP64()
	a.XORL(i.As32(), i.As32())
	a.place("vector")
	body(src, i)
	a.ADDQ(imm(kernels.Lanes), i)
	a.CMPQ(i, last)
	a.JLT(label("vector"))
	body(src, last)
}

// int64s loads Lanes of them, in two vectors.
func (a asm) int64s(src, i reg.Register) []reg.VecVirtual {
	halves := a.vectors(2)
	for half, v := range halves {
		a.VMOVDQU(indexed(src, i, 8).Offset(half*vectorSize), v)
	}
	return halves
}

// narrow returns the low 32 bits of each int64 in two vectors.
func (a asm) narrow(halves []reg.VecVirtual) reg.VecVirtual {
	v := a.YMM()
	a.VSHUFPS(evenLanes, halves[1], halves[0], v)
	a.VPERMPD(swapMiddle, v, v)
	return v
}

// returnZero returns whether the zero flag is set.
func (a asm) returnZero() {
	isZero := a.GP8()
	a.SETEQ(isZero)
	a.Store(isZero, a.ReturnIndex(0))
	a.VZEROUPPER()
	a.RET()
}

func (a asm) integerKernels() {
	a.begin("int32sToFloatsAsm", "func(dst *float32, src []int32)")
	dst := a.param("dst")
	a.eachVector(func(src, i reg.Register) {
		v := a.YMM()
		a.VCVTDQ2PS(indexed(src, i, 4), v)
		a.VMOVUPS(v, indexed(dst, i, 4))
	})
	a.VZEROUPPER()
	a.RET()

	a.begin("int64sToInt32sAsm", "func(dst *int32, src []int64)")
	dst = a.param("dst")
	a.eachVector(func(src, i reg.Register) { a.VMOVUPS(a.narrow(a.int64s(src, i)), indexed(dst, i, 4)) })
	a.VZEROUPPER()
	a.RET()

	a.smallToFloatsKernel()
	a.withinKernel()
	a.zerosKernel()
}

// smallToFloatsKernel converts by way of int32, since AVX2 cannot convert int64s, and reports whether they all fitted.
func (a asm) smallToFloatsKernel() {
	a.begin("smallToFloatsAsm", "func(dst *float32, src []int64) bool")
	dst, bias, seen := a.param("dst"), a.YMM(), a.zero()
	a.VPMOVZXDQ(a.splat(-math.MinInt32).AsX(), bias)
	a.eachVector(func(src, i reg.Register) {
		halves := a.int64s(src, i)
		v := a.narrow(halves)
		a.VCVTDQ2PS(v, v)
		a.VMOVUPS(v, indexed(dst, i, 4))
		for _, half := range halves {
			a.VPADDQ(bias, half, half) // which leaves an int32 with no bit in the upper half
			a.VPOR(half, seen, seen)
		}
	})
	a.VPSRLQ(operand.U8(32), seen, seen)
	a.VPTEST(seen, seen)
	a.returnZero()
}

// withinKernel reports whether each element is in [0, last]: then neither it nor last less it is negative.
func (a asm) withinKernel() {
	a.begin("withinAsm", "func(src []int64, last int64) bool")
	last, signs := a.YMM(), a.zero()
	low := a.XMM()
	a.VMOVQ(a.param("last"), low)
	a.VPBROADCASTQ(low, last)
	a.eachVector(func(src, i reg.Register) {
		for _, half := range a.int64s(src, i) {
			a.VPOR(half, signs, signs)
			a.VPSUBQ(half, last, half)
			a.VPOR(half, signs, signs)
		}
	})
	a.VTESTPD(signs, signs)
	a.returnZero()
}

// zerosKernel returns a bit for each of at most 64 elements that is zero.
func (a asm) zerosKernel() {
	a.begin("zerosAsm", "func(src []int64) uint64")
	set, zero := a.GP64(), a.zero()
	a.XORL(set.As32(), set.As32())
	a.eachVector(func(src, i reg.Register) {
		halves, lanes := a.int64s(src, i), a.GP64()
		for _, half := range halves {
			a.VPCMPEQQ(zero, half, half)
		}
		a.VMOVMSKPS(a.narrow(halves), lanes.As32())
		a.SHLXQ(i, lanes, lanes)
		a.ORQ(lanes, set)
	})
	a.Store(set, a.ReturnIndex(0))
	a.VZEROUPPER()
	a.RET()
}
