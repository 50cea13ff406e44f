package main

import (
	"unsafe"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
)

// addLookups adds the rows of weights that the layer's Lookups choose, but for those that are usual.
// In a Network of one row, unusual has a bit for each of the others past the first Always.
func (t tile) addLookups(name string, sloped bool, unusual reg.Register) {
	const size = int(unsafe.Sizeof(kernels.Lookup{}))
	a := t.asm
	k, index := a.copyOf(field(t.l, "Layer_Lookups")), a.copyOf(field(t.l, "Layer_Index"))
	var features []reg.Register
	for _, row := range t.rows {
		first := a.copyOf(row)
		a.SHLQ(operand.U8(3), first)
		a.ADDQ(t.memory, first)
		features = append(features, first)
	}
	if t.rows == nil {
		features = append(features, t.memory.(reg.Register))
	}
	end := a.int32(field(t.l, "Layer_Always"))
	a.IMUL3Q(imm(size), end, end)
	a.ADDQ(k, end)
	a.CMPQ(k, end)
	a.JEQ(t.to(name + "_looked_up"))
	a.place(t.to(name + "_lookup"))
	t.addLookup(name+"_lookup", sloped, k, index, features)
	a.ADDQ(imm(size), k)
	a.CMPQ(k, end)
	a.JNE(t.to(name + "_lookup"))
	a.place(t.to(name + "_looked_up"))
	if t.rows != nil {
		return
	}

	a.TESTQ(unusual, unusual)
	a.JEQ(t.to("inputs"))
	a.place(t.to(name + "_unusual"))
	a.TZCNTQ(unusual, k)
	a.IMUL3Q(imm(size), k, k)
	a.ADDQ(end, k)
	t.addLookup(name+"_unusual", sloped, k, index, features)
	a.BLSRQ(unusual, unusual)
	a.JNE(t.to(name + "_unusual"))
}

// addLookup adds to each row's sums the weights that the Lookup k chooses for it.
func (t tile) addLookup(name string, sloped bool, k, index reg.Register, features []reg.Register) {
	a := t.asm
	for row, sums := range t.sums {
		v, bound := a.int32(field(k, "Lookup_Src+Buffer_Offset")), a.GP64()
		a.MOVQ(indexed(features[row], v, 1), v)
		if sloped {
			t.addSlope(t.to(name+"_level"), k, v)
		}
		a.MOVQ(field(k, "Lookup_Lo"), bound)
		a.CMPQ(v, bound)
		a.CMOVQLT(bound, v)
		a.MOVQ(field(k, "Lookup_Hi"), bound)
		a.CMPQ(v, bound)
		a.CMOVQGT(bound, v)
		a.ADDL(field(k, "Lookup_Base"), v.As32())
		a.MOVWLZX(indexed(index, v, 2), v.As32())
		weights := t.row(v)
		for i, sum := range sums {
			a.VADDPS(t.nth(weights, i), sum, sum)
		}
	}
}

// addSlope adds the Lookup's Slope, if it has one, times the feature.
func (t tile) addSlope(done label, k, feature reg.Register) {
	a := t.asm
	a.CMPL(field(k, "Lookup_Slope"), operand.U8(0))
	a.JEQ(done)
	x := a.XMM()
	a.VCVTSI2SSQ(feature, a.zero().AsX(), x)
	a.VSUBSS(field(k, "Lookup_Shift"), x, x)
	t.addScaled(t.chains[len(t.chains)-1:], t.row(a.int32(field(k, "Lookup_Slope"))), x)
	a.place(done)
}

// findUnusual returns a bit for each Lookup past the first Always whose feature does not have its usual value.
func (t tile) findUnusual() reg.GPVirtual {
	const runSize = 8 * kernels.UsualRun
	a, unusual := t.asm, t.GP64()
	a.XORL(unusual.As32(), unusual.As32())
	starts, end := a.bounds(field(t.l, "Layer_Usual+Usual_Starts"), 4)
	a.CMPQ(starts, end)
	a.JEQ(t.to("compared"))
	words, set := a.copyOf(field(t.l, "Layer_Usual+Usual_Words")), a.zero()
	a.place(t.to("compare"))
	start := a.int32(mem(starts, 0))
	for at := 0; at < runSize; at += vectorSize {
		v := a.YMM()
		a.VMOVDQU(indexed(t.memory.(reg.Register), start, 1).Offset(at), v)
		a.VPCMPEQQ(mem(words, at), v, v)
		a.VPANDN(mem(words, runSize+at), v, v)
		a.VPOR(v, set, set)
	}
	a.ADDQ(imm(2*runSize), words)
	a.ADDQ(imm(4), starts)
	a.CMPQ(starts, end)
	a.JNE(t.to("compare"))

	half := a.XMM()
	a.VEXTRACTI128(operand.U8(1), set, half)
	a.VPOR(half, set.AsX(), set.AsX())
	a.VPUNPCKHQDQ(set.AsX(), set.AsX(), half)
	a.VPOR(half, set.AsX(), half)
	a.VMOVQ(half, unusual)
	a.place(t.to("compared"))
	return unusual
}
