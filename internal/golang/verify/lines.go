package verify

// The promise of lines. The truth about an instruction is in the binary's own DWARF. For a function that both
// builds compile alike, it is also in the stock binary's tables, which is all that a stripped binary can be held to.

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"sort"

	"github.com/mlpolicy/mlpolicy/internal/golang/verify/exe"
	"github.com/mlpolicy/mlpolicy/internal/golang/verify/machine"
)

// maxLineDistance is how far off the line of an instruction may be, where it need not be exact.
const maxLineDistance = 3

func checkLines(c *comparison, f *findings) {
	if c.ours.hasDWARF {
		inParallel(c.ours.funcs, func(_ int, fn *function) {
			if len(fn.debug.Rows) == 0 {
				return
			}
			f.checked.Add(1)
			if problem := fn.compareWithDWARF(); problem != "" {
				f.breach(fn.Name, "%s", problem)
			}
		})
	}
	inParallel(c.roots, func(_ int, root *pair) {
		if !root.sameInlining() {
			return
		}
		if !c.ours.hasDWARF {
			f.checked.Add(1)
		}
		if problem := compareWithStock(root.bodies[stock].fn, root.bodies[ours].fn); problem != "" {
			f.breach(root.name(), "%s", problem)
		}
	})
	switch {
	case c.ours.isWasm():
		f.skip("%d functions that cannot be compared with their stock code, and the lines of all but calls, because WebAssembly has no DWARF",
			len(c.ours.funcs)-int(f.checked.Load()))
	case !c.ours.hasDWARF:
		f.skip("%d functions that cannot be compared with their stock code, and the lines that need not be exact, because there is no DWARF",
			len(c.ours.funcs)-int(f.checked.Load()))
	case c.ours.arch == nil:
		f.skip("whether a line that is at most %d away had to be exact, because %s", maxLineDistance, c.ours.unreadable)
	}
}

// whyExact returns the kind of an instruction whose position must be exact, or "".
func (fn *function) whyExact(i int) string {
	code := fn.flow.Code
	switch {
	case code[i].IsCall():
		return "a call"
	case i > 0 && code[i-1].IsCall() && !code[i-1].Is(machine.NoReturn):
		return "the instruction after a call"
	case code[i].Is(machine.MayFault):
		return "an instruction that can fault"
	case fn.loopOf(i) != nil:
		return "an instruction in a loop"
	}
	return ""
}

// compareWithDWARF describes the first instruction whose position is too far from the debugger's, or returns "".
func (fn *function) compareWithDWARF() string {
	truth := newDebugView(fn)
	if len(fn.flow.Code) == 0 {
		for _, row := range fn.debug.Rows {
			if !truth.agrees(row.Offset, maxLineDistance) {
				return truth.mismatch("an instruction", row.Offset)
			}
		}
	}
	for i, in := range fn.flow.Code {
		// The assembler pads with instructions that belong to no line.
		if in.Kind == machine.Nop || in.Kind == machine.Trap {
			continue
		}
		// The DWARF has no row for a wrapper's first instructions, whose position is where its state machine starts.
		if in.Offset < fn.debug.Rows[0].Offset || truth.agrees(in.Offset, 0) || truth.hasNoLine(i) {
			continue
		}
		if why := fn.whyExact(i); why != "" {
			return truth.mismatch(why, in.Offset)
		}
		if !truth.agrees(in.Offset, maxLineDistance) || !truth.blockHasLine(i) {
			return truth.mismatch("an instruction", in.Offset)
		}
	}
	return ""
}

// A debugView answers from a function's DWARF what the runtime answers from its tables.
type debugView struct {
	*function
	// callAt has, for each byte of code, 1 more than the index of the innermost inlined call.
	callAt []int32
	// The last file and frame that were found to agree. Most instructions have those of the one before.
	fileNumber int32
	fileName   string
	frame      *frame
	call       int
}

func newDebugView(fn *function) *debugView {
	v := &debugView{function: fn, callAt: make([]int32, len(fn.Code))}
	for i, inlined := range fn.debug.Inlined {
		for _, span := range inlined.Ranges {
			for offset := span[0]; offset < min(span[1], uint32(len(fn.Code))); offset++ {
				v.callAt[offset] = int32(i + 1)
			}
		}
	}
	return v
}

func (v *debugView) rowAt(offset uint32) exe.Row {
	rows := v.debug.Rows
	return rows[max(0, sort.Search(len(rows), func(i int) bool { return rows[i].Offset > offset })-1)]
}

// agrees reports whether the runtime has the debugger's file and frames at an offset, and a line within some distance.
func (v *debugView) agrees(offset uint32, distance int32) bool {
	row, at := v.rowAt(offset), v.placeAt(offset)
	if max(row.Line-at.line, at.line-row.Line) > distance {
		return false
	}
	if number := v.Files.At(offset); number != v.fileNumber || row.File != v.fileName {
		// The two spell the folder differently.
		if path.Base(v.FileName(number)) != path.Base(row.File) {
			return false
		}
		v.fileNumber, v.fileName = number, row.File
	}
	if call := int(v.callAt[offset]) - 1; at.frame != v.frame || call != v.call {
		if !v.sameFrames(at.frame, call) {
			return false
		}
		v.frame, v.call = at.frame, call
	}
	return true
}

