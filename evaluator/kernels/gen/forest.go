package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
)

// rankKernel counts the cuts that each column's feature reaches, and reports whether none of those was NaN.
//
// It stores each group's ranks xored with those of the group before, which is the form that lookUpRanks needs.
func (a asm) rankKernel() {
	a.begin("rankAVX2", "func(t *byte, row *float32, ranks *uint8) bool")
	t, row, ranks := a.param("t"), a.param("row"), a.param("ranks")
	features, cuts := a.copyOf(field(t, "TreeTops_Features")), a.copyOf(field(t, "TreeTops_Cuts"))
	height, end := a.bounds(field(t, "TreeTops_Heights"), 4)
	missing, previous := a.zero(), a.zero()

	a.place("group")
	x := []reg.VecVirtual{a.gather(row, features, 0), a.gather(row, features, kernels.Lanes)}
	reached := a.YMM()
	a.VCMPPS(unordered, x[0], x[1], reached)
	a.VORPS(reached, missing, missing)

	// Two rows at a time, so that no count waits for the last.
	counts, left := []reg.VecVirtual{a.zero(), a.zero(), a.zero(), a.zero()}, a.int32(mem(height, 0))
	a.place("rows")
	for i, count := range counts {
		a.VCMPPS(greaterOrEqual, mem(cuts, i*vectorSize), x[i%2], reached)
		a.VPSUBD(reached, count, count)
	}
	a.ADDQ(imm(len(counts)*vectorSize), cuts)
	a.SUBQ(imm(2), left)
	a.JNE(label("rows"))

	for i, count := range counts[:2] {
		upper := a.XMM()
		a.VPADDD(counts[2+i], count, count)
		a.VEXTRACTI128(operand.U8(1), count, upper)
		a.VPACKSSDW(upper, count.AsX(), count.AsX())
	}
	group := a.XMM()
	a.VPACKSSWB(counts[1].AsX(), counts[0].AsX(), group)
	a.VPXOR(group, previous.AsX(), previous.AsX())
	a.VMOVDQU(previous.AsX(), mem(ranks, 0))
	a.VMOVDQA(group, previous.AsX())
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
		v.next, v.column, v.rank = a.widest(), a.splatByte(0), a.splatByte(kernels.MaxRank)
		a.VMOVAPS(v.state, v.next) // a tree that has no split here stays as it is
	}
	slot, left, number := a.copyOf(level), a.int32(mem(used, 0)), a.widest()
	a.VMOVAPS(first, number)
	a.place("slot")
	for i, v := range trees {
		key := mem(slot, i*size)
		take := a.whereEqual(key, v.state)
		take(key.Offset(kernels.TreeBlock), v.column)
		take(key.Offset(2*kernels.TreeBlock), v.rank)
		take(number, v.next)
	}
	a.VPADDB(two, number, number)
	a.ADDQ(imm(3*kernels.TreeBlock), slot)
	a.DECQ(left)
	a.JNE(label("slot"))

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
// VPSHUFB looks in one group, and gives zero for a negative index. So a column in group g
// collects a byte from each group up to g, and xored together those are its own rank.
func (a asm) lookUpRanks(trees []treeVector, ranks, end reg.Register) {
	at, step := a.GP64(), a.splatByte(kernels.RankGroup)
	a.XORL(at.As32(), at.As32())
	for _, v := range trees {
		a.VXORPS(v.state, v.state, v.state)
	}
	a.place("group")
	group, found := a.widest(), a.widest()
	if a.wide {
		a.VBROADCASTI32X4(indexed(ranks, at, 1), group)
	} else {
		a.VBROADCASTI128(indexed(ranks, at, 1), group)
	}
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
func (a asm) whereEqual(x operand.Op, y reg.VecVirtual) func(from operand.Op, to reg.VecVirtual) {
	if a.wide {
		mask := a.K()
		a.VPCMPEQB(x, y, mask)
		return func(from operand.Op, to reg.VecVirtual) { a.VPBLENDMB(from, to, mask, to) }
	}
	mask := a.YMM()
	a.VPCMPEQB(x, y, mask)
	return func(from operand.Op, to reg.VecVirtual) { a.VPBLENDVB(mask, from, to, to) }
}

func (a asm) splatByte(b uint32) reg.VecVirtual {
	v := a.widest()
	a.VBROADCASTSS(a.word(b*0x01010101), v)
	return v
}
