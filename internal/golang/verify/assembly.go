package verify

// The promises to code that Go's compiler did not make: it may overwrite the frame pointer, and it keeps its alignment.

import (
	"math/bits"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/verify/machine"
)

// checkFramePointer guards against assembly, and against code that is made at run time and called through a function
// value. Under stock, such code harms only profiles if it overwrites the frame pointer, as no address comes from it.
func checkFramePointer(c *comparison, f *findings) {
	inParallel(c.ours.funcs, func(_ int, fn *function) {
		if fn.Assembly {
			return
		}
		for _, call := range fn.calls {
			if !fn.flow.Code[call.at].Is(machine.CallsValue) && (call.callee == nil || !call.callee.losesFramePointer()) {
				continue
			}
			f.checked.Add(1)
			if use := fn.framePointerUseAfter(call.at); use >= 0 {
				f.breach(fn.Name, "%s uses the frame pointer, which the call at %s may overwrite", fn.source(use), fn.source(call.at))
			}
		}
	})
}

// losesFramePointer reports whether fn is assembly that writes to the frame pointer and has no frame to save it in.
// The runtime's own does so on purpose, when it switches to another stack.
func (fn *function) losesFramePointer() bool {
	sets := func(in machine.Instruction) bool { return in.Is(machine.SetsFramePointer) }
	return fn.Assembly && fn.Frame == 0 && !inRuntime(fn.Name) && slices.ContainsFunc(fn.flow.Code, sets)
}

// framePointerUseAfter returns the index of an instruction that can use the frame pointer as a call left it, or -1.
func (fn *function) framePointerUseAfter(call int) int {
	use := -1
	// scan reports whether the instructions pass the call's value on.
	scan := func(start, end int) bool {
		for i := start; i < end && use < 0; i++ {
			in := fn.flow.Code[i]
			if in.Is(machine.UsesFramePointer) {
				use = i
			} else if in.Is(machine.SetsFramePointer) {
				return false
			}
		}
		return use < 0
	}
	if block := fn.flow.BlockOf(call); scan(call+1, block.End) {
		machine.Search(block, func(b *machine.Block) bool { return scan(b.Start, b.End) })
	}
	return use
}

// stockAlignment returns the largest that all of the stock build's assembly has.
func (c *comparison) stockAlignment() uint64 {
	var entries uint64
	for _, fn := range c.stock.funcs {
		if fn.Assembly {
			entries |= fn.Entry
		}
	}
	return 1 << bits.TrailingZeros64(entries)
}

func checkAlignment(c *comparison, f *findings) {
	if c.ours.isWasm() {
		f.skip("anything, because a function of WebAssembly has no address to align")
		return
	}
	// A mocking library writes a jump at a function's entry, and some unlock only the page of its first byte.
	const pageBytes, jumpBytes = 4096, 16
	alignment := c.stockAlignment()
	for _, fn := range c.ours.funcs {
		if alignment >= jumpBytes && fn.Entry%pageBytes > pageBytes-jumpBytes {
			f.breach(fn.Name, "it starts at %#x, in the last %d bytes of a page", fn.Entry, jumpBytes)
		}
	}
	for _, root := range c.roots {
		fn := root.bodies[ours].fn
		if !fn.Assembly {
			continue
		}
		f.checked.Add(1)
		if fn.Entry%alignment != 0 {
			f.breach(fn.Name, "it starts at %#x, which is not a multiple of %d", fn.Entry, alignment)
		}
	}
}
