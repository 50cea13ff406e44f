package wasm

// This file shortens runs of instructions. Go's compiler keeps every integer in 64 bits, and reaches
// every address by way of one, so most of what goes is conversions.

import (
	"math"
	"slices"
)

// narrowLoads has, for each load of an i64, the load of an i32 that gives its low half.
var narrowLoads = map[opcode]opcode{opI64Load: opI32Load, opI64Load32U: opI32Load, opI64Load16U: opI32Load16U, opI64Load8U: opI32Load8U}

// opposite returns the comparison of integers that holds when op does not. Those of floats have none, because of NaN.
func opposite(op opcode) (_ opcode, ok bool) {
	// The comparisons of each type come in this order: eq, ne, lt_s, lt_u, gt_s, gt_u, le_s, le_u, ge_s, ge_u.
	opposites := [...]opcode{1, 0, 8, 9, 6, 7, 4, 5, 2, 3}
	switch {
	case op.within(opI32Eq, opI32GeU):
		return opI32Eq + opposites[op-opI32Eq], true
	case op.within(opI64Eq, opI64GeU):
		return opI64Eq + opposites[op-opI64Eq], true
	}
	return 0, false
}

// simplify applies the rules to a block.
func (b *block) simplify() {
	code := make([]instruction, 0, len(b.code))
	for _, in := range b.code {
		code = push(code, in)
	}
	if b.branch != nil {
		code = asCondition(code)
	}
	b.code = code
}

// negate turns code that leaves a condition into code that leaves the opposite.
func negate(code []instruction) []instruction { return asCondition(push(code, plain(opI32Eqz))) }

// asCondition shortens code whose result matters only for whether it is 0.
func asCondition(code []instruction) []instruction {
	for back(code, 1).op == opI32Eqz && back(code, 2).op == opI32Eqz {
		code = code[:len(code)-2]
	}
	return code
}

// back returns the nth instruction from the end, or one that no rule looks for.
func back(code []instruction, n int) instruction {
	if n > len(code) {
		return plain(opNop)
	}
	return code[len(code)-n]
}

// replace drops the last instructions of code, and pushes others.
func replace(code []instruction, drop int, others ...instruction) []instruction {
	code = code[:len(code)-drop]
	for _, in := range others {
		code = push(code, in)
	}
	return code
}

// push appends an instruction to code, or something shorter that does the same.
func push(code []instruction, in instruction) []instruction {
	last := back(code, 1)
	switch op := in.op; {
	case op == opWrap:
		return pushWrap(code)
	case op == opI64Eqz:
		return pushIsZero(code)
	case op == opI32Eqz:
		if other, ok := opposite(last.op); ok {
			return replace(code, 1, plain(other))
		}
	case op == opExtend && last == getSP:
		return replace(code, 1, plain(opFrameAddress))
	case op == opI64Add && last == with(opI64Const, 0):
		return replace(code, 1)
	case op == opI64Add && last.is(opI64Const) && back(code, 2).op == opFrameAddress && isOffset(last.n):
		return replace(code, 2, with(opFrameAddress, back(code, 2).n+last.n))
	case op == opI64Eq && last == with(opI64Const, 0):
		return replace(code, 1, plain(opI64Eqz))
	case op == opI64Ne && last == with(opI64Const, 0):
		return replace(code, 1, plain(opI64Eqz), plain(opI32Eqz))
	case op == opI64And && last == with(opI64Const, math.MaxUint32):
		return replace(code, 1, plain(opWrap), plain(opExtend))
	case op == opLocalGet && last == with(opLocalSet, in.n):
		return replace(code, 1, with(opLocalTee, in.n))
	case op.isLoad() && !in.inFrame:
		if offset, length := frameOffset(code); length > 0 {
			return replace(code, length, instruction{op: op, n: offset + in.n, inFrame: true})
		}
	case op.isStore() && !in.inFrame:
		value := operandStart(code)
		if offset, length := frameOffset(code[:value]); length > 0 {
			return append(slices.Delete(code, value-length, value), instruction{op: op, n: offset + in.n, inFrame: true})
		}
	}
	return append(code, in)
}

// isOffset reports whether n is small enough that a few such numbers add up to an offset of a load.
func isOffset(n int64) bool { return 0 <= n && n < 1<<28 }

// frameOffset returns the offset from SP of the address that code leaves, and how many instructions compute it.
// That is 0 if the address is not known to be in the frame.
func frameOffset(code []instruction) (offset int64, length int) {
	switch {
	case back(code, 1) == getSP:
		return 0, 1
	case back(code, 1).op == opWrap && back(code, 2).op == opFrameAddress:
		return back(code, 2).n, 2
	}
	return 0, 0
}

func pushWrap(code []instruction) []instruction {
	last := back(code, 1)
	if narrow, ok := narrowLoads[last.op]; ok {
		last.op = narrow
		return replace(code, 1, last)
	}
	switch {
	case last.op == opExtend:
		return replace(code, 1)
	case last.is(opI64Const):
		return replace(code, 1, with(opI32Const, int64(int32(last.n))))
	case last.op == opI64ShrU && back(code, 2) == with(opI64Const, pcBits) && back(code, 3).op == opI64Load:
		load := back(code, 3) // of a PC, for the index of its function
		load.op, load.n = opI32Load, load.n+pcBits/8
		return replace(code, 3, load)
	}
	return append(code, plain(opWrap))
}

func pushIsZero(code []instruction) []instruction {
	last := back(code, 1)
	if _, ok := narrowLoads[last.op]; ok && last.op != opI64Load || last.op == opExtend {
		return replace(code, 0, plain(opWrap), plain(opI32Eqz))
	}
	return append(code, plain(opI64Eqz))
}
