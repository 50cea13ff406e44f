package main

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
)

// A tile is as many of a layer's outputs as one pass over its weights computes, with their sums in registers.
// Each width of tile has code of its own.
type tile struct {
	layer
	name    string
	sums    [][]reg.VecVirtual // of each row
	chains  [][]reg.VecVirtual // of a Bounded layer: sums[0], and the other partial sums
	fused   bool
	weights reg.GPVirtual // the tile's part of a row
	stride  reg.GPVirtual // between the rows of weights, in bytes,
	size    int           // unless that is this constant
}

// maxTile returns the most vectors that a tile has for each row.
func (k layer) maxTile() int {
	if k.wide {
		return min(8, 24/k.count())
	}
	return 2 * kernels.MaxPairedOutputs / kernels.Lanes / k.count()
}

// vectorsFrom returns how many vectors the layer's outputs fill, but for those that are done.
func (k layer) vectorsFrom(done reg.Register) reg.GPVirtual {
	vectors := k.int32(field(k.l, "Layer_Out"))
	k.ADDQ(imm(k.lanes()-1), vectors)
	if done != nil {
		k.SUBQ(done, vectors)
	}
	k.SHRQ(operand.U8(bits.TrailingZeros(uint(k.lanes()))), vectors)
	return vectors
}

// tiles computes a layer's outputs in the widest tiles that they fill, and jumps to the next layer.
func (k layer) tiles() {
	a := k.asm
	a.XORL(k.done.As32(), k.done.As32())
	a.place(k.to("tile"))
	t := tile{layer: k, fused: k.rows != nil, weights: a.copyOf(field(k.l, "Layer_Weights")), stride: k.rowSize()}
	a.LEAQ(indexed(t.weights, k.done, 4), t.weights)

	a.branch(string(k.to("tile")), k.vectorsFrom(k.done), 1, k.maxTile(), func(width int) {
		t.start("tile", width, t.weights)
		t.addTerms()
		var y []operand.Mem
		for _, row := range k.locate(k.l, "Layer_Dst") {
			y = append(y, indexed(row, k.done, 4))
		}
		t.store(y...)
		if width == k.maxTile() {
			a.ADDQ(imm(width*a.lanes()), k.done)
			a.CMPL(k.done.As32(), field(k.l, "Layer_Out"))
			a.JLT(k.to("tile"))
		}
		a.JMP(k.to("next_layer"))
	})
}

// bounded applies a layer of the form Bounded, which is one tile, and jumps to the next layer.
func (k layer) bounded() {
	a := k.asm
	t := tile{layer: k, fused: true, weights: a.copyOf(field(k.l, "Layer_Weights"))}
	a.branch("bounded", k.vectorsFrom(nil), 1, kernels.MaxBoundedOutputs/a.lanes(), func(width int) {
		outputs := width * a.lanes()
		t.size = 4 * ((outputs + kernels.LineLanes - 1) &^ (kernels.LineLanes - 1))
		t.start("bounded", width, t.weights)
		t.chains = [][]reg.VecVirtual{t.sums[0]}
		for range kernels.Chains(outputs) - 1 {
			var chain []reg.VecVirtual
			for range width {
				chain = append(chain, a.wideZero())
			}
			t.chains = append(t.chains, chain)
		}
		t.addTerms()

		y, zero := k.locate(k.l, "Layer_Dst")[0], a.wideZero()
		for i, sum := range t.sums[0] {
			for half := len(t.chains) / 2; half > 0; half /= 2 {
				for c := range half {
					a.VADDPS(t.chains[half+c][i], t.chains[c][i], t.chains[c][i])
				}
			}
			a.VPMAXSD(zero, sum, sum) // as an integer, a negative float is negative too
			a.VMOVUPS(sum, t.nth(mem(y, 0), i))
		}
		a.JMP(k.to("next_layer"))
	})
}

func (t tile) to(suffix string) label { return t.layer.to(t.name + "_" + suffix) }

// nth addresses vector i of those that start at first.
func (t tile) nth(first operand.Mem, i int) operand.Mem { return first.Offset(i * 4 * t.lanes()) }

