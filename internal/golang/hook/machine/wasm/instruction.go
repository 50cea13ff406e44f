package wasm

// This file says what an instruction is, and what each does to the operand stack.

// An opcode is one of WebAssembly's, or stands for a sequence of them that Go's assembler writes.
type opcode uint16

const (
	opUnreachable  opcode = 0x00
	opNop          opcode = 0x01
	opBlock        opcode = 0x02
	opLoop         opcode = 0x03
	opIf           opcode = 0x04
	opEnd          opcode = 0x0b
	opBr           opcode = 0x0c
	opBrIf         opcode = 0x0d
	opBrTable      opcode = 0x0e
	opReturn       opcode = 0x0f
	opCall         opcode = 0x10
	opCallIndirect opcode = 0x11
	opDrop         opcode = 0x1a
	opSelect       opcode = 0x1b
	opLocalGet     opcode = 0x20
	opLocalSet     opcode = 0x21
	opLocalTee     opcode = 0x22
	opGlobalGet    opcode = 0x23
	opGlobalSet    opcode = 0x24

	opI32Load    opcode = 0x28
	opI64Load    opcode = 0x29
	opI32Load8U  opcode = 0x2d
	opI32Load16U opcode = 0x2f
	opI64Load8U  opcode = 0x31
	opI64Load16U opcode = 0x33
	opI64Load32U opcode = 0x35
	opI32Store   opcode = 0x36
	opI64Store   opcode = 0x37
	opI32Store16 opcode = 0x3b
	opI64Store32 opcode = 0x3e

	opI32Const opcode = 0x41
	opI64Const opcode = 0x42
	opF32Const opcode = 0x43
	opF64Const opcode = 0x44

	opI32Eqz opcode = 0x45
	opI32Eq  opcode = 0x46
	opI32GtS opcode = 0x4a
	opI32LeU opcode = 0x4d
	opI32GeU opcode = 0x4f
	opI64Eqz opcode = 0x50
	opI64Eq  opcode = 0x51
	opI64Ne  opcode = 0x52
	opI64GeU opcode = 0x5a
	opF64Ge  opcode = 0x66

	opI32Add  opcode = 0x6a
	opI32Sub  opcode = 0x6b
	opI32And  opcode = 0x71
	opI64Add  opcode = 0x7c
	opI64And  opcode = 0x83
	opI64ShrU opcode = 0x88

	opWrap          opcode = 0xa7 // i32.wrap_i64
	opExtend        opcode = 0xad // i64.extend_i32_u
	opI64Extend32S  opcode = 0xc4
	prefix                 = 0xfc // the first byte of the opcodes below
	opFirstTruncSat opcode = prefix << 8
	opLastTruncSat  opcode = prefix<<8 | 7
	opMemoryCopy    opcode = prefix<<8 | 10
	opMemoryFill    opcode = prefix<<8 | 11
)

// These stand for sequences. What they say of n is about the field of an [instruction].
const (
	opEnter        opcode = 0x100 + iota // checks the stack, with symbol as morestack, and makes a frame of n bytes
	opLeave                              // pops n bytes of the Go stack, the return address among them, and returns
	opGoCall                             // pushes the return address n, and calls symbol or else the PC in its operand
	opUnwindIf                           // returns 1, to unwind WebAssembly's stack, unless its operand is 0
	opFaultIf                            // calls sigpanic with the return address n, unless its operand is 0
	opFaultAtIf                          // does the same, with the return address as its first operand
	opGrowIf                             // calls symbol, which is morestack, unless its operand is 0
	opFrameAddress                       // is SP plus n, as an i64
)

// The globals and locals that Go's calling convention fixes.
const (
	globalSP, globalG = 0, 2
	localPC, localSP  = 0, 1 // where to start in the function, and a copy of the global
)

const (
	wordSize = 8
	// pcBits is the width of the low part of a PC, which is a place in a function. The rest is the function's index.
	pcBits = 16
)

// An instruction has at most one number and one symbol.
type instruction struct {
	op opcode
	// n is a constant, an index, an offset in memory, or what to add to the symbol's address.
	n      int64
	symbol *Symbol
	// inFrame marks a load or a store whose offset is from SP. It takes no address from the operand stack.
	inFrame bool
}

func plain(op opcode) instruction         { return instruction{op: op} }
func with(op opcode, n int64) instruction { return instruction{op: op, n: n} }
func call(s *Symbol) instruction          { return instruction{op: opCall, symbol: s} }

