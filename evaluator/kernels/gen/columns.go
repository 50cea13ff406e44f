package main

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A column holds the registers that describe the Column being filled.
//
// Each search is a long chain of loads, and the CPU overlaps as many as its window of instructions holds.
// So the time goes by the count of instructions, and the rows of a pair share all that they can.
type column struct {
	network
	c, base  reg.GPVirtual // the Column, and the start of memory
	second   reg.GPVirtual // the distance between the rows of a pair in the layer's input
	end      operand.Mem
	zero     reg.VecVirtual
	infinity reg.VecVirtual
}

// columns fills the input of layer l, the first, for the rows in hand.
func (n network) columns(s, l reg.Register) {
	a := n.asm
	c, end := a.bounds(field(s, "Network_Columns"), unsafe.Sizeof(kernels.Column{}))
	a.CMPQ(c, end)
	a.JEQ(label("layer"))
	k := column{network: n, c: c, base: a.copyOf(n.memory), end: a.AllocLocal(8), zero: a.zero(), infinity: a.widest()}
	a.MOVQ(end, k.end)
	a.VBROADCASTSS(a.word(math.Float32bits(float32(math.Inf(1)))), k.infinity)
	if len(n.rows) > 1 {
		k.second = a.int32(field(l, "Layer_Src+Place_Second"))
	}

	a.place("column")
	from := k.buffer("Column_Src")
	var src []operand.Mem
	for _, row := range n.rows {
		offset := a.int32(field(c, "Column_Stride"))
		a.IMULQ(row, offset)
		src = append(src, indexed(from, offset, 1))
	}
	depth := a.int32(field(c, "Column_Buckets+Buckets_Depth"))
	a.TESTQ(depth, depth)
	a.JNE(label("bucketed"))
	k.unbucketed(src)
	a.place("bucketed")
	k.bucketed(src, depth)
}

func (k column) buffer(name string) reg.GPVirtual {
	p := k.int32(field(k.c, name+"+Buffer_Offset"))
	k.ADDQ(k.base, p)
	return p
}

// destinations returns where the column starts for each row.
func (k column) destinations() []operand.Mem {
	dst := k.buffer("Column_Dst")
	if len(k.rows) == 1 {
		return []operand.Mem{mem(dst, 0)}
	}
	return []operand.Mem{mem(dst, 0), indexed(dst, k.second, 1)}
}

func (k column) jumpIfFloat(to label) {
	k.CMPB(field(k.c, "Column_Src+Buffer_Type"), operand.U8(spec.Int64))
	k.JNE(to)
}

func (k column) next() {
	k.ADDQ(imm(int(unsafe.Sizeof(kernels.Column{}))), k.c)
	k.CMPQ(k.c, k.end)
	k.JNE(label("column"))
	k.JMP(label("layer"))
}

func (k column) unbucketed(src []operand.Mem) {
	a := k.asm
	scale := func(load func(src operand.Mem, x reg.VecVirtual)) {
		for row, dst := range k.destinations() {
			x := a.XMM()
			load(src[row], x)
			a.VSUBSS(field(k.c, "Column_Shift"), x, x)
			a.VMULSS(field(k.c, "Column_Scale"), x, x)
			a.VMOVSS(x, dst)
		}
		k.next()
	}
	k.jumpIfFloat("floats")
	scale(func(src operand.Mem, x reg.VecVirtual) { a.VCVTSI2SSQ(src, k.zero.AsX(), x) })

	a.place("floats")
	width := a.int32(field(k.c, "Column_Dst+Buffer_Len"))
	a.CMPQ(width, imm(1))
	a.JNE(label("vector"))
	scale(func(src operand.Mem, x reg.VecVirtual) { a.VMOVSS(src, x) })

	a.place("vector")
	k.copyFloats("vector", src, width)
}

