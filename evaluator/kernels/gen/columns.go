package main

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/spec"
)

// This file fills a Network's first layer from its Columns. Each kind of column has a straight run of code,
// and is filled for all the live rows before the next, so that they share the work of telling the kinds apart.
// A search is a long chain of loads, and the CPU overlaps as many as its window of instructions holds.
// So the time goes by the count of instructions.

// A column holds the registers that describe the Column being filled.
type column struct {
	asm
	c, base  reg.Register // the Column, and the start of memory
	end      operand.Mem  // of the Columns
	done     label
	zero     reg.VecVirtual
	infinity reg.VecVirtual
	rows     *rowList // nil in a Network of one row
}

// A rowList has two int32s for each live row: its number, and its offset in the first layer's input.
type rowList struct{ first, end reg.Register }

const rowEntrySize = 8

// columnsKernel fills the first layer's input for the rows, counted from first, that have a bit in live.
func (a asm) columnsKernel(name string) {
	a.begin(name, "func(s, memory *byte, first int, live uint64)")
	s := a.param("s")
	column{asm: a, base: a.param("memory"), rows: a.listRows(s)}.all(s, "done")
	a.place("done")
	a.VZEROUPPER()
	a.RET()
}

func (a asm) listRows(s reg.Register) *rowList {
	first := a.GP64()
	a.LEAQ(a.AllocLocal(kernels.Batch*rowEntrySize), first)
	end, live, row := a.copyOf(first), a.param("live"), a.GP64()
	layer := a.copyOf(field(s, "Network_Layers"))
	a.place("list")
	a.TZCNTQ(live, row)
	a.ADDQ(a.address("first"), row)
	a.MOVL(row.As32(), mem(end, 0))
	a.IMULL(field(layer, "Layer_Src+Place_Stride"), row.As32())
	a.MOVL(row.As32(), mem(end, 4))
	a.ADDQ(imm(rowEntrySize), end)
	a.BLSRQ(live, live)
	a.JNE(label("list"))
	return &rowList{first, end}
}

// all fills each Column of the Network s, and jumps to done.
func (k column) all(s reg.Register, done label) {
	a := k.asm
	c, end := a.bounds(field(s, "Network_Columns"), unsafe.Sizeof(kernels.Column{}))
	a.CMPQ(c, end)
	a.JEQ(done)
	k.c, k.end, k.done = c, a.AllocLocal(8), done
	a.MOVQ(end, k.end)
	k.zero, k.infinity = a.zero(), a.widest()
	a.VBROADCASTSS(a.word(math.Float32bits(float32(math.Inf(1)))), k.infinity)

	a.place("column")
	depth, width := a.int32(field(c, "Column_Buckets+Buckets_Depth")), a.int32(field(c, "Column_Dst+Buffer_Len"))
	a.CMPB(field(c, "Column_Src+Buffer_Type"), operand.U8(spec.Int64))
	a.JNE(label("float"))
	for _, source := range []string{"integer", "float"} {
		a.place(label(source))
		a.branch(source, depth, 0, kernels.MaxColumnDepth, func(depth int) {
			name := label(fmt.Sprint(source, depth))
			if depth == 0 {
				k.unbucketed(name, source == "integer", width)
				return
			}
			// Most roots have far fewer keys than they have room for.
			for keys := a.lanes(); keys < kernels.Fanout && depth < kernels.MaxColumnDepth; keys *= 2 {
				longer := label(fmt.Sprint(name, "_over", keys))
				a.CMPL(field(c, "Column_Buckets+Buckets_Spare"), operand.U8(kernels.Fanout-keys))
				a.JLT(longer)
				k.bucketed(label(fmt.Sprint(name, "_of", keys)), source == "integer", width, tree{depth, keys})
				a.place(longer)
			}
			k.bucketed(name, source == "integer", width, tree{depth, kernels.Fanout})
		})
	}
}

// eachRow emits fill for each row's source and destination, and goes on to the next column.
// fill may change the indices of both.
func (k column) eachRow(name label, fill func(src, dst operand.Mem)) {
	a := k.asm
	src, dst := a.int32(field(k.c, "Column_Src+Buffer_Offset")), a.int32(field(k.c, "Column_Dst+Buffer_Offset"))
	if k.rows == nil {
		fill(indexed(k.base, src, 1), indexed(k.base, dst, 1))
	} else {
		a.ADDQ(k.base, src)
		a.ADDQ(k.base, dst)
		entry := a.copyOf(k.rows.first)
		a.place(name + "_row")
		from := a.int32(mem(entry, 0))
		a.IMULL(field(k.c, "Column_Stride"), from.As32())
		fill(indexed(src, from, 1), indexed(dst, a.int32(mem(entry, 4)), 1))
		a.ADDQ(imm(rowEntrySize), entry)
		a.CMPQ(entry, k.rows.end)
		a.JNE(name + "_row")
	}
	a.ADDQ(imm(int(unsafe.Sizeof(kernels.Column{}))), k.c)
	a.CMPQ(k.c, k.end)
	a.JNE(label("column"))
	a.JMP(k.done)
}

