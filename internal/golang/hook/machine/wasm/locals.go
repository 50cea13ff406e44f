package wasm

// This file keeps values out of locals. The compiler treats those as registers, and stores in one every value that
// it loads from the frame, or that it does not use at once.

import "slices"

// A localSet has a bit for each local.
type localSet uint64

func (s localSet) has(local int64) bool { return s&(1<<local) != 0 }
func (s *localSet) add(local int64)     { *s |= 1 << local }

// before returns the locals whose values are still needed before an instruction, if s has those after it.
func (s localSet) before(in instruction) localSet {
	switch in.op {
	case opLocalGet:
		return s | 1<<in.n
	case opLocalSet, opLocalTee:
		return s &^ (1 << in.n)
	}
	return s
}

// liveOut returns the locals whose values are still needed after each block.
func (f *function) liveOut() []localSet {
	in, out := make([]localSet, len(f.blocks)), make([]localSet, len(f.blocks))
	for changed := true; changed; {
		changed = false
		for i, b := range slices.Backward(f.blocks) {
			for next := range b.successors {
				out[i] |= in[next.index]
			}
			live := out[i]
			for _, in := range slices.Backward(b.code) {
				live = live.before(in)
			}
			changed = changed || live != in[i]
			in[i] = live
		}
	}
	return out
}

// reach is how many instructions a value may be moved past. It keeps the time for a long block linear.
const reach = 64

// bypassLocals drops each value that is never read from its local, and computes one that is read once where that happens.
func (f *function) bypassLocals() {
	for i, live := range f.liveOut() {
		b := f.blocks[i]
		b.code = bypass(b.code, live)
		b.simplify()
	}
}

// bypass works back from the end of a block, where live has the locals that are needed.
func bypass(code []instruction, live localSet) []instruction {
	var seen []instruction // in reverse
	var after []localSet   // what is live after each of those
	for len(code) > 0 {
		in := code[len(code)-1]
		code = code[:len(code)-1]
		if in.op == opLocalTee && !live.has(in.n) {
			continue
		}
		if in.op == opLocalSet {
			start := operandStart(code)
			value := slices.Clone(code[start:])
			if !live.has(in.n) && canDelay(value, nil) {
				code = code[:start]
				continue
			}
			if read := nextRead(seen, in.n); read >= 0 && !after[read].has(in.n) && canDelay(value, seen[read+1:]) {
				// The value takes the place of the read, and the work goes on from there.
				between := seen[read+1:]
				slices.Reverse(between)
				code = append(append(code[:start], between...), value...)
				live, seen, after = after[read], seen[:read], after[:read]
				continue
			}
		}
		seen, after = append(seen, in), append(after, live)
		live = live.before(in)
	}
	slices.Reverse(seen)
	return seen
}

// nextRead returns the index of the first read of a local in code that is in reverse.
// It returns -1 if that is out of reach, or if the local is written first.
func nextRead(reversed []instruction, local int64) int {
	for i := len(reversed) - 1; i >= max(len(reversed)-reach, 0); i-- {
		if in := reversed[i]; in.op.isLocal() && in.n == local {
			if in.op == opLocalGet {
				return i
			}
			break
		}
	}
	return -1
}

var reloadSP = []instruction{getSP, with(opLocalSet, localSP)}

// cacheSP reads SP from its local, which is faster than the global. It sets that local at each entry, and whenever SP changes.
// Every call that may move the stack ends its block, and is followed by an entry.
func (f *function) cacheSP() {
	isEntry := make([]bool, len(f.blocks))
	for _, e := range f.entries {
		isEntry[e.block.index] = true
	}
	for i, b := range f.blocks {
		if b.panics { // the global is as short, and needs no copy kept for it
			continue
		}
		var code []instruction
		if isEntry[i] {
			code = append(code, reloadSP...)
		}
		for at, in := range b.code {
			if in == getSP {
				in = with(opLocalGet, localSP)
			}
			code = append(code, in)
			if in == setSP || in.op == opUnwindIf && at+1 < len(b.code) || in.op == opUnwindIf && !isEntry[b.next.index] {
				code = append(code, reloadSP...)
			}
		}
		b.code = code
	}
	for i, live := range f.liveOut() {
		b := f.blocks[i]
		b.code = teeSP(bypass(b.code, live))
	}
}

// teeSP sets the local from the value that the global gets, and not from the global.
func teeSP(code []instruction) (short []instruction) {
	for _, in := range code {
		switch {
		case in == with(opLocalSet, localSP) && back(short, 1) == getSP && back(short, 2) == setSP:
			short = append(short[:len(short)-2], with(opLocalTee, localSP), setSP)
		case in.op == opLocalGet && back(short, 1) == with(opLocalSet, in.n):
			short[len(short)-1].op = opLocalTee
		default:
			short = append(short, in)
		}
	}
	return short
}
