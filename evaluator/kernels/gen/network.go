package main

import (
	"fmt"
	"unsafe"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
)

// A network holds what the whole of a Network kernel needs.
// Its inner loops are short of registers, so the arguments stay on the stack.
type network struct {
	asm
	memory operand.Mem
	rows   []operand.Mem // the numbers of the one or two rows
}

// networkKernel takes one row, or a pair, through a Network's columns and then its layers.
func (a asm) networkKernel(name string, rows int) {
	n := network{asm: a}
	if rows == 1 {
		a.begin(name, "func(s, memory *byte, first int)")
		n.rows = []operand.Mem{a.address("first")}
	} else {
		a.begin(name, "func(s, memory *byte, first, second int)")
		n.rows = []operand.Mem{a.address("first"), a.address("second")}
	}
	n.memory = a.address("memory")
	s := a.param("s")
	l, end := a.bounds(field(s, "Network_Layers"), unsafe.Sizeof(kernels.Layer{}))
	last := a.AllocLocal(8)
	a.MOVQ(end, last)
	if rows == 1 {
		a.CMPL(field(s, "Network_Rows"), operand.U8(1))
		a.JNE(label("layer"))
		column{asm: a, base: a.copyOf(n.memory)}.all(s, "layer")
	}

	a.place("layer")
	k := layer{network: n, l: l, done: a.GP64()}
	a.CMPB(field(l, "Layer_Form"), operand.U8(kernels.Dot))
	a.JEQ(label("dot"))
	a.CMPB(field(l, "Layer_Form"), operand.U8(kernels.SkipEach))
	a.JEQ(label("strips"))
	k.tiles()

	a.place("strips")
	for row := range n.rows {
		k.strips(fmt.Sprint("strip", row), row)
	}
	a.JMP(label("next_layer"))

	a.place("dot")
	for row := range n.rows {
		k.dot(fmt.Sprint("dot", row), row)
	}
	a.place("next_layer")
	a.ADDQ(imm(int(unsafe.Sizeof(kernels.Layer{}))), l)
	a.CMPQ(l, last)
	a.JNE(label("layer"))
	a.VZEROUPPER()
	a.RET()
}

// locate returns the address of one of the rows in hand, in a Place of a Layer.
func (n network) locate(l reg.Register, place string, row int) reg.GPVirtual {
	p := n.GP64()
	n.MOVL(field(l, place+"+Place_Stride"), p.As32())
	n.IMULQ(n.rows[row], p)
	n.ADDL(field(l, place+"+Buffer_Offset"), p.As32())
	if row > 0 {
		n.ADDL(field(l, place+"+Place_Second"), p.As32())
	}
	n.ADDQ(n.memory, p)
	return p
}
