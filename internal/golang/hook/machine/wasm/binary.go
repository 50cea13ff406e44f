package wasm

// This file reads and writes the binary format of a function's body, as it is in Go's object files.
// There, the number after a call or an address takes no room: the linker inserts it for a relocation.

import (
	"encoding/binary"
	"slices"
)

// A Body is a function's locals and code.
type Body struct {
	Code        []byte
	Relocations []Relocation // by rising offset
}

// A Relocation asks the linker to insert a function's index after a call, or else an address.
type Relocation struct {
	Offset int
	IsCall bool
	Symbol *Symbol
	Addend int64
}

// A ValueType is that of a local, a parameter or a result.
type ValueType byte

// The types that routines have.
const (
	I32 ValueType = 0x7f
	I64 ValueType = 0x7e
)

const noResult = 0x40 // the type of a block that leaves no value

// A reader takes a body apart. After a fault it returns only zeros, so its user checks once, at the end.
type reader struct {
	Body
	at     int
	failed bool
}

func (r *reader) byte() byte {
	if r.failed = r.failed || r.at == len(r.Code); r.failed {
		return 0
	}
	r.at++
	return r.Code[r.at-1]
}

func (r *reader) expect(b byte) {
	if r.byte() != b {
		r.failed = true
	}
}

// bits reads a number in LEB128, and also returns how many bits it had.
func (r *reader) bits() (n int64, width int) {
	for {
		b := r.byte()
		n |= int64(b&0x7f) << width
		width += 7
		if b < 0x80 {
			return n, width
		}
	}
}

func (r *reader) unsigned() int64 {
	n, _ := r.bits()
	return n
}

func (r *reader) signed() int64 {
	n, width := r.bits()
	spare := max(64-width, 0)
	return n << spare >> spare
}

func (r *reader) littleEndian(bytes int) (n int64) {
	for i := range bytes {
		n |= int64(r.byte()) << (8 * i)
	}
	return n
}

// maxLocals is as many as a [localSet] holds. Go's assembler declares more only for vectors.
const maxLocals = 64

// decode returns the type of each local, the code, and the labels of its one br_table with the default last.
// It reports false for anything that Go's compiler is not known to write.
func decode(body Body) (locals []ValueType, code []instruction, table []int64, ok bool) {
	r := &reader{Body: body}
	locals = []ValueType{localPC: I32}
	for range r.unsigned() {
		count, kind := r.unsigned(), ValueType(r.byte())
		if r.failed || count > int64(maxLocals-len(locals)) {
			return nil, nil, nil, false
		}
		locals = append(locals, slices.Repeat([]ValueType{kind}, int(count))...)
	}
	code = make([]instruction, 0, len(r.Code)/2)
	for r.at < len(r.Code) && !r.failed {
		in := r.instruction()
		if in.op == opBrTable {
			r.failed = r.failed || table != nil
			for i := int64(0); i <= in.n && !r.failed; i++ {
				table = append(table, r.unsigned())
			}
		}
		r.failed = r.failed || in.op.isLocal() && in.n >= int64(len(locals))
		if in.op != opNop { // it marks an inlined call, for which only the runtime's tables matter
			code = append(code, in)
		}
	}
	return locals, code, table, !r.failed && len(r.Relocations) == 0
}

func (r *reader) instruction() instruction {
	in := plain(opcode(r.byte()))
	if in.op == prefix {
		in.op = prefix<<8 | opcode(r.byte())
	}
	if len(r.Relocations) > 0 && r.Relocations[0].Offset == r.at {
		relocation := r.Relocations[0]
		r.Relocations = r.Relocations[1:]
		r.failed = r.failed || in.op != opI64Const && in.op != opCall
		in.symbol, in.n = relocation.Symbol, relocation.Addend
		return in
	}
	switch op := in.op; {
	case op.within(opBlock, opIf):
		r.expect(noResult)
	case op.within(opBr, opBrTable), op.within(opLocalGet, opGlobalSet):
		in.n = r.unsigned()
	case op.isLoad(), op.isStore():
		r.expect(op.alignment())
		in.n = r.unsigned()
	case op == opI32Const, op == opI64Const:
		in.n = r.signed()
	case op == opF32Const:
		in.n = r.littleEndian(4)
	case op == opF64Const:
		in.n = r.littleEndian(8)
	case op == opCallIndirect, op == opMemoryCopy:
		r.expect(0)
		r.expect(0)
	case op == opMemoryFill:
		r.expect(0)
	case op.isNumeric(), op == opUnreachable, op == opNop, op == opEnd, op == opReturn:
	default:
		r.failed = true
	}
	return in
}

// declare starts a body with its locals, which are those after the parameters.
func (b *Body) declare(locals []ValueType) {
	var runs []byte
	for i, kind := range locals {
		if i == 0 || kind != locals[i-1] {
			runs = append(runs, 0, byte(kind))
		}
		runs[len(runs)-2]++ // there are too few locals for a second byte
	}
	b.unsigned(int64(len(runs) / 2))
	b.Code = append(b.Code, runs...)
}

func (b *Body) unsigned(n int64) { b.Code = binary.AppendUvarint(b.Code, uint64(n)) }

func (b *Body) signed(n int64) {
	for ; n < -0x40 || n >= 0x40; n >>= 7 {
		b.Code = append(b.Code, byte(n)|0x80)
	}
	b.Code = append(b.Code, byte(n)&0x7f)
}

// write appends instructions that are all WebAssembly's own. The n of a block is its result's type, or 0 for none.
// After a br_table, its caller appends the labels.
func (b *Body) write(code ...instruction) {
	for _, in := range code {
		if in.op>>8 == prefix {
			b.Code = append(b.Code, prefix)
		}
		b.Code = append(b.Code, byte(in.op))
		switch op := in.op; {
		case in.symbol != nil:
			b.Relocations = append(b.Relocations, Relocation{len(b.Code), op == opCall, in.symbol, in.n})
		case op.within(opBlock, opIf) && in.n == 0:
			b.Code = append(b.Code, noResult)
		case op.within(opBlock, opIf), op.within(opBr, opBrTable), op.within(opLocalGet, opGlobalSet):
			b.unsigned(in.n)
		case op.isLoad(), op.isStore():
			b.Code = append(b.Code, op.alignment())
			b.unsigned(in.n)
		case op == opI32Const, op == opI64Const:
			b.signed(in.n)
		case op == opF32Const:
			b.Code = binary.LittleEndian.AppendUint32(b.Code, uint32(in.n))
		case op == opF64Const:
			b.Code = binary.LittleEndian.AppendUint64(b.Code, uint64(in.n))
		case op == opCallIndirect, op == opMemoryCopy:
			b.Code = append(b.Code, 0, 0)
		case op == opMemoryFill:
			b.Code = append(b.Code, 0)
		}
	}
}
