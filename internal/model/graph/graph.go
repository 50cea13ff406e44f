// Package graph is the one representation of a model: a DAG of primitive operators over
// tensors of fixed shape. Importers lower to it, and the optimizer and the trainer start from it.
//
// The functions that build nodes check types and shapes. They report a mismatch by calling
// [Failf], so that lowering reads as the formula does; defer [Recover] to get the error.
package graph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/spec"
)

// Limits on one tensor. The largest in a real policy has 65,536 elements and 4 axes.
const (
	MaxElements = 1 << 24
	MaxRank     = 12
)

// A Graph is a model.
type Graph struct {
	Inputs  []Port // each an OpInput, whether or not an output depends on it
	Outputs []Port // the first is the decision
	// Converts says that the inputs are the columns of a table, which features of any type may feed.
	Converts bool

	// Operators counts the uses of each operator in the file that the model was imported from, by its name there.
	Operators map[string]int
}

// A Port ties a node to the tensor that callers see, which has the same type and length.
type Port struct {
	spec.Named
	Node *Node
	// UnknownAxes lists an input's axes, other than the batch, whose size the file leaves open. They are taken as 1.
	UnknownAxes []int
}

// NewPort returns the port of a node, under one name for both the feature and the tensor.
func NewPort(name string, n *Node) Port {
	return Port{Named: spec.Named{Name: name, Spec: spec.Spec{Name: name, Type: n.Type, Shape: n.Shape}}, Node: n}
}

// A Node is the result of one operator. Nodes do not change once built.
type Node struct {
	Op    Op
	Type  spec.Type
	Shape []int
	Args  []*Node

	Value   Value   // OpConst
	Axis    int     // OpConcat
	Offset  int     // OpView
	Strides []int   // OpView
	Limit   int     // OpCheck
	Name    string  // OpInput, and what an OpCheck indexes
	Forest  *Forest // OpForest
}

// Len returns the number of elements in n.
func (n *Node) Len() int { return Product(n.Shape) }

// Rank returns the number of axes in n.
func (n *Node) Rank() int { return len(n.Shape) }

// Dim returns the size of an axis. A negative axis counts from the end.
func (n *Node) Dim(axis int) int { return n.Shape[Axis(axis, n.Rank())] }

// With returns a copy of n with other arguments of the same types and shapes.
func (n *Node) With(args ...*Node) *Node {
	m := *n
	m.Args = args
	return &m
}

func (n *Node) String() string { return fmt.Sprintf("%v %v%v", n.Op, n.Type, n.Shape) }

// Nodes returns the nodes that g's outputs depend on, each after its arguments.
func (g *Graph) Nodes() []*Node {
	var roots []*Node
	for _, output := range g.Outputs {
		roots = append(roots, output.Node)
	}
	return Sort(roots...)
}

// Sort returns roots and the nodes that they depend on, each after its arguments.
func Sort(roots ...*Node) []*Node {
	var order []*Node
	seen := make(map[*Node]bool)
	var visit func(*Node)
	visit = func(n *Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		for _, arg := range n.Args {
			visit(arg)
		}
		order = append(order, n)
	}
	for _, n := range roots {
		visit(n)
	}
	return order
}

// DependOn returns the nodes of g that are one of the given operators, or are computed from one.
func (g *Graph) DependOn(ops ...Op) map[*Node]bool {
	dependent := make(map[*Node]bool)
	for _, n := range g.Nodes() {
		dependent[n] = slices.Contains(ops, n.Op) || slices.ContainsFunc(n.Args, func(arg *Node) bool { return dependent[arg] })
	}
	return dependent
}

// Rewrite returns a graph in which each node is replaced by what rule returns for it.
// The rule sees a node after its arguments have been replaced, and must keep its shape and type.
func (g *Graph) Rewrite(rule func(*Node) *Node) *Graph {
	replaced := make(map[*Node]*Node)
	for _, n := range g.Nodes() {
		args := make([]*Node, len(n.Args))
		for i, arg := range n.Args {
			args[i] = replaced[arg]
		}
		m := n
		if !slices.Equal(args, n.Args) {
			m = n.With(args...)
		}
		m = rule(m)
		if m.Type != n.Type || !slices.Equal(m.Shape, n.Shape) {
			panic(fmt.Sprintf("graph: %v rewritten to %v", n, m))
		}
		replaced[n] = m
	}
	outputs := slices.Clone(g.Outputs)
	for i := range outputs {
		outputs[i].Node = replaced[outputs[i].Node]
	}
	return &Graph{Inputs: g.Inputs, Outputs: outputs, Converts: g.Converts, Operators: g.Operators}
}

// String lists the nodes of g, one a line.
func (g *Graph) String() string {
	var b strings.Builder
	ids := make(map[*Node]int)
	for i, n := range g.Nodes() {
		ids[n] = i
		fmt.Fprintf(&b, "v%d = %v", i, n)
		for _, arg := range n.Args {
			fmt.Fprintf(&b, " v%d", ids[arg])
		}
		if n.Op == OpConst && n.Len() == 1 {
			fmt.Fprintf(&b, " %v", n.Value.Float(0))
		}
		fmt.Fprintln(&b, "", n.Name)
	}
	for _, out := range g.Outputs {
		fmt.Fprintf(&b, "%s = v%d\n", out.Name, ids[out.Node])
	}
	return b.String()
}

type failure struct{ error }

// Failf abandons the graph under construction. The nearest deferred [Recover] returns the error.
func Failf(format string, args ...any) {
	panic(failure{fmt.Errorf(format, args...)})
}

// Recover, when deferred, stores in err the error of a call to [Failf].
func Recover(err *error) {
	switch r := recover().(type) {
	case nil:
	case failure:
		*err = r.error
	default:
		panic(r)
	}
}
