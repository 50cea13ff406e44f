package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
)

// rankKernel counts the cuts that each column's feature reaches, and reports whether none of those was NaN.
//
// It stores them in the form that lookUpRanks needs: without AVX-512, each group's are xored with those of the group before.
func (a asm) rankKernel(name string) {
	a.begin(name, "func(t *byte, row *float32, ranks *uint8) bool")
	t, row, ranks := a.param("t"), a.param("row"), a.param("ranks")
	features, cuts := a.copyOf(field(t, "TreeTops_Features")), a.copyOf(field(t, "TreeTops_Cuts"))
	height, end := a.bounds(field(t, "TreeTops_Heights"), 4)
	missing, previous := a.zero(), a.zero()

	a.place("group")
	x := []reg.VecVirtual{a.gather(row, features, 0), a.gather(row, features, kernels.Lanes)}
	reached := a.YMM()
	a.VCMPPS(unordered, x[0], x[1], reached)
	a.VORPS(reached, missing, missing)

	group := a.countCuts(x, cuts, a.int32(mem(height, 0)))
	if a.wide {
		a.VMOVDQU(group, mem(ranks, 0))
	} else {
		a.VPXOR(group, previous.AsX(), previous.AsX())
		a.VMOVDQU(previous.AsX(), mem(ranks, 0))
		a.VMOVDQA(group, previous.AsX())
	}
	a.ADDQ(imm(kernels.RankGroup), ranks)
	a.ADDQ(imm(4*kernels.RankGroup), features)
	a.ADDQ(imm(4), height)
	a.CMPQ(height, end)
	a.JNE(label("group"))

	ok := a.GP8()
	a.VPTEST(missing, missing)
	a.SETEQ(ok)
	a.Store(ok, a.ReturnIndex(0))
	a.VZEROUPPER()
	a.RET()
}

// countCuts passes some rows of cuts, and returns in bytes how many of them each lane of x reaches.
// It takes two rows at a time, so that no count waits for the last.
func (a asm) countCuts(x []reg.VecVirtual, cuts, rows reg.Register) reg.VecVirtual {
	if a.wide {
		both := a.ZMM()
		a.VINSERTF32X8(operand.U8(1), x[1], x[0].AsZ(), both)
		x = []reg.VecVirtual{both}
	}
	var counts []reg.VecVirtual
	for range 2 * len(x) {
		counts = append(counts, a.wideZero())
	}
	minusOne := a.splatByte(0xff)
	a.place("rows")
	for i, count := range counts {
		row := mem(cuts, i*4*a.lanes())
		if a.wide {
			reached := a.K()
			a.VCMPPS(greaterOrEqual, row, x[0], reached)
			a.VPSUBD(minusOne, count, reached, count)
		} else {
			reached := a.YMM()
			a.VCMPPS(greaterOrEqual, row, x[i%2], reached)
			a.VPSUBD(reached, count, count)
		}
	}
	a.ADDQ(imm(2*4*kernels.RankGroup), cuts)
	a.SUBQ(imm(2), rows)
	a.JNE(label("rows"))

	group := a.XMM()
	for i, count := range counts[:len(x)] {
		a.VPADDD(counts[len(x)+i], count, count)
	}
	if a.wide {
		a.VPMOVDB(counts[0], group)
		return group
	}
	for _, count := range counts[:2] {
		a.VEXTRACTI128(operand.U8(1), count, group)
		a.VPACKSSDW(group, count.AsX(), count.AsX())
	}
	a.VPACKSSWB(counts[1].AsX(), counts[0].AsX(), group)
	return group
}

// gather returns the floats that a vector of indices chooses. On most CPUs it is faster than VGATHERDPS.
func (a asm) gather(floats, indices reg.Register, first int) reg.VecVirtual {
	halves := a.vectors(2)
	for lane := range kernels.Lanes {
		half, x := halves[lane/4].AsX(), indexed(floats, a.int32(mem(indices, 4*(first+lane))), 4)
		if lane%4 == 0 {
			a.VMOVSS(x, half)
		} else {
			a.VINSERTPS(operand.U8(lane%4<<4), x, half, half)
		}
	}
	a.VINSERTF128(operand.U8(1), halves[1].AsX(), halves[0], halves[0])
	return halves[0]
}

// A treeVector has a byte for each of some trees, in each register.
type treeVector struct {
	state        reg.VecVirtual
	next         reg.VecVirtual // the state, if the split is not passed
	column, rank reg.VecVirtual // of the split
}

