package wasm

// This file turns the assembler's code back into basic blocks. The assembler gives every function this frame:
//
//	global.get SP; local.set SP
//	block                           // to unwind; only if there are calls
//	  loop                          // to jump; only if there are jumps
//	    block ... block             // one for each segment
//	    local.get PC; br_table
//	    end  segment  end  segment  // one starts after each call, and at each of the compiler's blocks
//	  end
//	  unreachable
//	end
//	i32.const 1
//
// Inside a segment it writes fixed sequences for jumps, calls and checks. Each becomes an edge or one instruction,
// and the local copy of SP is left out. Anything else that branches, or that touches SP, fails the whole function.

import "slices"

const (
	stackGuardOffset = 2 * wordSize // in a goroutine's g
	smallFrame       = 128          // a frame of up to this size fits below the guard
)

// A lifter reads one function's code from the start. After a mismatch it takes nothing more.
type lifter struct {
	*function
	rest   []instruction
	failed bool

	table    []int64  // the segment of each PC
	segments []*block // the first block of each
	// These are the depths of the two outer labels, from the segment that is being read.
	jumpDepth, unwindDepth int64
}

// lift returns the blocks of a function, and reports whether all its code was as expected.
func lift(self *Symbol, body Body) (*function, bool) {
	locals, code, table, ok := decode(body)
	if !ok || len(table) == 0 {
		return nil, false
	}
	l := &lifter{function: &function{self: self, locals: locals}, rest: code, table: table}
	l.expect(reloadSP...)
	outer := l.takeAll(plain(opBlock))
	hasLoop := l.take(plain(opLoop))
	opened := outer + l.takeAll(plain(opBlock))
	l.expect(with(opLocalGet, localPC), with(opBrTable, int64(len(table)-1)))
	count := slices.Max(table) + 1
	hasUnwind := opened == count+1
	if !hasUnwind && opened != count || hasLoop && outer != opened-count || slices.Min(table) < 0 {
		return nil, false
	}

	l.findSegments(count)
	l.enterAt(0)
	for i := range count {
		l.expect(plain(opEnd))
		l.jumpDepth, l.unwindDepth = -1, count-1-i
		if hasLoop {
			l.jumpDepth, l.unwindDepth = l.unwindDepth, l.unwindDepth+1
		}
		l.segment(l.segments[i], l.segments[i+1])
	}
	// Without the loop, the last segment has taken in the unreachable.
	if hasLoop {
		l.expect(plain(opEnd), plain(opUnreachable))
	}
	if hasUnwind {
		l.expect(plain(opEnd), with(opI32Const, 1))
	}
	l.expect(plain(opEnd))
	l.blocks = append(l.blocks, l.segments[count])
	return l.function, !l.failed && len(l.rest) == 0 && table[0] == 0 && !slices.ContainsFunc(l.blocks, isUnbalanced)
}

// findSegments makes a block for the start of each segment, and one more for the last to run into.
func (l *lifter) findSegments(count int64) {
	for range count {
		l.segments = append(l.segments, &block{pc: noPC})
	}
	for pc, segment := range slices.Backward(l.table) {
		l.segments[segment].pc = int64(pc)
	}
	l.segments = append(l.segments, &block{pc: noPC, code: []instruction{plain(opUnreachable)}})
}

func (l *lifter) blockAt(pc int64) *block {
	if pc < 0 || pc >= int64(len(l.table)) {
		l.failed = true
		return l.segments[0]
	}
	return l.segments[l.table[pc]]
}

// enterAt notes that the runtime may start the function at a PC.
func (l *lifter) enterAt(pc int64) { l.entries = append(l.entries, entry{pc, l.blockAt(pc)}) }

// take takes some instructions if they come next.
func (l *lifter) take(code ...instruction) bool {
	if l.failed || len(l.rest) < len(code) || !slices.Equal(l.rest[:len(code)], code) {
		return false
	}
	l.rest = l.rest[len(code):]
	return true
}

func (l *lifter) expect(code ...instruction) { l.failed = !l.take(code...) }

func (l *lifter) takeAll(in instruction) (count int64) {
	for l.take(in) {
		count++
	}
	return count
}

// peek returns an instruction that is still to come, or an end if there are not so many.
func (l *lifter) peek(i int) instruction {
	if l.failed || i >= len(l.rest) {
		return plain(opEnd)
	}
	return l.rest[i]
}

// segment reads a segment into b and the blocks after it.
func (l *lifter) segment(b, following *block) {
	l.blocks = append(l.blocks, b)
	split := func() *block {
		b = &block{pc: noPC}
		l.blocks = append(l.blocks, b)
		return b
	}
	if len(l.blocks) == 1 {
		l.stackCheck(b)
	}
	for l.peek(0).op != opEnd {
		if target := l.jump(0); target != nil {
			b.next = target
			split()
		} else if l.take(plain(opIf)) {
			if b.branch = l.jump(1); b.branch == nil {
				l.nilCheck(b)
			} else {
				from := b
				from.next = split()
			}
			l.expect(plain(opEnd))
		} else if l.statement(b) {
			split()
		}
	}
	b.next = following
}

