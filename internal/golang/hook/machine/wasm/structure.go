package wasm

// This file writes a function's blocks as WebAssembly's nested blocks, loops and ifs. A jump forwards is a branch out
// of a block that ends at its target. The outermost blocks all start at the top, where a table leads to the entries.
// Every label is opened in case it is needed, and those that no branch names are left out at the end.

import "slices"

// A label is a block, a loop or an if of WebAssembly.
type label struct {
	used  bool
	depth int64 // how many labels are around it
}

// A step is an instruction, with the label that it opens, ends or branches to.
type step struct {
	instruction
	label *label
}

// A writer lays out one function.
type writer struct {
	*function
	loopEnds []int
	sources  []span

	steps []step
	table []*label // for each PC, with the default last
	// For each block, these have the label that ends before it, and the loop that starts with it.
	before, around []*label
	// These lead to the table again, to the call of sigpanic, and to the return that unwinds.
	dispatch, fault, unwind label
}

// structure returns the code of a function whose loops have been found.
func (f *function) structure(loopEnds []int) Body {
	count := len(f.blocks)
	w := &writer{function: f, loopEnds: loopEnds, sources: f.sources(), before: make([]*label, count), around: make([]*label, count)}
	w.add(plain(opBlock), &w.unwind)
	w.add(with(opBlock, int64(I32)), &w.fault)
	w.add(plain(opLoop), &w.dispatch)
	w.region(0, count, true)
	w.add(plain(opEnd), &w.dispatch)
	w.dropUnusedLabels()
	if w.steps[len(w.steps)-1].op == opEnd { // validation does not know that nothing runs past it
		w.code(plain(opUnreachable))
	}
	if w.fault.used {
		w.add(plain(opEnd), &w.fault)
		w.code(f.address(0), faultRoutine.call(), plain(opReturn))
	}
	if w.unwind.used {
		w.add(plain(opEnd), &w.unwind)
		w.code(with(opI32Const, 1))
	}
	if last := len(w.steps) - 1; w.steps[last].op == opReturn {
		w.steps = w.steps[:last]
	}
	return w.encode()
}

func (w *writer) add(in instruction, l *label) {
	if in.op == opBr || in.op == opBrIf {
		l.used = true
	}
	w.steps = append(w.steps, step{in, l})
}

func (w *writer) code(code ...instruction) {
	for _, in := range code {
		switch in.op {
		case opUnwindIf:
			w.add(plain(opBrIf), &w.unwind)
		case opFaultAtIf:
			w.add(plain(opBrIf), &w.fault)
			w.code(plain(opDrop))
		case opGrowIf:
			w.code(plain(opIf), w.address(0), pushRoutines[0].call(), call(in.symbol), plain(opReturn), plain(opEnd))
		default:
			w.add(in, nil)
		}
	}
}

// region writes the blocks from start up to end, which only the table enters anywhere but at the start.
func (w *writer) region(start, end int, hasTable bool) {
	var bounds []int // of its parts, each of which is a loop, an if or a single block
	for i := start; i < end; i = w.partEnd(i, end) {
		bounds = append(bounds, i)
	}
	for _, i := range slices.Backward(bounds) {
		if i > start || hasTable {
			w.before[i] = new(label)
			w.add(plain(opBlock), w.before[i])
		}
	}
	if hasTable {
		w.writeTable()
	}
	for n, i := range bounds {
		if i > start || hasTable {
			w.add(plain(opEnd), w.before[i])
		}
		partEnd := end
		if n+1 < len(bounds) {
			partEnd = bounds[n+1]
		}
		w.part(i, partEnd)
	}
}

func (w *writer) opensLoop(i int) bool { return w.loopEnds[i] > 0 && w.around[i] == nil }

