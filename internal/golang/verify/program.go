package verify

// This file joins a binary's tables to its instructions. The result is, for each function, a graph of its blocks
// and a tree of its frames, in which each frame has its own instructions and the calls that it makes.

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/verify/exe"
	"github.com/mlpolicy/mlpolicy/internal/golang/verify/machine"
)

// A program is one build.
type program struct {
	file  *exe.File
	funcs []*function // as in file.Funcs
	// arch is nil if the instructions cannot be read, and unreadable then says why.
	arch       machine.Arch
	unreadable string
	// garbled names the compiled functions in which some bytes could not be decoded.
	garbled  []string
	hasDWARF bool
	// routines has those of outlining, by address.
	routines map[uint64]*routine
}

// A function is one that has a symbol.
type function struct {
	*exe.Func
	index int
	// flow has no instructions if they cannot be read, and in WebAssembly only the calls.
	flow *machine.Flow
	// places has the runtime's position for each instruction.
	places []place
	// frames has the function's own, and then one for each of Inlined.
	frames []*frame
	// calls are the real ones, in order of address. The stack check's are not among them.
	calls []*call
	// shared has its jumps to the routines that set up a frame, take it down or grow the stack.
	shared []sharedJump
	// outlined has its calls of the routines of outlining.
	outlined []outlinedCall
	// stack is the bytes that a call of it takes.
	stack                 int
	checksStack, noReturn bool
	debug                 exe.Debug
}

// A place is a line in a frame.
type place struct {
	frame *frame
	line  int32
}

// A frame is a function's own, or that of a call that is inlined in it.
type frame struct {
	name string
	// from is the inlined call, or nil.
	from *call
	// unmarked is set if no instruction has the position of that call.
	unmarked bool
	// code has the indices of its instructions, without those of the calls that are inlined in it.
	code []int32
	// calls are in the order of compareCalls.
	calls []*call
}

// A call is real or inlined. A tail call counts as a real one.
type call struct {
	place
	// name is the callee's, or "" if the call is indirect.
	name string
	// at is the index of the instruction, or of an inlined call's mark.
	at int
	// At most one of these is set.
	callee  *function
	inlined *frame
}

func compareCalls(a, b *call) int {
	return cmp.Or(cmp.Compare(a.line, b.line), strings.Compare(a.name, b.name))
}

// noReturn matches the functions after a call of which the compiler puts unrelated code.
var noReturn = regexp.MustCompile(`^runtime\.(gopanic|goPanic\w+|panic([a-z]\w*|Bounds\w*|Extend\w*|Simd\w*)|throw|block)$`)

// growsStack reports whether a function is one that only a stack check calls. The shared routines
// of the compact check have such names too.
func growsStack(name string) bool { return strings.HasPrefix(name, "runtime.morestack") }

// inRuntime reports whether a function is in the packages that the bundled profile applies Go's PGO to.
func inRuntime(name string) bool {
	return strings.HasPrefix(name, "runtime.") || strings.HasPrefix(name, "internal/runtime/")
}

func readProgram(file *exe.File) *program {
	p := &program{file: file, arch: machine.Archs[file.Setting("GOARCH")]}
	if p.arch == nil {
		p.unreadable = "verify reads the instructions of amd64 and arm64, and not those of " + file.Setting("GOARCH")
	}
	if mode := file.Setting("-buildmode"); mode == "plugin" || mode == "shared" {
		p.arch, p.unreadable = nil, "with -buildmode="+mode+" only the loader knows where a call leads"
	}
	for i, fn := range file.Funcs {
		p.funcs = append(p.funcs, &function{Func: fn, index: i, noReturn: noReturn.MatchString(fn.Name)})
	}
	p.routines = p.readRoutines()
	inParallel(p.funcs, func(_ int, fn *function) {
		p.readCode(fn)
		fn.readFrames()
	})
	unknown := func(in machine.Instruction) bool { return in.Kind == machine.Unknown }
	for _, fn := range p.funcs {
		if !fn.Assembly && slices.ContainsFunc(fn.flow.Code, unknown) {
			p.garbled = append(p.garbled, fn.Name)
		}
	}
	return p
}

func (p *program) isWasm() bool { return p.file.Setting("GOARCH") == "wasm" }

// describe gives each function its DWARF, if there is any.
func (p *program) describe(debug []exe.Debug) {
	for i := range debug {
		p.funcs[i].debug = debug[i]
		p.hasDWARF = p.hasDWARF || len(debug[i].Rows) > 0
	}
}

// funcAt returns the function that holds an address, or nil.
func (p *program) funcAt(address uint64) *function {
	if i := p.file.FuncAt(address); i >= 0 {
		return p.funcs[i]
	}
	return nil
}