// statement reads an instruction, or a sequence with no branch inside the function. It reports whether that ends the block.
func (l *lifter) statement(b *block) (leaves bool) {
	if call, ok := l.goCall(0); ok {
		return l.resumableCall(b, call)
	}
	if size, ok := l.moveSP(opI32Add); ok {
		l.epilogue(b, size)
		return true
	}
	if size, ok := l.moveSP(opI32Sub); ok { // the frame of a function that does not check its stack
		b.code = append(b.code, moveSP(-size)...)
		return false
	}
	if l.tailCall(b) {
		return true
	}

	in := l.peek(0)
	l.expect(in)
	switch op := in.op; {
	case in == with(opLocalGet, localSP):
		in = getSP
	case op == opCall && (in.symbol.isWriteBarrier() || in.symbol.is(divide)):
		l.expect(reloadSP...) // neither can move the stack
	case op.within(opBlock, opCallIndirect), op.isLocal() && in.n <= localSP, in == setSP, in.symbol.is(l.self) && in.n != 0:
		l.failed = true
	}
	b.code = append(b.code, in)
	return in.op == opUnreachable
}

// jump takes a jump from inside some ifs, and returns its target. It returns nil if none comes next.
func (l *lifter) jump(ifs int64) *block {
	pc := l.peek(0).n
	if l.jumpDepth < 0 || !l.take(with(opI32Const, pc), with(opLocalSet, localPC), with(opBr, l.jumpDepth+ifs)) {
		return nil
	}
	return l.blockAt(pc)
}

// moveSP takes an addition to SP or a subtraction from it, if that comes next.
func (l *lifter) moveSP(op opcode) (size int64, ok bool) {
	size = l.peek(1).n
	return size, l.take(with(opLocalGet, localSP), with(opI32Const, size), plain(op), with(opLocalTee, localSP), setSP)
}

// goCall takes a call from inside some ifs, if one comes next.
func (l *lifter) goCall(ifs int64) (_ instruction, ok bool) {
	address := l.peek(6)
	if address.op != opI64Const || !address.symbol.is(l.self) {
		return instruction{}, false
	}
	sp := with(opLocalGet, localSP)
	if !l.take(sp, with(opI32Const, wordSize), plain(opI32Sub), with(opLocalTee, localSP), setSP, sp, address, plain(opI64Store)) {
		return instruction{}, false
	}
	callee := l.peek(1).symbol
	if callee == nil || !l.take(with(opI32Const, 0), call(callee)) {
		callee = nil
		l.expect(with(opI64Const, pcBits), plain(opI64ShrU), plain(opWrap), with(opLocalSet, localPC))
		l.expect(with(opI32Const, 0), with(opLocalGet, localPC), plain(opCallIndirect))
	}
	l.expect(reloadSP...)
	l.expect(with(opBrIf, l.unwindDepth+ifs))
	return instruction{op: opGoCall, n: address.n, symbol: callee}, true
}

// resumableCall adds a call that is not inside an if, and reports whether it leaves the function for good.
func (l *lifter) resumableCall(b *block, call instruction) (leaves bool) {
	l.failed = l.failed || l.peek(0).op != opEnd
	if call.symbol.neverReturns() {
		b.code = append(b.code, call, plain(opReturn))
		b.panics = true
		return true
	}
	b.code = append(b.code, call, plain(opUnwindIf))
	l.enterAt(call.n)
	if call.symbol.is(deferreturn) { // where a recovered panic goes on
		l.enterAt(call.n - 1)
	}
	return false
}

func (l *lifter) nilCheck(b *block) {
	call, ok := l.goCall(1)
	l.failed = l.failed || !ok || !call.symbol.is(sigpanic)
	b.code = append(b.code, with(opFaultIf, call.n))
}

// stackCheck takes the check of the stack and the making of the frame, if the function starts with them.
func (l *lifter) stackCheck(b *block) {
	if !l.take(with(opLocalGet, localSP), with(opGlobalGet, globalG), plain(opWrap), with(opI32Load, stackGuardOffset)) {
		return
	}
	excess := l.peek(0).n
	if !l.take(with(opI32Const, excess), plain(opI32Add)) {
		excess = 0
	}
	l.expect(plain(opI32LeU), plain(opIf))
	call, _ := l.goCall(1)
	l.expect(plain(opEnd))
	size, ok := l.moveSP(opI32Sub)
	grows := call.symbol.is(morestack) || call.symbol.is(morestackNoContext)
	l.failed = l.failed || !ok || !grows || call.n != 0 || excess != max(size-smallFrame, 0)
	b.code = append(b.code, instruction{op: opEnter, n: size, symbol: call.symbol})
}

// epilogue takes what follows a first addition to SP.
func (l *lifter) epilogue(b *block, size int64) {
	if l.tailCall(b, moveSP(size)...) {
		return
	}
	if more, ok := l.moveSP(opI32Add); ok {
		size += more
	}
	l.expect(with(opI32Const, 0), plain(opReturn))
	b.code = append(b.code, with(opLeave, size))
}

// tailCall takes one if it comes next, and adds it after some other code.
func (l *lifter) tailCall(b *block, before ...instruction) bool {
	callee := l.peek(1).symbol
	if callee == nil || !l.take(with(opI32Const, 0), call(callee), getSP, with(opLocalSet, localSP), plain(opReturn)) {
		return false
	}
	b.code = slices.Concat(b.code, before, []instruction{with(opI32Const, 0), call(callee), plain(opReturn)})
	return true
}

// isUnbalanced reports whether a block takes an operand from another, or leaves any but its condition.
func isUnbalanced(b *block) bool {
	depth := 0
	for _, in := range b.code {
		operands, results := in.effect()
		if depth < operands {
			return true
		}
		depth += results - operands
	}
	if b.branch != nil {
		depth--
	}
	return depth != 0
}