var (
	getSP = with(opGlobalGet, globalSP)
	setSP = with(opGlobalSet, globalSP)
)

func (op opcode) within(first, last opcode) bool { return first <= op && op <= last }
func (op opcode) isLoad() bool                   { return op.within(opI32Load, opI64Load32U) }
func (op opcode) isStore() bool                  { return op.within(opI32Store, opI64Store32) }
func (op opcode) isLocal() bool                  { return op.within(opLocalGet, opLocalTee) }

// isNumeric reports whether the result depends on the operands alone.
func (op opcode) isNumeric() bool {
	return op.within(opI32Const, opI64Extend32S) || op.within(opFirstTruncSat, opLastTruncSat) || op == opSelect
}

// isBinary reports whether a numeric instruction has two operands. The ranges are the comparisons and the
// arithmetic of each type, as chapter 5.4 of the specification numbers them.
func (op opcode) isBinary() bool {
	return op.within(opI32Eq, opF64Ge) && op != opI64Eqz ||
		op.within(opI32Add, 0x78) || op.within(opI64Add, 0x8a) || op.within(0x92, 0x98) || op.within(0xa0, 0xa6)
}

// alignment returns the logarithm of the width of a load or a store.
func (op opcode) alignment() byte {
	return [...]byte{2, 3, 2, 3, 0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 2, 3, 2, 3, 0, 1, 0, 1, 2}[op-opI32Load]
}

// is reports whether the instruction is a constant with no symbol, or another with that opcode.
func (in instruction) is(op opcode) bool { return in.op == op && in.symbol == nil }

// effect returns how many operands the instruction takes, and how many results it leaves.
func (in instruction) effect() (operands, results int) {
	address := 1
	if in.inFrame {
		address = 0
	}
	switch op := in.op; {
	case op.isLoad():
		return address, 1
	case op.isStore():
		return address + 1, 0
	case op.within(opI32Const, opF64Const), op == opLocalGet, op == opGlobalGet, op == opFrameAddress:
		return 0, 1
	case op == opSelect:
		return 3, 1
	case op.isBinary(), op == opCallIndirect:
		return 2, 1
	case op.isNumeric(), op == opLocalTee, op == opGoCall && in.symbol == nil:
		return 1, 1
	case op == opGoCall:
		return 0, 1
	case op == opCall:
		return in.symbol.signature()
	case op == opFaultAtIf:
		return 2, 0
	case op == opMemoryCopy, op == opMemoryFill:
		return 3, 0
	case op == opEnter, op == opLeave, op == opUnreachable:
		return 0, 0
	}
	return 1, 0
}

// operandStart returns where the code begins that leaves the operand which is on top after all of code.
func operandStart(code []instruction) int {
	start := len(code)
	for missing := 1; missing > 0; {
		start--
		operands, results := code[start].effect()
		missing += operands - results
	}
	return start
}

// overlaps reports whether two accesses of the frame have a byte in common.
func (in instruction) overlaps(other instruction) bool {
	return in.n < other.n+1<<other.op.alignment() && other.n < in.n+1<<in.op.alignment()
}

// onlyReads reports whether the instruction changes nothing but the operand stack.
func (in instruction) onlyReads() bool {
	return in.op.isNumeric() || in.op.isLoad() || in.op == opLocalGet || in.op == opGlobalGet || in.op == opFrameAddress
}

// disturbs reports whether running the instruction may change the result of another, which only reads.
func (in instruction) disturbs(reader instruction) bool {
	switch {
	case in.onlyReads(), reader.op.isNumeric(), in.op == opFaultIf:
		return false
	case in.op == opLocalSet, in.op == opLocalTee:
		return reader == with(opLocalGet, in.n)
	case reader.op == opLocalGet:
		return false
	case in.op.isStore():
		return reader.op.isLoad() && (!in.inFrame || !reader.inFrame || in.overlaps(reader))
	case in.op == opGlobalSet && in != setSP:
		return reader == with(opGlobalGet, in.n)
	}
	return true
}

// canDelay reports whether an expression has the same value and effect if it runs after some other code.
func canDelay(expression, other []instruction) bool {
	for _, reader := range expression {
		if !reader.onlyReads() {
			return false
		}
		for _, in := range other {
			if in.disturbs(reader) {
				return false
			}
		}
	}
	return true
}
