package main

import (
	"math/bits"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
)

// setBitsTable returns a table that has, for each byte, the places of its set bits in the bytes of a word.
func (a asm) setBitsTable() operand.Mem {
	table := a.StaticGlobal("setBits")
	a.DataAttributes(attr.RODATA | attr.NOPTR)
	for set := range uint(256) {
		var places uint64
		for i := 0; set != 0; i++ {
			places |= uint64(bits.TrailingZeros(set)) << (8 * i)
			set &= set - 1
		}
		a.AppendDatum(operand.U64(places))
	}
	return table
}

// strips applies a layer of the form SkipEach to one row, and jumps to the next layer. It lists the inputs that are not zero,
// and then goes through that list once for each strip of the weights, with the strip's sums in registers.
// If few inputs are zero it takes them all, since the cache delivers an unbroken run of weights sooner.
func (k layer) strips() {
	const lineSize, widest = 4 * kernels.LineLanes, kernels.Strip / kernels.LineLanes
	a, name := k.asm, string(k.to("strip"))
	x, y := k.locate(k.l, "Layer_Src")[0], k.locate(k.l, "Layer_Dst")[0]
	list, end := k.listNonzero(name, x)
	crowded := k.int32(field(k.l, "Layer_In"))
	a.LEAQ(indexed(crowded, crowded, 2), crowded) // the bytes that list three quarters of the inputs
	a.ADDQ(list, crowded)
	lines, weights := k.rowSize(), a.copyOf(field(k.l, "Layer_Weights"))
	a.SHRQ(operand.U8(bits.TrailingZeros(lineSize)), lines)

	a.place(label(name))
	a.branch(name, lines, 1, widest, func(width int) {
		size := width * lineSize
		t := tile{layer: k, fused: true}
		t.start("strip", size/(4*a.lanes()), weights)
		to := t.to
		a.CMPQ(end, crowded)
		a.JHI(to("all"))
		next := a.copyOf(list)
		a.CMPQ(next, end)
		a.JEQ(to("clamp"))
		a.place(to("input"))
		if !a.wide && !a.neon {
			// A CPU without AVX-512 has a small second cache, and its prefetcher cannot guess the next rows.
			// Past the end of the list this asks for any address, which does no harm.
			const ahead = 6
			later := a.int32(mem(next, 4*ahead))
			a.IMUL3Q(imm(size), later, later)
			for line := range width {
				a.PREFETCHT0(indexed(weights, later, 1).Offset(size + line*lineSize))
			}
		}
		input, at := a.int32(mem(next, 0)), a.GP64()
		a.IMUL3Q(imm(size), input, at)
		a.ADDQ(weights, at)
		t.addScaled(t.sums, mem(at, size), indexed(x, input, 4))
		a.ADDQ(imm(4), next)
		a.CMPQ(next, end)
		a.JNE(to("input"))

		a.place(to("clamp"))
		t.store(mem(y, 0))
		if width == widest {
			rows := a.int32(field(k.l, "Layer_Rows"))
			a.IMUL3Q(imm(size), rows, rows)
			a.ADDQ(rows, weights)
			a.ADDQ(imm(size), y)
			a.SUBQ(imm(width), lines)
			a.JGT(label(name))
		}
		a.JMP(k.to("next_layer"))

		a.place(to("all"))
		t.addAll(to("all"), x, weights, size)
		a.JMP(to("clamp"))
	})
}

// addAll adds every input, to the sums of a strip whose rows have this size.
func (t tile) addAll(name label, x, weights reg.Register, size int) {
	a := t.asm
	input, row, left := a.copyOf(x), a.copyOf(weights), a.int32(field(t.l, "Layer_In"))
	a.place(name + "_input")
	a.ADDQ(imm(size), row)
	t.addScaled(t.sums, mem(row, 0), mem(input, 0))
	a.ADDQ(imm(4), input)
	a.DECQ(left)
	a.JNE(name + "_input")
}

// listNonzero fills the layer's Work with the int32 numbers of the inputs that are not zero, and returns its bounds.
func (k layer) listNonzero(name string, x reg.Register) (list, end reg.GPVirtual) {
	a := k.asm
	list = a.int32(field(k.l, "Layer_Work+Buffer_Offset"))
	a.ADDQ(k.memory, list)
	end = a.copyOf(list)
	left, at, table := a.int32(field(k.l, "Layer_In")), a.copyOf(x), a.GP64()
	a.LEAQ(k.setBits, table)
	zero, first, step := a.zero(), a.zero(), a.splat(kernels.Lanes)

	a.place(label(name + "_list"))
	v, set, lanes := a.YMM(), a.GP64(), a.GP64()
	a.VCMPPS(notEqualOrNaN, mem(at, 0), zero, v)
	a.VMOVMSKPS(v, set.As32())
	a.MOVQ(imm(kernels.Lanes), lanes)
	a.CMPQ(left, lanes)
	a.CMOVQLT(left, lanes)
	a.BZHIQ(lanes, set, set)
	a.VPMOVZXBD(indexed(table, set, 8), v)
	a.VPADDD(first, v, v)
	a.VMOVUPS(v, mem(end, 0))
	a.POPCNTQ(set, set)
	a.LEAQ(indexed(end, set, 4), end)
	a.VPADDD(step, first, first)
	a.ADDQ(imm(vectorSize), at)
	a.SUBQ(imm(kernels.Lanes), left)
	a.JGT(label(name + "_list"))
	return list, end
}
