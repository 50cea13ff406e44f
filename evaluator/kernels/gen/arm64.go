package main

// The kernels are written once, for AVX2. This file and the next translate them for arm64, an instruction at a time,
// after avo has allocated their registers. So both CPUs take the same steps, and round in the same places.
//
// Each general register keeps its number. Arm64 takes no operand from memory, so that is first loaded into a spare one.

import (
	"bytes"
	"fmt"
	"math/bits"
	"strings"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The general registers that amd64 lacks.
const addressTemp, operandTemp = "R16", "R17"

// A translator writes arm64 assembly.
type translator struct {
	bytes.Buffer
	rest []ir.Node // what follows the instruction in hand
	held string    // the sum of a base and an index that addressTemp holds
}

// translate returns the functions of a file, which uses nothing wider than AVX2.
func translate(file *ir.File) []byte {
	t := new(translator)
	for _, f := range file.Functions() {
		fmt.Fprintf(t, "\n// %s\nTEXT ·%s(SB), %s, $%d-%d\n", f.Stub(), f.Name, f.Attributes.Asm(), f.FrameBytes(), f.ArgumentBytes())
		t.held = ""
		for i, node := range f.Nodes {
			switch node := node.(type) {
			case ir.Label:
				fmt.Fprintf(t, "\n%s:\n", node)
				t.held = ""
			case *ir.Instruction:
				t.rest = f.Nodes[i+1:]
				t.instruction(node.Opcode, node.Operands)
			}
		}
	}
	return t.Bytes()
}

func (t *translator) emit(opcode string, operands ...string) {
	fmt.Fprintf(t, "\t%s\n", strings.TrimSpace(opcode+" "+strings.Join(operands, ", ")))
}

func (t *translator) instruction(opcode string, ops []operand.Op) {
	switch {
	case opcode == "RET":
		t.emit(opcode)
	case opcode == "JMP":
		t.emit(opcode, ops[0].Asm())
	case strings.HasPrefix(opcode, "J"):
		t.emit("B"+conditions[opcode[1:]], ops[0].Asm())
	case strings.HasPrefix(opcode, "V"):
		t.vector(opcode, ops)
	default:
		t.scalar(opcode, ops)
	}
	if len(ops) > 0 && isGeneral(ops[len(ops)-1]) {
		t.held = ""
	}
}

var conditions = map[string]string{
	"EQ": "EQ", "NE": "NE", "LT": "LT", "GT": "GT", "GE": "GE",
	"A": "HI", "HI": "HI", "AE": "HS", "CC": "HS", // a subtraction's carry means the opposite here
}

// The instructions that move a number, and those that combine one with their last operand and may set the flags.
var (
	moves = map[string]string{"MOVQ": "MOVD", "MOVL": "MOVWU", "MOVLQSX": "MOVW", "MOVWLZX": "MOVHU", "MOVBLZX": "MOVBU", "MOVB": "MOVB"}

	updates = map[string]string{
		"ADDQ": "ADDS", "ADDL": "ADDSW", "SUBQ": "SUBS", "ANDQ": "ANDS", "ANDL": "ANDSW", "XORL": "EORW",
		"SHLQ": "LSL", "SHRQ": "LSR", "IMULQ": "MUL", "IMULL": "MULW", "ORQ": "ORR",
	}
)

func (t *translator) scalar(opcode string, ops []operand.Op) {
	last := ops[len(ops)-1]
	load := map[byte]string{'Q': "MOVD", 'L': "MOVWU", 'B': "MOVBU"}[opcode[len(opcode)-1]]
	value := func(i int) string { return t.value(load, ops[i]) }
	word := map[bool]string{true: "W"}[load != "MOVD"]
	if move, ok := moves[opcode]; ok {
		t.emit(move, t.operand(ops[0]), t.operand(last))
		return
	}
	if update, ok := updates[opcode]; ok {
		t.emit(update, value(0), general(last))
		if opcode == "ORQ" && t.flagsAreRead() {
			t.emit("CMP", "$0", general(last))
		}
		return
	}
	switch opcode {
	case "CMPQ", "CMPL", "CMPB":
		t.emit("CMP"+word, value(1), value(0))
	case "TESTQ":
		t.emit("TST", value(1), value(0))
	case "CMOVQLT", "CMOVQGT", "CMOVQEQ", "CMOVQCC":
		t.emit("CSEL", conditions[opcode[len("CMOVQ"):]], general(ops[0]), general(last), general(last))
	case "SETEQ":
		t.emit("CSET", "EQ", general(last))
	case "LEAQ":
		t.address(ops[0].(operand.Mem), general(last))
	case "DECQ":
		t.emit("SUBS", "$1", general(last))
	case "NEGQ", "NEGL":
		t.emit("NEG"+word, general(last), general(last))
	case "IMUL3Q":
		x := value(1)
		t.emit("MOVD", t.operand(ops[0]), addressTemp)
		t.emit("MUL", addressTemp, x, general(last))
	case "SHLXQ":
		t.emit("LSL", general(ops[0]), general(ops[1]), general(last))
	case "BLSRQ":
		t.emit("SUB", "$1", general(ops[0]), operandTemp)
		t.emit("ANDS", operandTemp, general(ops[0]), general(last))
	case "BZHIQ": // of fewer than 64 bits
		t.emit("MOVD", "$-1", operandTemp)
		t.emit("LSL", general(ops[0]), operandTemp)
		t.emit("BIC", operandTemp, general(ops[1]), general(last))
	case "TZCNTQ", "TZCNTL":
		if t.flagsAreRead() {
			t.emit("CMP"+word, "$1", general(ops[0]))
		}
		t.emit("RBIT"+word, general(ops[0]), general(last))
		t.emit("CLZ"+word, general(last), general(last))
	case "POPCNTQ", "POPCNTL": // the upper half is zero
		t.emit("FMOVD", general(ops[0]), spare.scalar())
		t.neon("VCNT", "B8", spare, spare)
		t.emit("VUADDLV", spare.as("B8"), spare.String())
		t.emit("FMOVS", spare.scalar(), general(last))
	default:
		panic("no translation of " + opcode)
	}
}

// flagsAreRead reports whether the flags of the instruction in hand matter.
func (t *translator) flagsAreRead() bool {
	for _, node := range t.rest {
		next, ok := node.(*ir.Instruction)
		if !ok || next.Opcode != "LEAQ" && moves[next.Opcode] == "" {
			return ok && (next.IsConditional || strings.HasPrefix(next.Opcode, "CMOV"))
		}
	}
	return false
}

func isGeneral(op operand.Op) bool {
	r, ok := op.(reg.Register)
	return ok && r.Kind() == reg.KindGP
}

func general(op operand.Op) string { return fmt.Sprint("R", op.(reg.Physical).PhysicalIndex()) }

func immediate(op operand.Op) int {
	var n int
	_, err := fmt.Sscanf(op.Asm(), "$%v", &n)
	check(err)
	return n
}

// operand returns op as a move would name it.
func (t *translator) operand(op operand.Op) string {
	if m, ok := op.(operand.Mem); ok {
		return t.memory(m)
	}
	if isGeneral(op) {
		return general(op)
	}
	return fmt.Sprint("$", immediate(op))
}

// value returns a register or a constant that has op's value.
func (t *translator) value(load string, op operand.Op) string {
	if operand.IsMem(op) {
		t.emit(load, t.operand(op), operandTemp)
		return operandTemp
	}
	return t.operand(op)
}

// memory returns m as a register and an offset.
func (t *translator) memory(m operand.Mem) string {
	if m.Base == reg.FramePointer {
		return m.Asm()
	}
	base, offset := t.split(m)
	return offset + "(" + base + ")"
}

func (t *translator) split(m operand.Mem) (base, offset string) {
	switch m.Base {
	case reg.StackPointer:
		return "RSP", fmt.Sprint(m.Disp + 8) // past the link register
	case reg.StaticBase:
		t.emit("MOVD", "$"+m.Asm(), addressTemp)
		t.held = ""
		return addressTemp, "0"
	}
	base, offset = general(m.Base), fmt.Sprint(m.Disp)
	if m.Symbol.Name != "" {
		offset = m.Symbol.Name + "+" + offset
	}
	if m.Index == nil {
		return base, offset
	}
	index := fmt.Sprint(general(m.Index), "<<", bits.TrailingZeros8(m.Scale))
	if t.held != base+index {
		t.emit("ADD", index, base, addressTemp)
		t.held = base + index
	}
	return addressTemp, offset
}

// address puts m's address in a register.
func (t *translator) address(m operand.Mem, to string) {
	if m.Index != nil && m.Disp == 0 {
		t.emit("ADD", fmt.Sprint(general(m.Index), "<<", bits.TrailingZeros8(m.Scale)), general(m.Base), to)
		return
	}
	base, offset := t.split(m)
	t.emit("ADD", "$("+offset+")", base, to)
}