// partEnd returns the end of the part that starts with a block, in a region that ends at limit.
func (w *writer) partEnd(i, limit int) int {
	if w.opensLoop(i) {
		return w.loopEnds[i]
	}
	// An if saves bytes where the block that it skips to needs no other label.
	b := w.blocks[i]
	if b.branch == nil || min(b.branch.index, b.next.index) != i+1 {
		return i + 1
	}
	end := max(b.branch.index, b.next.index)
	if end > limit || w.sources[end].first < i {
		return i + 1
	}
	for inner := i + 1; inner < end; inner++ {
		if s := w.sources[inner]; s.first < i || s.last >= end || w.loopEnds[inner] > end {
			return i + 1
		}
	}
	return end
}

func (w *writer) part(start, end int) {
	b := w.blocks[start]
	if w.opensLoop(start) {
		w.around[start] = new(label)
		w.add(plain(opLoop), w.around[start])
		w.region(start, end, false)
		w.add(plain(opEnd), w.around[start])
		return
	}
	isIf := end > start+1
	code, branch, next := b.code, b.branch, b.next
	// An if runs the following block when its condition holds, and a branch when it does not.
	if branch != nil && (branch.index == start+1) != isIf {
		code, branch, next = negate(code), next, branch
	}
	w.code(code...)
	if isIf {
		outer, inner := w.before[end], &label{used: true}
		w.before[end] = inner
		w.add(plain(opIf), inner)
		w.region(start+1, end, false)
		w.add(plain(opEnd), inner)
		w.before[end] = outer
		return
	}
	if branch != nil {
		w.jump(opBrIf, b, branch)
	}
	if next != nil && next.index != start+1 {
		w.jump(opBr, b, next)
	}
}

func (w *writer) jump(op opcode, from, to *block) {
	switch {
	case to.index > from.index:
		w.add(plain(op), w.before[to.index])
	case w.loopEnds[to.index] > 0:
		w.add(plain(op), w.around[to.index])
	default:
		w.code(with(opI32Const, to.pc), with(opLocalSet, localPC))
		w.add(plain(op), &w.dispatch)
	}
}

// writeTable writes the branch to the entry that the function's parameter names. No other value of that can occur.
func (w *writer) writeTable() {
	entries := slices.SortedFunc(slices.Values(w.entries), func(a, b entry) int { return int(a.pc - b.pc) })
	last := entries[len(entries)-1].block
	for len(entries) > 0 && entries[len(entries)-1].block == last {
		entries = entries[:len(entries)-1]
	}
	switch {
	case len(entries) == 0 && last.index == 0:
		return
	case len(entries) == 1 && entries[0].block.index == 0:
		w.code(with(opLocalGet, localPC))
		w.add(plain(opBrIf), w.before[last.index])
		return
	}
	for _, e := range entries {
		for int64(len(w.table)) <= e.pc {
			w.table = append(w.table, w.before[e.block.index])
		}
	}
	w.table = append(w.table, w.before[last.index])
	for _, l := range w.table {
		l.used = true
	}
	w.code(with(opLocalGet, localPC), with(opBrTable, int64(len(w.table)-1)))
}

func (w *writer) dropUnusedLabels() {
	w.steps = slices.DeleteFunc(w.steps, func(s step) bool { return s.label != nil && !s.label.used })
}

// encode declares the locals that are still in use, and gives each branch its label's distance.
func (w *writer) encode() (body Body) {
	var used localSet
	for _, s := range w.steps {
		if s.op.isLocal() {
			used.add(s.n)
		}
	}
	var declared []ValueType
	var indexes [maxLocals]int64
	for i := int64(localSP); i < int64(len(w.locals)); i++ {
		if used.has(i) {
			declared = append(declared, w.locals[i])
			indexes[i] = int64(len(declared))
		}
	}
	body.declare(declared)

	var depth int64
	for _, s := range w.steps {
		switch {
		case s.op.isLocal():
			s.n = indexes[s.n]
		case s.label == nil:
		case s.op == opEnd:
			depth--
		case s.op == opBr, s.op == opBrIf:
			s.n = depth - 1 - s.label.depth
		default:
			s.label.depth = depth
			depth++
		}
		body.write(s.instruction)
		if s.op == opBrTable {
			for _, l := range w.table {
				body.unsigned(depth - 1 - l.depth)
			}
		}
	}
	body.write(plain(opEnd))
	return body
}