// start gives each row in hand sums that are width vectors of the bias.
func (t *tile) start(name string, width int, bias reg.Register) {
	t.name, t.sums = fmt.Sprint(name, width), make([][]reg.VecVirtual, t.count())
	for row := range t.sums {
		for i := range width {
			t.sums[row] = append(t.sums[row], t.widest())
			t.VMOVUPS(t.nth(mem(bias, 0), i), t.sums[row][i])
		}
	}
}

// store clamps the sums, and writes each row's to its place.
func (t tile) store(to ...operand.Mem) {
	all := slices.Concat(t.sums...)
	if t.fused { // a product that underflows can leave -0, which the zeros that were passed over would have made 0
		zero := t.wideZero()
		for _, sum := range all {
			t.VADDPS(zero, sum, sum)
		}
	}
	t.clamp(all...)
	for row, sums := range t.sums {
		for i, sum := range sums {
			t.VMOVUPS(sum, t.nth(to[row], i))
		}
	}
}

// addTerms adds the layer's lookups, and then its inputs.
func (t tile) addTerms() {
	a := t.asm
	a.CMPQ(field(t.l, "Layer_Lookups").Offset(8), operand.U8(0))
	a.JEQ(t.to("inputs"))
	var unusual reg.Register
	if t.rows == nil {
		unusual = t.findUnusual()
	}
	if t.chains != nil {
		a.CMPB(field(t.l, "Layer_Sloped"), operand.U8(0))
		a.JEQ(t.to("level"))
		t.addLookups("sloped", true, unusual)
		a.JMP(t.to("inputs"))
		a.place(t.to("level"))
	}
	t.addLookups("lookups", false, unusual)
	a.place(t.to("inputs"))
	t.passRows(1)
	t.addGroups(t.locate(t.l, "Layer_Src"), a.int32(field(t.l, "Layer_In")))
}

// passRows moves on by some rows of weights.
func (t tile) passRows(count int) {
	if t.stride == nil {
		t.ADDQ(imm(count*t.size), t.weights)
	} else {
		t.LEAQ(indexed(t.weights, t.stride, uint8(count)), t.weights)
	}
}

// row returns the address of the row of weights that has some number, and changes that.
func (t tile) row(number reg.Register) operand.Mem {
	if t.stride == nil {
		t.IMUL3Q(imm(t.size), number, number)
	} else {
		t.IMULQ(t.stride, number)
	}
	return indexed(t.weights, number, 1)
}

// addScaled adds to each of some sums a row of weights, times that sum's own input.
func (t tile) addScaled(sums [][]reg.VecVirtual, weights operand.Mem, inputs ...operand.Op) {
	var scales []reg.VecVirtual
	for _, input := range inputs {
		if v, ok := input.(reg.VecVirtual); ok && v.Size() == vectorSize {
			scales = append(scales, v)
			continue
		}
		scale := t.widest()
		t.VBROADCASTSS(input, scale)
		scales = append(scales, scale)
	}
	for i := range sums[0] {
		var weight operand.Op = t.nth(weights, i)
		if len(scales) > 1 {
			loaded := t.widest()
			t.VMOVUPS(weight, loaded)
			weight = loaded
		}
		for row, scale := range scales {
			if t.fused {
				t.VFMADD231PS(weight, scale, sums[row][i])
				continue
			}
			product := t.widest()
			t.VMULPS(weight, scale, product)
			t.VADDPS(product, sums[row][i], sums[row][i])
		}
	}
}

// addInputs adds the next count inputs of each row, the first of which is this far into its group.
func (t tile) addInputs(x []reg.GPVirtual, first, count int) {
	var group reg.VecVirtual // one row is short of loads, so its inputs share one
	if t.chains != nil && count == kernels.SkipGroup {
		group = t.YMM()
		t.VBROADCASTF128(mem(x[0], 0), group)
	}
	for i := range count {
		var inputs []operand.Op
		for _, x := range x {
			inputs = append(inputs, mem(x, 4*i))
		}
		if group != nil {
			scale := t.YMM()
			t.VPERMILPS(everyLane(i), group, scale)
			inputs[0] = scale
		}
		if t.chains != nil {
			t.addScaled(t.chains[(first+i)%len(t.chains):][:1], mem(t.weights, i*t.size), inputs...)
		} else {
			t.addScaled(t.sums, mem(t.weights, 0), inputs...)
			t.passRows(1)
		}
	}
	if t.chains != nil {
		t.passRows(count)
	}
	t.passInputs(x, count)
}

