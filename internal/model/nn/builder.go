// Package nn holds what the importers share: the layers of neural networks, each written once
// in the graph's primitives, and a [Builder] that keeps an untrusted model within limits.
// Like package graph, it reports errors through [graph.Failf].
package nn

// A small file can describe an enormous model, through loops, broadcasts or shared tensors. So an importer
// counts all that it builds and evaluates with a Builder, which fails the import before that costs much.

import (
	"math"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// Limits on one model. A real policy has about 1,000 primitives and 300,000 elements.
const (
	MaxNodes   = 1 << 18 // primitives, with every loop unrolled
	MaxSteps   = 1 << 22 // operators and their operands, likewise
	MaxUnroll  = 1 << 12 // trips of one loop
	MaxNesting = 16      // loops and branches inside each other
	MaxWork    = 1 << 32 // multiply-adds in one evaluation

	// A model's tensors may hold BaseElements, and ElementsPerByte more for each byte of its files.
	// Evaluating its constants may take as many operations.
	BaseElements    = 1 << 24
	ElementsPerByte = 32
)

// A Builder follows the import of one model. It evaluates the constants that decide
// shapes and trip counts, and stops a model that asks for more than its size justifies.
type Builder struct {
	constant map[*graph.Node]bool // every node admitted so far
	values   map[*graph.Node]graph.Value
	memos    map[memoKey]any

	allowance, evaluated, steps int64
	depth                       int
}

type memoKey struct {
	of   any
	what string
}

// NewBuilder returns a Builder for a model file of size bytes.
func NewBuilder(size int) *Builder {
	b := &Builder{
		constant:  make(map[*graph.Node]bool),
		values:    make(map[*graph.Node]graph.Value),
		memos:     make(map[memoKey]any),
		allowance: BaseElements,
	}
	b.AddFile(size)
	return b
}

// AddFile raises the limits for one more file of size bytes.
func (b *Builder) AddFile(size int) { b.allowance += ElementsPerByte * int64(size) }

// Step counts n operators or operands.
func (b *Builder) Step(n int) {
	b.steps += int64(n)
	if b.steps > MaxSteps {
		graph.Failf("the model is past the limit of %d operators and operands, with its loops unrolled", MaxSteps)
	}
}

// Spend counts n elements that are about to be decoded or computed.
func (b *Builder) Spend(n int64) {
	b.evaluated += n
	if b.evaluated > b.allowance {
		graph.Failf("the model's constants are past the limit of %d elements for its size", b.allowance)
	}
}

// Nest counts the entry into a subgraph, and returns the function that leaves it.
func (b *Builder) Nest() (leave func()) {
	b.Step(1)
	b.depth++
	if b.depth > MaxNesting {
		graph.Failf("subgraphs are nested past the limit of %d", MaxNesting)
	}
	return func() { b.depth-- }
}

// Unroll returns trips, if a loop may be written out that many times.
func Unroll(trips int) int {
	if trips > MaxUnroll {
		graph.Failf("a loop is past the limit of %d steps", MaxUnroll)
	}
	return trips
}

// Admit counts n and the nodes under it, and reports whether [Builder.Value] can evaluate it.
func (b *Builder) Admit(n *graph.Node) (constant bool) {
	constant, seen := b.constant[n]
	if seen {
		return constant
	}
	switch n.Op {
	case graph.OpInput, graph.OpRandom:
	case graph.OpExp, graph.OpLog, graph.OpTanh, graph.OpErf: // their reference values vary by CPU
	default:
		constant = true
	}
	b.Step(len(n.Args))
	for _, arg := range n.Args {
		constant = b.Admit(arg) && constant
	}
	b.constant[n] = constant
	if len(b.constant) > MaxNodes {
		graph.Failf("the model is past the limit of %d primitive operators, with its loops unrolled", MaxNodes)
	}
	return constant
}

// Once returns derive(x), and the same node whenever it is asked again for the same x and how.
// The steps of an unrolled loop share their rearranged weights this way.
func (b *Builder) Once(x *graph.Node, how string, derive func(*graph.Node) *graph.Node) *graph.Node {
	return Memo(b, x, how, func() *graph.Node { return derive(x) })
}

// Memo calls build only the first time that it is asked for something of one owner, such as an operator in a loop.
func Memo[T any](b *Builder, owner any, what string, build func() T) T {
	key := memoKey{owner, what}
	if _, ok := b.memos[key]; !ok {
		b.memos[key] = build()
	}
	return b.memos[key].(T)
}

// Value returns the elements of n, which must not depend on the model's inputs.
// The error calls it what.
func (b *Builder) Value(n *graph.Node, what string) graph.Value {
	if !b.Admit(n) {
		graph.Failf("%s must be constant, but depends on the model's inputs", what)
	}
	if n.Op == graph.OpConst {
		return n.Value
	}
	v, ok := b.values[n]
	if ok {
		return v
	}
	args := make([]graph.Value, len(n.Args))
	for i, arg := range n.Args {
		args[i] = b.Value(arg, what)
	}
	b.Spend(work(n))
	v, err := n.Apply(args)
	if err != nil {
		graph.Failf("%w", err)
	}
	b.values[n] = v
	return v
}

// Ints returns the elements of the integer constant n, each saturated to 32 bits.
func (b *Builder) Ints(n *graph.Node, what string) []int {
	if n.Type.IsFloat() {
		graph.Failf("%s must be of an integer type, not %v", what, n.Type)
	}
	b.Step(n.Len())
	return Saturate(b.Value(n, what).Ints)
}

// Int is [Builder.Ints] for a constant of one element.
func (b *Builder) Int(n *graph.Node, what string) int { return b.Ints(single(n, what), what)[0] }

// Float returns the one element of the constant n.
func (b *Builder) Float(n *graph.Node, what string) float64 {
	return b.Value(single(n, what), what).Float(0)
}

func single(n *graph.Node, what string) *graph.Node {
	if n.Len() != 1 {
		graph.Failf("%s must be one number, but has shape %v", what, n.Shape)
	}
	return n
}

// Saturate narrows sizes and positions to 32 bits, so that sums and products of a few cannot wrap.
func Saturate(wide []int64) []int {
	ints := make([]int, len(wide))
	for i, x := range wide {
		ints[i] = int(max(-math.MaxInt32, min(x, math.MaxInt32)))
	}
	return ints
}

// work returns about how many operations it takes to compute n from its arguments.
func work(n *graph.Node) int64 {
	switch n.Op {
	case graph.OpReshape:
		return 0
	case graph.OpMatMul:
		return int64(n.Len()) * int64(max(1, n.Args[0].Dim(-1)))
	case graph.OpSum, graph.OpLargest, graph.OpArgMax:
		return int64(max(n.Len(), n.Args[0].Len()))
	}
	return int64(n.Len())
}

// Finish checks that later stages can afford g.
func (b *Builder) Finish(g *graph.Graph) {
	if len(g.Outputs) == 0 {
		graph.Failf("the model has no outputs")
	}
	var elements, total int64
	for _, ports := range [][]graph.Port{g.Inputs, g.Outputs} {
		for _, p := range ports {
			b.Admit(p.Node)
			elements += int64(p.Node.Len())
		}
	}
	varies := g.DependOn(graph.OpInput, graph.OpRandom)
	for _, n := range g.Nodes() {
		switch {
		case n.Op == graph.OpInput, n.Op == graph.OpReshape:
		case varies[n]:
			elements += int64(n.Len())
			total += work(n)
		default:
			elements += work(n) // the optimizer will evaluate it
		}
	}
	if elements > b.allowance {
		graph.Failf("the model's tensors hold %d elements, past the limit of %d for its size", elements, b.allowance)
	}
	if total > MaxWork {
		graph.Failf("one evaluation takes %d operations, past the limit of %d", total, int64(MaxWork))
	}
}
