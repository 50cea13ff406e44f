package wasm

// This file turns the sequences that are most common in Go's code into calls of routines.

import "slices"

// storedWords returns the words of the frame that an instruction fills from its operands, if it does only that.
func storedWords(in instruction) (offset int64, words int) {
	if in.op == opI64Store && in.inFrame {
		return in.n, 1
	}
	if in.op == opCall && in.symbol.routine != nil {
		return in.symbol.routine.offset, in.symbol.routine.stores
	}
	return 0, 0
}

// joinStores makes one call of the stores to neighbouring words of the frame.
func joinStores(code []instruction) (joined []instruction) {
	for _, in := range code {
		if offset, words := storedWords(in); words == 1 {
			value := operandStart(joined)
			start, count := storedWords(back(joined[:value], 1))
			routine := storeRoutine(start, count+1)
			if count > 0 && start+int64(count)*wordSize == offset && routine != nil && !needsWords(joined[value:], start, offset) {
				joined, in = slices.Delete(joined, value-1, value), routine.call()
			}
		}
		joined = append(joined, in)
	}
	return joined
}

// needsWords reports whether an expression may depend on the frame between two offsets.
func needsWords(expression []instruction, start, end int64) bool {
	return slices.ContainsFunc(expression, func(in instruction) bool {
		if in.op.isLoad() {
			return !in.inFrame || in.n < end && start < in.n+wordSize
		}
		return !in.onlyReads() && in.op != opLocalTee
	})
}

// outline replaces what else a routine can do.
func outline(code []instruction) (short []instruction) {
	for _, in := range code {
		if routine := loadRoutines.at(in.n); in.op == opI32Load && in.inFrame && routine != nil {
			// This is a pointer's low half, and a routine that follows it takes all of it.
			short, in = append(short, routine.call()), plain(opWrap)
		}
		routine, length := routineFor(short, in)
		if routine != nil {
			short, in = short[:len(short)-length], routine.call()
		} else if in.op == opI64Store && !in.inFrame {
			value := operandStart(short)
			if routine := setFieldRoutines.at(in.n); routine != nil && short[value-1].op == opWrap {
				short, in = slices.Delete(short, value-1, value), routine.call()
			}
		}
		short = append(short, in)
	}
	return short
}

// routineFor returns the routine that does the work of an instruction and of some before it, and the number of those.
func routineFor(before []instruction, in instruction) (_ *Routine, length int) {
	last := back(before, 1)
	switch {
	case in.op == opI64Load && in.inFrame:
		return loadRoutines.at(in.n), 0
	case in.op == opI64Store && in.inFrame:
		return storeRoutine(in.n, 1), 0
	case in.op == opFrameAddress:
		return addressRoutines.at(in.n), 0
	case in.op == opI64Load && last.op == opWrap:
		return fieldRoutines.at(in.n), 1
	case in == plain(opI32Load) && last.op == opWrap && back(before, 2).symbol.is(writeBarrierFlag) && back(before, 2).n == 0:
		return markingRoutine, 2
	}
	return nil, 0
}