func (t tile) passInputs(x []reg.GPVirtual, count int) {
	for _, x := range x {
		t.ADDQ(imm(4*count), x)
	}
}

// addForeseen adds the whole groups of one row's inputs, with a branch around each input.
func (t tile) addForeseen(x []reg.GPVirtual, left reg.Register) {
	t.place(t.to("foreseen"))
	for i := range kernels.SkipGroup {
		input, skip := mem(x[0], 4*i), t.to(fmt.Sprint("zero", i))
		t.CMPL(input, operand.U8(0))
		t.JEQ(skip)
		t.addScaled(t.sums, mem(t.weights, 0), input)
		t.place(skip)
		t.passRows(1)
	}
	t.passInputs(x, kernels.SkipGroup)
	t.SUBQ(imm(kernels.SkipGroup), left)
	t.JGE(t.to("foreseen"))
}

// addBusy adds the inputs that a Bounded layer takes without a test.
func (t tile) addBusy(x []reg.GPVirtual, left reg.Register) {
	if t.chains == nil {
		return
	}
	busy := t.int32(field(t.l, "Layer_Busy"))
	t.SUBQ(busy, left)
	t.TESTQ(busy, busy)
	t.JEQ(t.to("quiet"))
	t.place(t.to("busy"))
	t.addInputs(x, 0, kernels.SkipGroup)
	t.SUBQ(imm(kernels.SkipGroup), busy)
	t.JNE(t.to("busy"))
	t.place(t.to("quiet"))
}

// addGroups adds the inputs a group at a time, and then the few that are left.
// Whether a group is all zeros is a branch, so the products need not wait for the answer.
func (t tile) addGroups(x []reg.GPVirtual, left reg.Register) {
	a := t.asm
	t.addBusy(x, left)
	a.SUBQ(imm(kernels.SkipGroup), left)
	a.JLT(t.to("rest"))
	if t.fused {
		a.JMP(t.to("group"))
	} else {
		a.CMPB(field(t.l, "Layer_Form"), operand.U8(kernels.SkipForeseen))
		a.JNE(t.to("group"))
		t.addForeseen(x, left)
		a.JMP(t.to("rest"))
	}

	a.place(t.to("skip"))
	t.passRows(kernels.SkipGroup)
	t.passInputs(x, kernels.SkipGroup)
	a.SUBQ(imm(kernels.SkipGroup), left)
	a.JLT(t.to("rest"))

	a.place(t.to("group"))
	if t.chains == nil {
		a.CMPB(field(t.l, "Layer_Form"), operand.U8(kernels.Dense))
		a.JEQ(t.to("add"))
	}
	var words []operand.Mem
	for _, x := range x {
		words = append(words, mem(x, 0), mem(x, 8))
	}
	any := a.copyOf(words[0])
	for _, word := range words[1:] {
		a.ORQ(word, any)
	}
	a.JEQ(t.to("skip"))
	a.place(t.to("add"))
	t.addInputs(x, 0, kernels.SkipGroup)
	a.SUBQ(imm(kernels.SkipGroup), left)
	a.JGE(t.to("group"))

	a.place(t.to("rest"))
	a.ADDQ(imm(kernels.SkipGroup), left)
	a.JEQ(t.to("added"))
	a.place(t.to("single"))
	for i := range min(max(len(t.chains), 1), kernels.SkipGroup-1) {
		if i > 0 {
			a.JEQ(t.to("added"))
		}
		t.addInputs(x, i, 1)
		a.DECQ(left)
	}
	a.JNE(t.to("single"))
	a.place(t.to("added"))
}
