package main

import (
	"fmt"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
)

// A tile is as many of a layer's outputs as one pass over its weights computes, with their sums in registers.
// Each width of tile has code of its own.
type tile struct {
	layer
	sums    [][]reg.VecVirtual // of each row
	weights reg.GPVirtual      // the tile's part of the first row
	stride  reg.GPVirtual      // between the rows of weights, in bytes
}

// maxTile returns the most vectors that a tile has for each row.
func (k layer) maxTile() int {
	switch {
	case k.wide:
		return 8
	case len(k.rows) == 1:
		return 10
	}
	return kernels.MaxPairedOutputs / kernels.Lanes
}

// tiles computes a layer's outputs in the widest tiles that they fill, and jumps to the next layer.
func (k layer) tiles() {
	a := k.asm
	lanes := int(a.widest().Size()) / 4
	a.XORL(k.done.As32(), k.done.As32())
	a.place("tile")
	t := tile{layer: k, weights: a.copyOf(field(k.l, "Layer_Weights")), stride: k.rowSize()}
	a.LEAQ(indexed(t.weights, k.done, 4), t.weights)
	vectors := a.int32(field(k.l, "Layer_Out"))
	a.ADDQ(imm(lanes-1), vectors)
	a.SUBQ(k.done, vectors)
	a.SHRQ(operand.U8(bits.TrailingZeros(uint(lanes))), vectors)

	a.branch("tile", vectors, 1, k.maxTile(), func(width int) {
		t.start(len(k.rows), width, t.weights)
		t.compute()
		if width == k.maxTile() {
			a.ADDQ(imm(width*lanes), k.done)
			a.CMPL(k.done.As32(), field(k.l, "Layer_Out"))
			a.JLT(label("tile"))
		}
		a.JMP(label("next_layer"))
	})
}

func (t tile) to(suffix string) label { return label(fmt.Sprintf("tile%d_%s", len(t.sums[0]), suffix)) }

// nth addresses vector i of those that start at first.
func (t tile) nth(first operand.Mem, i int) operand.Mem {
	return first.Offset(i * int(t.sums[0][0].Size()))
}

// start gives each of some rows sums that are width vectors of the bias.
func (t *tile) start(rows, width int, bias reg.Register) {
	t.sums = make([][]reg.VecVirtual, rows)
	for row := range t.sums {
		for i := range width {
			t.sums[row] = append(t.sums[row], t.widest())
			t.VMOVUPS(t.nth(mem(bias, 0), i), t.sums[row][i])
		}
	}
}

// store clamps the sums, and writes each row's to its place.
func (t tile) store(to ...operand.Mem) {
	t.clamp(slices.Concat(t.sums...)...)
	for row, sums := range t.sums {
		for i, sum := range sums {
			t.VMOVUPS(sum, t.nth(to[row], i))
		}
	}
}

func (t tile) compute() {
	a := t.asm
	a.CMPQ(field(t.l, "Layer_Lookups").Offset(8), operand.U8(0))
	a.JEQ(t.to("inputs"))
	t.addLookups()

	a.place(t.to("inputs"))
	a.ADDQ(t.stride, t.weights)
	var x []reg.GPVirtual
	for row := range t.sums {
		x = append(x, t.locate(t.l, "Layer_Src", row))
	}
	left := a.int32(field(t.l, "Layer_In"))
	t.addGroups(x, left)

	a.place(t.to("clamp"))
	var y []operand.Mem
	for row := range t.sums {
		y = append(y, indexed(t.locate(t.l, "Layer_Dst", row), t.done, 4))
	}
	t.store(y...)
}

// addLookups adds the rows of weights that the layer's Lookups choose, but for those that are usual.
func (t tile) addLookups() {
	const size = int(unsafe.Sizeof(kernels.Lookup{}))
	a := t.asm
	k, index := a.copyOf(field(t.l, "Layer_Lookups")), a.copyOf(field(t.l, "Layer_Index"))
	var features []reg.GPVirtual
	for _, row := range t.rows {
		first := a.copyOf(row)
		a.SHLQ(operand.U8(3), first)
		a.ADDQ(t.memory, first)
		features = append(features, first)
	}
	var unusual reg.GPVirtual
	if len(t.rows) == 1 {
		unusual = t.findUnusual()
	}
	end := a.int32(field(t.l, "Layer_Always"))
	a.IMUL3Q(imm(size), end, end)
	a.ADDQ(k, end)
	a.CMPQ(k, end)
	a.JEQ(t.to("looked_up"))
	a.place(t.to("lookup"))
	t.addLookup(k, index, features)
	a.ADDQ(imm(size), k)
	a.CMPQ(k, end)
	a.JNE(t.to("lookup"))
	a.place(t.to("looked_up"))
	if len(t.rows) > 1 {
		return
	}

	a.TESTQ(unusual, unusual)
	a.JEQ(t.to("inputs"))
	a.place(t.to("unusual"))
	a.TZCNTQ(unusual, k)
	a.IMUL3Q(imm(size), k, k)
	a.ADDQ(end, k)
	t.addLookup(k, index, features)
	a.BLSRQ(unusual, unusual)
	a.JNE(t.to("unusual"))
}