// readCode decodes a function, and finds its real calls and its blocks.
func (p *program) readCode(fn *function) {
	code := callsAsCode(fn.Calls)
	if p.arch != nil && !symbol.IsOutlined(fn.Name) {
		code = p.arch.Decode(fn.Code, fn.Entry)
		p.readOutlinedCalls(fn, code)
		fn.stack = fn.Frame + p.arch.ReturnAddressBytes()
	}
	for i, in := range code {
		if in.Kind == machine.IndirectCall {
			fn.calls = append(fn.calls, &call{at: i})
		}
		if in.Kind != machine.Call && (in.Kind != machine.Jump || fn.Holds(in.Target)) {
			continue
		}
		callee := p.funcAt(in.Target)
		switch {
		case callee == nil:
		case fn.readSharedFrame(code, i, callee):
		case growsStack(callee.Name):
			// The function starts over afterwards, which is no loop.
			fn.checksStack = true
			code[i].Traits |= machine.NoReturn
			fn.readSharedGrowth(code, i, callee)
		case callee.noReturn:
			code[i].Traits |= machine.NoReturn
			fallthrough
		default:
			fn.calls = append(fn.calls, &call{name: callee.Name, at: i, callee: callee})
		}
	}
	fn.flow = machine.NewFlow(code, fn.Entry, p.jumpTables(fn, code))
}

// callsAsCode returns the calls of a function of WebAssembly as if they were all its instructions.
func callsAsCode(calls []exe.Call) (code []machine.Instruction) {
	for _, c := range calls {
		kind := machine.Call
		if c.Target == 0 {
			kind = machine.IndirectCall
		}
		code = append(code, machine.Instruction{Kind: kind, Offset: c.Offset, Target: c.Target})
	}
	slices.SortStableFunc(code, func(a, b machine.Instruction) int { return cmp.Compare(a.Offset, b.Offset) })
	return code
}

// jumpTables returns the targets of each jump through a table. Nothing stores a table's length,
// but it ends where another starts or where its entries leave the function.
func (p *program) jumpTables(fn *function, code []machine.Instruction) map[int][]uint64 {
	starts := make(map[uint64]int)
	for i, in := range code {
		if in.Kind == machine.IndirectJump && in.Target != 0 {
			starts[in.Target] = i
		}
	}
	tables := make(map[int][]uint64)
	for start, jump := range starts {
		for address, target := range p.file.Pointers(start) {
			if _, another := starts[address]; another && address != start || !fn.Holds(target) {
				break
			}
			tables[jump] = append(tables[jump], target)
		}
	}
	return tables
}

// readFrames builds the tree of frames, and puts each instruction and call in its place.
func (fn *function) readFrames() {
	fn.frames = []*frame{{name: fn.Name}}
	for _, inlined := range fn.Inlined {
		f := &frame{name: inlined.Name, unmarked: inlined.Mark == 0}
		f.from = &call{place: fn.placeAt(inlined.Mark), name: f.name, at: fn.flow.IndexAt(inlined.Mark), inlined: f}
		f.from.frame.calls = append(f.from.frame.calls, f.from)
		fn.frames = append(fn.frames, f)
	}
	fn.places = make([]place, len(fn.flow.Code))
	for i, in := range fn.flow.Code {
		at := fn.placeAt(in.Offset)
		at.frame.code = append(at.frame.code, int32(i))
		fn.places[i] = at
	}
	for _, c := range fn.calls {
		c.place = fn.places[c.at]
		c.frame.calls = append(c.frame.calls, c)
	}
	for _, f := range fn.frames {
		slices.SortStableFunc(f.calls, compareCalls)
	}
}

// placeAt returns the runtime's position for an offset. A node of the inline tree comes after its parent,
// so the frames that are known so far are enough, unless the tables are wrong.
func (fn *function) placeAt(offset uint32) place {
	index := 1 + int(fn.Inlining.At(offset))
	if index < 0 || index >= len(fn.frames) {
		index = 0
	}
	return place{fn.frames[index], fn.Lines.At(offset)}
}

// source returns the file and line of an instruction, for a message.
func (fn *function) source(i int) string { return fn.sourceAt(fn.flow.Code[i].Offset) }

func (fn *function) sourceAt(offset uint32) string {
	return fmt.Sprintf("%s:%d", fn.FileName(fn.Files.At(offset)), fn.Lines.At(offset))
}

// eachInstruction visits those of a frame, and of the calls that are inlined in it.
func (f *frame) eachInstruction(visit func(i int)) {
	for _, i := range f.code {
		visit(int(i))
	}
	for _, c := range f.calls {
		if c.inlined != nil {
			c.inlined.eachInstruction(visit)
		}
	}
}

// isIn reports whether f is outer, or is inlined in it at any depth.
func (f *frame) isIn(outer *frame) bool {
	for f != outer && f.from != nil {
		f = f.from.frame
	}
	return f == outer
}
