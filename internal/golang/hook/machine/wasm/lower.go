package wasm

// This file writes out the instructions that stand for sequences, in line or as calls of routines.
//
// A call pushes a return address, which is the function's index above a place in it. When the call has returned, that
// word is still there, just below SP: the runtime reads it to resume the function. So the next call needs to store only
// its own place, which is a much shorter constant. The word is then said to be stamped.

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

// A lowering rewrites one block.
type lowering struct {
	*function
	compact [goshape.Parts]bool
	code    []instruction
	stamped bool
}

func (f *function) lower(compact [goshape.Parts]bool) {
	lowerings := make([]lowering, len(f.blocks))
	for i, b := range f.blocks {
		lowerings[i] = lowering{function: f, compact: compact, stamped: true}
		if b.panics { // which runs at most once in a call, and is slow anyway
			lowerings[i].compact[goshape.Moves] = true
		}
	}
	f.findUnstamped(lowerings)
	for i, b := range f.blocks {
		l := &lowerings[i]
		code := b.code
		if l.compact[goshape.Moves] {
			code = joinStores(code)
		}
		for _, in := range code {
			l.add(in)
			l.stamped = l.stampedAfter(in, l.stamped)
		}
		b.code = l.reachFrame()
	}
}

// findUnstamped marks the blocks that some path reaches without a stamp.
func (f *function) findUnstamped(lowerings []lowering) {
	lowerings[f.entries[0].block.index].stamped = false
	for changed := true; changed; {
		changed = false
		for i, b := range f.blocks {
			stamped := lowerings[i].stamped
			for _, in := range b.code {
				stamped = lowerings[i].stampedAfter(in, stamped)
			}
			for next := range b.successors {
				if !stamped && lowerings[next.index].stamped {
					lowerings[next.index].stamped, changed = false, true
				}
			}
		}
	}
}

func (l *lowering) stampedAfter(in instruction, before bool) bool {
	switch {
	case in.op == opGoCall:
		return true
	case in.op == opEnter:
		return l.sharesPrologue(in)
	case in.op == opCall && in.symbol.isWriteBarrier(): // which pushes its own return address when its buffer is full
		return before && l.barrierRoutine(in) != nil
	}
	return before && in != setSP
}

func (l *lowering) sharesPrologue(enter instruction) bool {
	return l.compact[goshape.Prologue] && enter.n < 1<<pcBits
}

// barrierRoutine returns the routine that makes a call of a write barrier and keeps the stamp, or nil.
func (l *lowering) barrierRoutine(call instruction) *Routine {
	if !l.compact[goshape.Moves] {
		return nil
	}
	return barrierRoutines[call.symbol.Name]
}

// address returns the constant for a place in the function.
func (f *function) address(pc int64) instruction {
	return instruction{op: opI64Const, n: pc, symbol: f.self}
}

func moveSP(by int64) []instruction {
	return []instruction{getSP, with(opI32Const, by), plain(opI32Add), setSP}
}

// stackGuard leaves the lowest SP at which the goroutine may make a small frame.
var stackGuard = []instruction{with(opGlobalGet, globalG), plain(opWrap), with(opI32Load, stackGuardOffset)}

func (l *lowering) emit(code ...instruction) { l.code = append(l.code, code...) }

func (l *lowering) add(in instruction) {
	switch {
	case in.op == opEnter && l.sharesPrologue(in):
		l.emit(l.address(in.n), enterRoutines[in.symbol.Name].call(), plain(opUnwindIf))
	case in.op == opEnter:
		l.emit(getSP)
		l.emit(stackGuard...)
		if in.n > smallFrame {
			l.emit(with(opI32Const, in.n-smallFrame), plain(opI32Add))
		}
		l.emit(plain(opI32LeU), instruction{op: opGrowIf, symbol: in.symbol})
		l.emit(moveSP(-in.n)...)
	case in.op == opLeave && l.compact[goshape.Epilogue]:
		l.emit(with(opI32Const, in.n), leaveRoutine.call(), plain(opReturn))
	case in.op == opLeave:
		l.emit(moveSP(in.n)...)
		l.emit(with(opI32Const, 0), plain(opReturn))
	case in.op == opGoCall && in.symbol == nil:
		l.indirectCall(in)
	case in.op == opGoCall:
		l.pushReturnAddress(in)
		l.emit(call(in.symbol))
	case in.op == opCall && l.barrierRoutine(in) != nil:
		l.emit(l.barrierRoutine(in).call())
	default:
		l.emit(in)
	}
}

// pushReturnAddress also leaves the callee's parameter, which is 0 for its start.
func (l *lowering) pushReturnAddress(goCall instruction) {
	address, store, routines := l.address(goCall.n), opI64Store, pushRoutines
	// The linker finds where a recovered panic goes on by the whole address before the call of deferreturn.
	if l.stamped && !goCall.symbol.is(deferreturn) {
		address, store, routines = with(opI32Const, goCall.n), opI32Store16, restampRoutines
	}
	if !l.compact[goshape.Moves] {
		l.emit(moveSP(-wordSize)...)
		l.emit(getSP, address, plain(store), with(opI32Const, 0))
		return
	}
	arguments := 0
	if offset, words := storedWords(back(l.code, 1)); words > 0 && offset == 0 {
		l.code, arguments = l.code[:len(l.code)-1], words
	}
	l.emit(address, routines[arguments].call())
}

// indirectCall needs the callee's index on top of its parameter. So it computes that last, if it can.
func (l *lowering) indirectCall(goCall instruction) {
	l.code = replace(l.code, 0, with(opI64Const, pcBits), plain(opI64ShrU), plain(opWrap))
	start := operandStart(l.code)
	index := slices.Clone(l.code[start:])
	if slices.ContainsFunc(index, func(in instruction) bool { return !in.onlyReads() || in == getSP }) {
		l.emit(with(opLocalSet, localPC))
		index = []instruction{with(opLocalGet, localPC)}
	} else {
		l.code = l.code[:start]
	}
	l.pushReturnAddress(goCall)
	for _, in := range index {
		if in.inFrame || in.op == opFrameAddress {
			in.n += wordSize
		}
		l.emit(in)
	}
	l.emit(plain(opCallIndirect))
}

// reachFrame returns the block's code with each access of the frame written out.
func (l *lowering) reachFrame() []instruction {
	code := l.code
	if l.compact[goshape.Moves] {
		code = outline(code)
	}
	lowered := make([]instruction, 0, len(code))
	for _, in := range code {
		switch {
		case in.op == opFrameAddress && in.n == 0:
			lowered = append(lowered, getSP, plain(opExtend))
		case in.op == opFrameAddress:
			lowered = append(lowered, getSP, with(opI32Const, in.n), plain(opI32Add), plain(opExtend))
		case in.op == opWrap && back(lowered, 1).op == opExtend:
			lowered = lowered[:len(lowered)-1]
		case in.inFrame && in.op.isLoad():
			lowered = append(lowered, getSP, with(in.op, in.n))
		case in.inFrame:
			lowered = append(slices.Insert(lowered, operandStart(lowered), getSP), with(in.op, in.n))
		case in.op == opFaultIf:
			lowered = append(slices.Insert(lowered, operandStart(lowered), with(opI32Const, in.n)), plain(opFaultAtIf))
		default:
			lowered = append(lowered, in)
		}
	}
	return lowered
}