// descendKernel takes two vectors of trees through every level of a TreeTops.
func (a asm) descendKernel(name string) {
	a.begin(name, "func(t *byte, used *int32, slots, ranks, states *uint8)")
	t, used, level, ranks := a.param("t"), a.param("used"), a.param("slots"), a.param("ranks")
	width, end := a.bounds(field(t, "TreeTops_Widths"), 4)
	groups := a.copyOf(field(t, "TreeTops_Heights").Offset(8))
	a.IMUL3Q(imm(kernels.RankGroup), groups, groups)
	first, two := a.splatByte(0), a.splatByte(2) // first is twice the number of the level's first slot
	trees := make([]treeVector, 2)
	for i := range trees {
		trees[i].state = a.splatByte(kernels.RootKey)
	}
	size := int(first.Size())

	a.place("level")
	for i := range trees {
		v := &trees[i]
		v.next, v.column, v.rank = a.widest(), a.wideZero(), a.wideZero()
		a.VMOVAPS(v.state, v.next) // a tree that has no split here stays as it is
	}
	slot, left, number := a.copyOf(level), a.int32(mem(used, 0)), a.widest()
	a.VMOVAPS(first, number)
	a.place("slot")
	for i, v := range trees {
		key := mem(slot, i*size)
		replace, fill := a.whereEqual(key, v.state)
		fill(key.Offset(kernels.TreeBlock), v.column)
		fill(key.Offset(2*kernels.TreeBlock), v.rank)
		replace(number, v.next)
	}
	a.VPADDB(two, number, number)
	a.ADDQ(imm(3*kernels.TreeBlock), slot)
	a.DECQ(left)
	a.JNE(label("slot"))

	for _, v := range trees { // one that had no split passes none
		replace, _ := a.whereEqual(v.next, v.state)
		replace(a.splatByte(kernels.MaxRank), v.rank)
	}
	a.lookUpRanks(trees, ranks, groups)
	for _, v := range trees {
		if a.wide {
			passed := a.K()
			a.VPCMPGTB(v.rank, v.state, passed)
			a.VPMOVM2B(passed, v.state)
		} else {
			a.VPCMPGTB(v.rank, v.state, v.state)
		}
		a.VPSUBB(v.state, v.next, v.state)
	}
	slots := a.int32(mem(width, 0))
	a.IMUL3Q(imm(3*kernels.TreeBlock), slots, slots)
	a.ADDQ(slots, level)
	a.VPBROADCASTB(mem(width, 0), number)
	a.VPADDB(number, number, number)
	a.VPADDB(number, first, first)
	a.ADDQ(imm(4), used)
	a.ADDQ(imm(4), width)
	a.CMPQ(width, end)
	a.JNE(label("level"))

	states := a.param("states")
	for i, v := range trees {
		a.VMOVUPS(v.state, mem(states, i*size))
	}
	a.VZEROUPPER()
	a.RET()
}

// lookUpRanks puts in each tree's state the rank of its column.
//
// Without AVX-512, VPSHUFB looks in one group, and gives zero for a negative index. So a column in group g
// collects a byte from each group up to g, and xored together those are its own rank.
func (a asm) lookUpRanks(trees []treeVector, ranks, end reg.Register) {
	if a.wide {
		for _, v := range trees {
			a.VMOVUPS(mem(ranks, 0), v.state)
			a.VPERMT2B(mem(ranks, kernels.MaxColumns/2), v.column, v.state)
		}
		return
	}
	at, step := a.GP64(), a.splatByte(kernels.RankGroup)
	a.XORL(at.As32(), at.As32())
	for _, v := range trees {
		a.VXORPS(v.state, v.state, v.state)
	}
	a.place("group")
	group, found := a.widest(), a.widest()
	a.VBROADCASTI128(indexed(ranks, at, 1), group)
	for _, v := range trees {
		a.VPSHUFB(v.column, group, found)
		a.VXORPS(found, v.state, v.state)
		a.VPSUBB(step, v.column, v.column)
	}
	a.ADDQ(imm(kernels.RankGroup), at)
	a.CMPQ(at, end)
	a.JNE(label("group"))
}

// whereEqual compares bytes, and returns what copies a vector's bytes to another where those were equal.
// fill needs them to be zero there. Then it can do without AVX2's blend, which many CPUs start only once a cycle.
func (a asm) whereEqual(x operand.Op, y reg.VecVirtual) (replace, fill func(from operand.Op, to reg.VecVirtual)) {
	if a.wide {
		mask := a.K()
		a.VPCMPEQB(x, y, mask)
		replace = func(from operand.Op, to reg.VecVirtual) { a.VPBLENDMB(from, to, mask, to) }
		return replace, replace
	}
	mask := a.YMM()
	a.VPCMPEQB(x, y, mask)
	replace = func(from operand.Op, to reg.VecVirtual) { a.VPBLENDVB(mask, from, to, to) }
	if a.neon {
		return replace, replace
	}
	return replace, func(from operand.Op, to reg.VecVirtual) {
		chosen := a.YMM()
		a.VPAND(from, mask, chosen)
		a.VPOR(chosen, to, to)
	}
}

func (a asm) splatByte(b uint32) reg.VecVirtual {
	v := a.widest()
	a.VBROADCASTSS(a.word(b*0x01010101), v)
	return v
}
