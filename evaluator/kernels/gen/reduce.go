package main

import (
	"github.com/mmcloughlin/avo/operand"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
)

func (a asm) argMaxKernels() {
	a.begin("argMaxAsm", "func(row []float32) int")
	a.argMax(a.VMAXPS, func(ops ...operand.Op) { a.VCMPPS(equal, ops[0], ops[1], ops[2]) })
	a.begin("argMaxInt32sAsm", "func(row []int32) int")
	a.argMax(a.VPMAXSD, a.VPCMPEQD)
}

// argMax finds a row's largest element with no branch on the data, which Go cannot express.
// It finds the largest value, and then goes back through the row for its first place.
func (a asm) argMax(larger, same func(...operand.Op)) {
	row, count := a.Load(a.Param("row").Base(), a.GP64()), a.Load(a.Param("row").Len(), a.GP64())
	first, largest, x, last := a.YMM(), a.YMM(), a.YMM(), a.GP64()
	a.LEAQ(mem(count, -1), last)
	a.ANDQ(imm(-kernels.Lanes), last)
	a.VBROADCASTSS(mem(row, 0), first)
	a.VBLENDVPS(a.tailMask(count), indexed(row, last, 4), first, x)
	larger(first, x, largest) // a NaN loses, unless it is the first element
	i := a.copyOf(last)
	a.JMP(label("next"))
	a.place("vector")
	a.VMOVUPS(indexed(row, i, 4), x)
	larger(largest, x, largest)
	a.place("next")
	a.SUBQ(imm(kernels.Lanes), i)
	a.JGE(label("vector"))
	a.across(largest, larger)

	best, lanes, lane := a.GP64(), a.GP64(), a.GP64()
	a.XORL(best.As32(), best.As32())
	a.place("find")
	same(indexed(row, last, 4), largest, x)
	a.VMOVMSKPS(x, lanes.As32())
	a.TZCNTL(lanes.As32(), lane.As32())
	a.LEAQ(indexed(last, lane, 1), lane)
	a.CMOVQCC(lane, best) // TZCNT carries if no lane was equal
	a.SUBQ(imm(kernels.Lanes), last)
	a.JGE(label("find"))
	a.Store(best, a.ReturnIndex(0))
	a.VZEROUPPER()
	a.RET()
}
