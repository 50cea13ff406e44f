//go:build mlpolicy_hook

package outlining

// This file looks for the signs of code that never runs: in what each block calls and names,
// in where it leads, and in the source around it. A wrong guess here costs only time.

import (
	"math"
	"slices"
	"strings"

	"cmd/compile/internal/base"
	"cmd/compile/internal/ir"
	"cmd/compile/internal/types"
	"cmd/internal/obj"
	"cmd/internal/objabi"
	"cmd/internal/src"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/host"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/outline"
	"github.com/mlpolicy/mlpolicy/spec"
)

// describeHolder returns what can be known of a function without its instructions.
func (p *point) describeHolder(fn *ir.Func) callsite.Holder {
	pkg, name := fn.Sym().Pkg, fn.Sym().Name
	entries := p.host.Match(pkg, name)
	pos := base.Ctxt.InnermostPos(fn.Pos())
	h := callsite.Holder{Code: callsite.Code{
		Func: p.host.Describe(fn),
		File: pos.AbsFilename(), Line: int(pos.RelLine()),
		Standard:    host.IsStandard(pkg),
		Unoptimized: base.Flag.N != 0,
		Probed:      entries.First(plan.Keep) != "" || callsite.NameTraits(pkg.Path, name)&callsite.Traced != 0,
		Verb:        entries.First(outline.Verbs...),
	}}
	// The inliner does not describe all the functions that the compiler makes up.
	h.Traits |= callsite.PackageTraits(types.LocalPkg.Path)
	if fn.LSym.Type == objabi.STEXTFIPS {
		h.Traits |= callsite.ConstantTime
	}
	h.Initializer = fn.OClosure == nil && (name == "init" || hasPrefix(name, "init.", "map.init."))
	return h
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// describeBlocks fills in the features of each block, and those of the function that sum them up.
func (f *function) describeBlocks(flow *form.Flow) {
	f.blocks = make([]callsite.Block, len(flow.Blocks))
	afterError := linesAfterErrors(f.ir)
	for i, code := range flow.Blocks {
		b := &f.blocks[i]
		b.Holder, b.Number, b.LoopDepth = &f.Holder, i, code.LoopDepth
		b.AfterError = len(afterError) > 0 && afterError[lineOf(position(code))]
		for _, p := range code.Progs {
			count(b, p)
		}
	}
	f.spreadFailures(flow)
	f.setRarities(flow)
	for i := range f.blocks {
		b := &f.blocks[i]
		f.Instructions += b.Instructions
		f.Strings += b.Strings
		f.Prints += b.Prints
		if !b.Panics {
			f.Calls += b.Calls
		}
	}
}

// count adds one instruction to its block's features.
func count(b *callsite.Block, p *obj.Prog) {
	if form.IsDirective(p) {
		return
	}
	b.Instructions++
	b.Returns = p.As == obj.ARET || p.As == obj.AJMP && p.To.Sym != nil
	if p.From.Name == obj.NAME_EXTERN {
		name := p.From.Sym.Name
		b.Strings += spec.Bit(strings.HasPrefix(name, "go:string."))
		b.MakesError = b.MakesError || strings.HasPrefix(name, "go:itab.") && strings.HasSuffix(name, ",error")
	}
	if p.As != obj.ACALL {
		return
	}
	b.Calls++
	switch callee := form.Callee(p); {
	case form.Panics(p):
		b.Panics, b.MakesError = true, true
	case callee == "errors.New" || strings.HasSuffix(callee, "rrorf") || strings.HasSuffix(callee, ".Fatalf"):
		b.MakesError = true
		b.Prints++
	case hasPrefix(callee, "fmt.", "log.", "runtime.print", "runtime.concatstring", "strconv.Quote"):
		b.Prints++
	case hasPrefix(callee, "runtime.newobject", "runtime.mallocgc", "runtime.make", "runtime.convT"):
		b.Allocations++
	case hasPrefix(callee, "runtime.gcWriteBarrier", "runtime.wb", "runtime.growslice", "runtime.typeAssert", "runtime.interfaceSwitch"):
		b.SlowPath = true
	}
}

// spreadFailures marks the blocks that lead only to a panic or to a new error, and those that only such blocks lead to.
func (f *function) spreadFailures(flow *form.Flow) {
	panics := func(b *callsite.Block) bool { return b.Panics }
	fails := func(b *callsite.Block) bool { return b.MakesError }
	all := func(blocks []*form.Block, are func(*callsite.Block) bool) bool {
		return len(blocks) > 0 && !slices.ContainsFunc(blocks, func(code *form.Block) bool { return !are(&f.blocks[code.Number]) })
	}
	for _, code := range slices.Backward(flow.Order) {
		b := &f.blocks[code.Number]
		b.Panics = b.Panics || all(code.Succs, panics)
		b.MakesError = b.MakesError || all(code.Succs, fails)
	}
	for _, code := range flow.Order {
		b := &f.blocks[code.Number]
		b.MakesError = b.MakesError || all(code.Preds, fails)
	}
}

// setRarities follows one pass through the function, in which each loop runs once and is then left.
func (f *function) setRarities(flow *form.Flow) {
	const maxRarity, unlikely = 20, 1.0 / 64
	weight := func(from, to *form.Block) float64 {
		b := &f.blocks[to.Number]
		switch {
		case to.Rank <= from.Rank:
			return 0
		case b.MakesError || b.AfterError || b.SlowPath:
			return unlikely
		}
		return 1
	}
	chances := make([]float64, len(f.blocks))
	chances[0] = 1
	for _, code := range flow.Order {
		chance, total := chances[code.Number], 0.0
		// The exponent of a float is exact on every machine, as a logarithm is not.
		_, exponent := math.Frexp(max(chance*math.Sqrt2, 1.0/(1<<maxRarity)))
		f.blocks[code.Number].Rarity = max(1-exponent, 0)
		for _, next := range code.Succs {
			total += weight(code, next)
		}
		for _, next := range code.Succs {
			if total > 0 {
				chances[next.Number] += chance * weight(code, next) / total
			}
		}
	}
}

// position returns where a block is in the source: at its last call, or else at its last statement or instruction.
// The moves that the register allocator adds may have the lines of other blocks.
func position(code *form.Block) (pos src.XPos) {
	const instruction, statement, call = 1, 2, 3
	best := instruction
	for _, p := range code.Progs {
		rank := instruction
		switch {
		case form.IsDirective(p) || !p.Pos.IsKnown():
			continue
		case p.As == obj.ACALL:
			rank = call
		case p.Pos.IsStmt() == src.PosIsStmt:
			rank = statement
		}
		if rank >= best {
			pos, best = p.Pos, rank
		}
	}
	return pos
}

// locate fills in a block's place in the source, which only those that are asked about need, and returns it.
func locate(b *callsite.Block, code *form.Block) *callsite.Block {
	pos := base.Ctxt.InnermostPos(position(code))
	b.File, b.Line, b.Column = pos.AbsFilename(), int(pos.RelLine()), int(pos.Col())
	b.Inlined = pos.Base().InliningIndex() >= 0
	return b
}

// A line is one of the source, in one inlined copy of it.
type line struct {
	file   int32
	number uint
}

func lineOf(pos src.XPos) line { return line{pos.FileIndex(), pos.Line()} }

// linesAfterErrors returns the lines in the bodies of a function's "if err != nil".
func linesAfterErrors(fn *ir.Func) map[line]bool {
	lines := make(map[line]bool)
	add := func(n ir.Node) {
		if ir.HasUniquePos(n) {
			lines[lineOf(n.Pos())] = true
		}
	}
	ir.VisitList(fn.Body, func(n ir.Node) {
		if test, ok := n.(*ir.IfStmt); ok && host.TestsError(test.Cond) {
			ir.VisitList(test.Body, add)
		}
	})
	return lines
}
