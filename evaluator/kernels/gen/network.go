package main

import (
	"fmt"
	"unsafe"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
)

// A network holds what takes some rows through a Network's layers.
type network struct {
	asm
	memory operand.Op
	// rows has the numbers of the rows in hand, which stay on the stack because the inner loops
	// are short of registers. It is empty in a Network of one row.
	rows []operand.Mem
}

// count returns how many rows are in hand.
func (n network) count() int { return max(len(n.rows), 1) }

// to returns a label of the code for this many rows.
func (n network) to(name string) label { return label(fmt.Sprintf("rows%d_%s", n.count(), name)) }

// rowKernel runs a Network of one row: its columns, and then its layers.
func (a asm) rowKernel(name string) {
	a.begin(name, "func(s, memory *byte)")
	s, memory := a.param("s"), a.param("memory")
	column{asm: a, base: memory}.all(s, "layers")
	a.place("layers")
	network{asm: a, memory: memory}.layers(s)
}

// rowsKernel takes through a Network's layers the first count rows that have a bit in live, and returns the other bits.
func (a asm) rowsKernel(name string) {
	a.begin(name, "func(s, memory *byte, first int, live uint64, count int) uint64")
	most := 2
	if a.wide {
		most = kernels.MaxTogether
	}
	var rows []operand.Mem
	for range most {
		rows = append(rows, a.AllocLocal(8))
	}
	s, live, count := a.param("s"), a.param("live"), a.copyOf(a.address("count"))
	a.branch("count", count, 1, most, func(count int) {
		for _, slot := range rows[:count] {
			row := a.GP64()
			a.TZCNTQ(live, row)
			a.ADDQ(a.address("first"), row)
			a.MOVQ(row, slot)
			a.BLSRQ(live, live)
		}
		a.Store(live, a.ReturnIndex(0))
		network{asm: a, memory: a.address("memory"), rows: rows[:count]}.layers(s)
	})
}

// layers applies each Layer of the Network s, and returns.
func (n network) layers(s reg.Register) {
	a := n.asm
	l, end := a.bounds(field(s, "Network_Layers"), unsafe.Sizeof(kernels.Layer{}))
	last := a.AllocLocal(8)
	a.MOVQ(end, last)
	k := layer{network: n, l: l, done: a.GP64()}

	type form struct {
		kernels.Form
		emit func()
	}
	var special []form
	if n.rows == nil && !a.wide {
		special = append(special, form{kernels.Bounded, k.bounded})
	}
	special = append(special, form{kernels.Dot, k.dot})
	if n.count() == 1 {
		special = append(special, form{kernels.SkipEach, k.strips})
	}

	a.place(n.to("layer"))
	for _, f := range special {
		a.CMPB(field(l, "Layer_Form"), operand.U8(f.Form))
		a.JNE(n.to("not" + f.String()))
		f.emit()
		a.place(n.to("not" + f.String()))
	}
	k.tiles()

	a.place(n.to("next_layer"))
	a.ADDQ(imm(int(unsafe.Sizeof(kernels.Layer{}))), l)
	a.CMPQ(l, last)
	a.JNE(n.to("layer"))
	a.VZEROUPPER()
	a.RET()
}

// locate returns the address of each row in hand, in a Place of a Layer.
func (n network) locate(l reg.Register, place string) (rows []reg.GPVirtual) {
	for row := range n.count() {
		p := n.GP64()
		if n.rows == nil {
			n.MOVL(field(l, place+"+Buffer_Offset"), p.As32())
		} else {
			n.MOVL(field(l, place+"+Place_Stride"), p.As32())
			n.IMULQ(n.rows[row], p)
			n.ADDL(field(l, place+"+Buffer_Offset"), p.As32())
		}
		for range row {
			n.ADDL(field(l, place+"+Place_Second"), p.As32())
		}
		n.ADDQ(n.memory, p)
		rows = append(rows, p)
	}
	return rows
}