// hasNoLine reports whether an instruction is one of the moves between blocks to which the stock compiler gives no line.
// The DWARF's last row then runs on into its block, while the runtime's table may take up the block's own line.
func (v *debugView) hasNoLine(i int) bool {
	in, first := v.flow.Code[i], v.flow.Code[v.flow.BlockOf(i).Start]
	row := v.rowAt(in.Offset)
	return !in.IsCall() && !in.Is(machine.MayFault) && row.Offset < first.Offset && v.agrees(row.Offset, 0)
}

// initializer matches the functions in which the compiler initializes a package's variables.
var initializer = regexp.MustCompile(`\.(init|map\.init\.\d+)$`)

// sameFrames compares a frame with the debugger's inlined call at an index, and so on out to the function's own.
func (v *debugView) sameFrames(f *frame, call int) bool {
	for f.from != nil && call >= 0 {
		inlined := v.debug.Inlined[call]
		// The stock compiler drops the mark of a call that it turns into the initial value of a variable.
		if f.name == inlined.Name && f.unmarked && initializer.MatchString(v.Name) {
			return true
		}
		if f.name != inlined.Name || f.from.line != inlined.Line {
			return false
		}
		f, call = f.from.frame, inlined.Parent
	}
	return f.from == nil && call < 0
}

// blockHasLine reports whether the runtime's line for an instruction is the true one of another in its block and frame.
func (v *debugView) blockHasLine(i int) bool {
	block, offset := v.flow.BlockOf(i), v.flow.Code[i].Offset
	return slices.ContainsFunc(v.flow.Code[block.Start:block.End], func(in machine.Instruction) bool {
		return v.rowAt(in.Offset).Line == v.places[i].line && v.callAt[in.Offset] == v.callAt[offset]
	})
}

func (v *debugView) mismatch(what string, offset uint32) string {
	row, truth := v.rowAt(offset), ""
	for call := int(v.callAt[offset]) - 1; call >= 0; call = v.debug.Inlined[call].Parent {
		truth += inlinedAt(v.debug.Inlined[call].Name, v.debug.Inlined[call].Line)
	}
	return fmt.Sprintf("%s at +%#x is from %s:%d%s, but the runtime says %s", what, offset, row.File, row.Line, truth, v.trace(offset))
}

func inlinedAt(name string, line int32) string {
	return fmt.Sprintf(" in %s from line %d", name, line)
}

// trace returns the runtime's position for an offset, with its inlined frames.
func (fn *function) trace(offset uint32) string {
	text := fn.sourceAt(offset)
	for f := fn.placeAt(offset).frame; f.from != nil; f = f.from.frame {
		text += inlinedAt(f.name, f.from.line)
	}
	return text
}

// compareWithStock takes two builds of a function with the same inlining. Their calls are the same, in any order.
// Their jumps and padding may differ, but any other line that must be exact under stock is still some instruction's.
func compareWithStock(before, after *function) string {
	callsOn := make(map[int32][]*call)
	for _, now := range after.calls {
		callsOn[now.line] = append(callsOn[now.line], now)
	}
	for _, was := range before.calls {
		// Where a recovered panic resumes, the compiler puts this call on the line of whatever code comes before it.
		if was.name == "runtime.deferreturn" || before.isGenerated(was.at) {
			continue
		}
		if !slices.ContainsFunc(callsOn[was.line], func(now *call) bool { return samePlace(was.place, now.place) }) {
			return fmt.Sprintf("a call is from %s, but the runtime gives that place to none", before.trace(before.flow.Code[was.at].Offset))
		}
	}
	type line struct {
		function string
		number   int32
	}
	lines := make(map[line]bool)
	for i, at := range after.places {
		if i == 0 || at != after.places[i-1] {
			lines[line{at.frame.name, at.line}] = true
		}
	}
	for i, in := range before.flow.Code {
		at := before.places[i]
		// An instruction with no position has the line of the one before it, and no inlined frame.
		if i > 0 && at.frame.from == nil && at.line == before.places[i-1].line || before.isGenerated(i) {
			continue
		}
		if why := before.whyExact(i); why != "" && in.Kind != machine.Nop && in.Kind != machine.Jump && !lines[line{at.frame.name, at.line}] {
			return fmt.Sprintf("%s is from %s, but the runtime gives that line to none", why, before.trace(in.Offset))
		}
	}
	return ""
}

// isGenerated reports whether an instruction has no source. The stock compiler also says that of some comparisons of structs, by mistake.
func (fn *function) isGenerated(i int) bool {
	return fn.places[i].line == 1 && fn.FileName(fn.Files.At(fn.flow.Code[i].Offset)) == "<autogenerated>"
}

func samePlace(a, b place) bool {
	if a.line != b.line || a.frame.name != b.frame.name || (a.frame.from == nil) != (b.frame.from == nil) {
		return false
	}
	return a.frame.from == nil || samePlace(a.frame.from.place, b.frame.from.place)
}