// unbucketed scales one number, or copies several floats.
func (k column) unbucketed(name label, isInteger bool, width reg.Register) {
	a := k.asm
	if !isInteger {
		a.CMPQ(width, imm(1))
		a.JEQ(name + "_number")
		k.eachRow(name+"_vector", func(src, dst operand.Mem) { a.copyFloats(name, src, dst, width) })
		a.place(name + "_number")
	}
	k.eachRow(name, func(src, dst operand.Mem) {
		x := a.XMM()
		if isInteger {
			a.VCVTSI2SSQ(src, k.zero.AsX(), x)
		} else {
			a.VMOVSS(src, x)
		}
		a.VSUBSS(field(k.c, "Column_Shift"), x, x)
		a.VMULSS(field(k.c, "Column_Scale"), x, x)
		a.VMOVSS(x, dst)
	})
}

// A tree is the shape of some Buckets.
type tree struct{ depth, rootKeys int }

// bucketed copies the row of the table that a number's bucket chooses.
func (k column) bucketed(name label, isInteger bool, width reg.Register, shape tree) {
	const usualWidth = 2 // MLGO's rank and its square
	a := k.asm
	keys, table := a.copyOf(field(k.c, "Column_Buckets+Buckets_Keys")), a.copyOf(field(k.c, "Column_Table"))
	find := func(src operand.Mem) reg.GPVirtual {
		x := a.widest()
		if isInteger {
			a.VCVTSI2SSQ(src, k.zero.AsX(), x.AsX())
			a.VBROADCASTSS(x.AsX(), x)
		} else {
			a.VBROADCASTSS(src, x)
			a.VMINPS(k.infinity, x, x) // NaN becomes +Inf
		}
		return a.search(x, keys, shape)
	}
	a.CMPQ(width, imm(usualWidth))
	a.JNE(name + "_any")
	k.eachRow(name, func(src, dst operand.Mem) {
		a.MOVQ(a.copyOf(indexed(table, find(src), 4*usualWidth)), dst)
	})
	a.place(name + "_any")
	k.eachRow(name+"_any", func(src, dst operand.Mem) {
		bucket := find(src)
		a.IMULQ(width, bucket)
		a.copyFloats(name, indexed(table, bucket, 4), dst, width)
	})
}

// copyFloats copies count floats, four at a time. It changes the indices of src and dst.
func (a asm) copyFloats(name label, src, dst operand.Mem, count reg.Register) {
	const step = kernels.ColumnSlack + 1
	v, left := a.XMM(), a.copyOf(count)
	a.place(name + "_copy")
	a.VMOVUPS(src, v)
	a.VMOVUPS(v, dst)
	a.ADDQ(imm(4*step/int(src.Scale)), src.Index)
	a.ADDQ(imm(4*step), dst.Index)
	a.SUBQ(imm(step), left)
	a.JGT(name + "_copy")
}

// search returns the bucket of the value that fills x. It compares that with a whole node at once.
func (a asm) search(x reg.VecVirtual, keys reg.Register, shape tree) reg.GPVirtual {
	node := a.countReached(x, mem(keys, 0), shape.rootKeys)
	before := 0 // the keys of the levels above
	for range shape.depth - 1 {
		before = (before + 1) * kernels.Fanout
		a.SHLQ(operand.U8(bits.TrailingZeros(kernels.Fanout)), node)
		a.ADDQ(a.countReached(x, indexed(keys, node, 4).Offset(4*before), kernels.Fanout), node)
	}
	return node
}

// countReached returns how many of a node's first keys are not above x.
func (a asm) countReached(x reg.VecVirtual, node operand.Mem, keys int) reg.GPVirtual {
	count := a.GP64()
	if a.wide {
		low, high := a.K(), a.K()
		a.VCMPPS(greaterOrEqual, node, x, low)
		if keys > a.lanes() {
			a.VCMPPS(greaterOrEqual, node.Offset(2*vectorSize), x, high)
			a.KUNPCKWD(low, high, low)
		}
		a.KMOVD(low, count.As32())
		a.POPCNTL(count.As32(), count.As32())
		return count
	}
	reached := a.vectors(keys / kernels.Lanes)
	for i, v := range reached {
		a.VCMPPS(greaterOrEqual, node.Offset(i*vectorSize), x, v)
	}
	switch {
	case a.neon: // which has no instruction that gathers a bit from each lane
		for _, v := range reached[1:] {
			a.VPADDD(v, reached[0], reached[0])
		}
		from, to := []operand.Op{reached[0]}, []operand.Op{count}
		a.Instruction(&ir.Instruction{Opcode: addLanes, Operands: slices.Concat(from, to), Inputs: from, Outputs: to})
		a.NEGL(count.As32())
		return count
	case len(reached) == 1:
		a.VMOVMSKPS(reached[0], count.As32())
	case len(reached) == 2:
		a.VPACKSSDW(reached[1], reached[0], reached[0])
		a.VPMOVMSKB(reached[0], count.As32())
		a.ANDL(operand.U32(0x55555555), count.As32()) // each key has two bits
	default:
		a.VPACKSSDW(reached[1], reached[0], reached[0])
		a.VPACKSSDW(reached[3], reached[2], reached[2])
		a.VPACKSSWB(reached[2], reached[0], reached[0])
		a.VPMOVMSKB(reached[0], count.As32())
	}
	a.POPCNTL(count.As32(), count.As32())
	return count
}