// addLookup adds to each row's sums the weights that the Lookup k chooses for it.
func (t tile) addLookup(k, index reg.Register, features []reg.GPVirtual) {
	a := t.asm
	for row, sums := range t.sums {
		v := a.int32(field(k, "Lookup_Src+Buffer_Offset"))
		a.MOVQ(indexed(features[row], v, 1), v)
		a.CMPQ(v, field(k, "Lookup_Lo"))
		a.CMOVQLT(field(k, "Lookup_Lo"), v)
		a.CMPQ(v, field(k, "Lookup_Hi"))
		a.CMOVQGT(field(k, "Lookup_Hi"), v)
		a.ADDL(field(k, "Lookup_Base"), v.As32())
		a.MOVWLZX(indexed(index, v, 2), v.As32())
		a.IMULQ(t.stride, v)
		for i, sum := range sums {
			a.VADDPS(t.nth(indexed(t.weights, v, 1), i), sum, sum)
		}
	}
}

// findUnusual returns a bit for each Lookup past the first Always whose feature does not have its usual value.
func (t tile) findUnusual() reg.GPVirtual {
	const runSize = 8 * kernels.UsualRun
	a, unusual := t.asm, t.GP64()
	a.XORL(unusual.As32(), unusual.As32())
	starts, end := a.bounds(field(t.l, "Layer_Usual+Usual_Starts"), 4)
	a.CMPQ(starts, end)
	a.JEQ(t.to("compared"))
	words, base, set := a.copyOf(field(t.l, "Layer_Usual+Usual_Words")), a.copyOf(t.memory), a.zero()
	a.place(t.to("compare"))
	start := a.int32(mem(starts, 0))
	for at := 0; at < runSize; at += vectorSize {
		v := a.YMM()
		a.VMOVDQU(indexed(base, start, 1).Offset(at), v)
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

// addScaled adds a row of weights, times one input of each row in hand.
func (t tile) addScaled(weights operand.Mem, inputs ...operand.Mem) {
	var scales []reg.VecVirtual
	for _, input := range inputs {
		scale := t.widest()
		t.VBROADCASTSS(input, scale)
		scales = append(scales, scale)
	}
	for i := range t.sums[0] {
		var weight operand.Op = t.nth(weights, i)
		if len(scales) > 1 {
			loaded := t.widest()
			t.VMOVUPS(weight, loaded)
			weight = loaded
		}
		for row, scale := range scales {
			product := t.widest()
			t.VMULPS(weight, scale, product)
			t.VADDPS(product, t.sums[row][i], t.sums[row][i])
		}
	}
}

// addUnlessZero adds a group of one row's inputs, with a branch around each.
func (t tile) addUnlessZero(x reg.Register) {
	for i := range kernels.SkipGroup {
		input, skip := mem(x, 4*i), t.to(fmt.Sprint("zero", i))
		t.CMPL(input, operand.U8(0))
		t.JEQ(skip)
		t.addScaled(mem(t.weights, 0), input)
		t.place(skip)
		t.ADDQ(t.stride, t.weights)
	}
}

// addGroups adds the inputs a group at a time, and then the few that are left.
// Whether a group is all zeros is a branch, so the products need not wait for the answer.
func (t tile) addGroups(x []reg.GPVirtual, left reg.Register) {
	a := t.asm
	add := func(count int) {
		for i := range count {
			var inputs []operand.Mem
			for _, x := range x {
				inputs = append(inputs, mem(x, 4*i))
			}
			t.addScaled(mem(t.weights, 0), inputs...)
			a.ADDQ(t.stride, t.weights)
		}
	}
	advance := func(count int) {
		for _, x := range x {
			a.ADDQ(imm(4*count), x)
		}
	}
	form := a.GP64()
	a.MOVBLZX(field(t.l, "Layer_Form"), form.As32())
	a.SUBQ(imm(kernels.SkipGroup), left)
	a.JLT(t.to("rest"))
	if len(x) > 1 {
		a.JMP(t.to("group"))
	} else {
		a.CMPL(form.As32(), operand.U8(kernels.SkipForeseen))
		a.JNE(t.to("group"))
		a.place(t.to("foreseen"))
		t.addUnlessZero(x[0])
		advance(kernels.SkipGroup)
		a.SUBQ(imm(kernels.SkipGroup), left)
		a.JGE(t.to("foreseen"))
		a.JMP(t.to("rest"))
	}

	a.place(t.to("skip"))
	a.LEAQ(indexed(t.weights, t.stride, kernels.SkipGroup), t.weights)
	advance(kernels.SkipGroup)
	a.SUBQ(imm(kernels.SkipGroup), left)
	a.JLT(t.to("rest"))

	a.place(t.to("group"))
	a.TESTL(form.As32(), form.As32())
	a.JEQ(t.to("add"))
	var words []operand.Mem
	for _, x := range x {
		words = slices.Concat(words, []operand.Mem{mem(x, 0), mem(x, 8)})
	}
	any := a.copyOf(words[0])
	for _, word := range words[1:] {
		a.ORQ(word, any)
	}
	a.JEQ(t.to("skip"))
	a.place(t.to("add"))
	add(kernels.SkipGroup)
	advance(kernels.SkipGroup)
	a.SUBQ(imm(kernels.SkipGroup), left)
	a.JGE(t.to("group"))

	a.place(t.to("rest"))
	a.ADDQ(imm(kernels.SkipGroup), left)
	a.JEQ(t.to("clamp"))
	a.place(t.to("single"))
	add(1)
	advance(1)
	a.DECQ(left)
	a.JNE(t.to("single"))
}