func (k column) bucketed(src []operand.Mem, depth reg.Register) {
	a := k.asm
	xs := make([]reg.VecVirtual, len(src))
	for row := range xs {
		xs[row] = a.widest()
		a.VBROADCASTSS(src[row], xs[row])
		a.VMINPS(k.infinity, xs[row], xs[row]) // NaN becomes +Inf
	}
	k.jumpIfFloat("search")
	for row, x := range xs {
		a.VCVTSI2SSQ(src[row], k.zero.AsX(), x.AsX())
		a.VBROADCASTSS(x.AsX(), x)
	}

	a.place("search")
	buckets := a.search(xs, a.copyOf(field(k.c, "Column_Buckets+Buckets_Keys")), depth)
	table, width := a.copyOf(field(k.c, "Column_Table")), a.int32(field(k.c, "Column_Dst+Buffer_Len"))
	var rows []operand.Mem
	for _, bucket := range buckets {
		a.IMULQ(width, bucket)
		rows = append(rows, indexed(table, bucket, 4))
	}
	k.copyFloats("table", rows, width)
}

// copyFloats copies each row's floats to the column, four at a time, and goes on to the next column.
// The sources have one base register.
func (k column) copyFloats(name label, src []operand.Mem, count reg.Register) {
	const step = kernels.ColumnSlack + 1
	a, dst := k.asm, k.destinations()
	a.place(name + "_copy")
	for row := range dst {
		v := a.XMM()
		a.VMOVUPS(src[row], v)
		a.VMOVUPS(v, dst[row])
	}
	a.SUBQ(imm(step), count)
	a.JGT(name + "_more")
	k.next()
	a.place(name + "_more")
	a.ADDQ(imm(4*step), src[0].Base)
	a.ADDQ(imm(4*step), dst[0].Base)
	a.JMP(name + "_copy")
}

// search returns the bucket of the value that fills each of xs. It compares that with a whole node at once.
// It changes level, which starts as the tree's keys, and depth.
func (a asm) search(xs []reg.VecVirtual, level, depth reg.Register) []reg.GPVirtual {
	fanoutBits := operand.U8(bits.TrailingZeros(kernels.Fanout))
	nodes := make([]reg.GPVirtual, len(xs))
	for i, x := range xs {
		nodes[i] = a.countReached(x, mem(level, 0))
	}
	a.DECQ(depth)
	a.JEQ(label("found"))
	size := a.GP64() // of the level above
	a.MOVQ(imm(4*kernels.Fanout), size)
	a.place("descend")
	a.ADDQ(size, level)
	a.SHLQ(fanoutBits, size)
	for i, x := range xs {
		a.SHLQ(fanoutBits, nodes[i])
		a.ADDQ(a.countReached(x, indexed(level, nodes[i], 4)), nodes[i])
	}
	a.DECQ(depth)
	a.JNE(label("descend"))
	a.place("found")
	return nodes
}

// countReached returns how many of a node's keys are not above x.
func (a asm) countReached(x reg.VecVirtual, node operand.Mem) reg.GPVirtual {
	count := a.GP64()
	if a.wide {
		low, high := a.K(), a.K()
		a.VCMPPS(greaterOrEqual, node, x, low)
		a.VCMPPS(greaterOrEqual, node.Offset(2*vectorSize), x, high)
		a.KUNPCKWD(low, high, low)
		a.KMOVD(low, count.As32())
	} else {
		reached := a.vectors(kernels.Fanout / kernels.Lanes)
		for i, v := range reached {
			a.VCMPPS(greaterOrEqual, node.Offset(i*vectorSize), x, v)
		}
		a.VPACKSSDW(reached[1], reached[0], reached[0])
		a.VPACKSSDW(reached[3], reached[2], reached[2])
		a.VPACKSSWB(reached[2], reached[0], reached[0])
		a.VPMOVMSKB(reached[0], count.As32())
	}
	a.POPCNTL(count.As32(), count.As32())
	return count
}
