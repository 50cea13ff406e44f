package optimize

// The Map kernel is a small machine with one accumulator, which it applies to every element of a tensor.
// This file compiles a fused expression for it. One operand of each operator stays in the
// accumulator, and a value is stored only if it is needed again or must wait for another.

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

var kernelOps = map[graph.Op]kernels.Op{
	graph.OpAbs: kernels.Abs, graph.OpSqrt: kernels.Sqrt, graph.OpFloor: kernels.Floor, graph.OpRound: kernels.Round,
	graph.OpExp: kernels.Exp, graph.OpLog: kernels.Log, graph.OpTanh: kernels.Tanh, graph.OpErf: kernels.Erf,
	graph.OpAdd: kernels.Add, graph.OpSub: kernels.Sub, graph.OpMul: kernels.Mul, graph.OpDiv: kernels.Div,
	graph.OpMin: kernels.Min, graph.OpMax: kernels.Max, graph.OpLess: kernels.Less, graph.OpEqual: kernels.Equal,
	graph.OpShiftRight: kernels.ShiftRight,
	graph.OpSum:        kernels.Add, graph.OpLargest: kernels.Max, graph.OpArgMax: kernels.ArgMax,
}

// acrossOps are the reductions within a Map.
var acrossOps = map[graph.Op]kernels.Op{graph.OpSum: kernels.Total, graph.OpLargest: kernels.Largest}

// A mapper writes the code of the Map that computes root.
type mapper struct {
	*lowering
	root   *graph.Node
	code   []kernels.Instr
	stored map[*graph.Node]kernels.Buffer
	held   *graph.Node // what the accumulator holds
	names  []string
}

func (l *lowering) elementwise(root *graph.Node) kernels.Buffer {
	m := &mapper{lowering: l, root: root, stored: make(map[*graph.Node]kernels.Buffer)}
	m.store(root)
	step := &kernels.Map{Type: root.Type, Len: int32(root.Len()), Code: m.code}
	return l.call(step, m.stored[root], root.Shape, "map "+strings.Join(m.names, ", "))
}

// pending reports whether this Map has yet to compute n.
func (m *mapper) pending(n *graph.Node) bool {
	_, stored := m.stored[n]
	return !stored && (n == m.root || m.roots[n] == m.root)
}

// store makes n available as an operand.
func (m *mapper) store(n *graph.Node) {
	if m.pending(n) {
		m.compute(n)
		m.stored[n] = m.memory.temporary(n.Type, m.root.Len())
		m.code = append(m.code, kernels.Instr{Op: kernels.Store, Arg: m.stored[n]})
	}
}

// load leaves n in the accumulator.
func (m *mapper) load(n *graph.Node) {
	switch {
	case m.pending(n) && (m.uses[n] > 1 || n.Len() != m.root.Len()):
		m.store(n)
	case m.pending(n):
		m.compute(n)
	case m.held != n:
		m.emit(kernels.Load, n, false)
		m.held = n
	}
}

func (m *mapper) compute(n *graph.Node) {
	args := mapNodes(n.Args, stretched)
	switch len(args) {
	case 1:
		m.load(args[0])
		m.code = append(m.code, kernels.Instr{Op: cmp.Or(acrossOps[n.Op], kernelOps[n.Op])})
	case 2:
		// Whichever is still to be computed goes through the accumulator, and needs no store.
		a, b := args[0], args[1]
		if m.pending(a) {
			m.store(b)
		}
		reverse := m.pending(b) || m.held == b && !m.pending(a)
		if reverse {
			a, b = b, a
		}
		m.load(a)
		m.emit(kernelOps[n.Op], b, reverse && n.Op != graph.OpAdd && n.Op != graph.OpMul && n.Op != graph.OpEqual)
	case 3:
		m.store(args[0])
		m.store(args[2])
		m.load(args[1])
		m.emit(kernels.Test, args[0], false)
		m.emit(kernels.Else, args[2], false)
	}
	m.held = n
	if name := n.Op.String(); !slices.Contains(m.names, name) {
		m.names = append(m.names, name)
	}
}

func (m *mapper) emit(op kernels.Op, operand *graph.Node, reverse bool) {
	in := kernels.Instr{Op: op, Reverse: reverse}
	if x, ok := scalar(operand); ok && operand.Type == spec.Float32 {
		in.Value = float32(x)
	} else if stored, ok := m.stored[operand]; ok {
		in.Arg = stored
	} else {
		in.Arg = m.buffer(operand)
	}
	last := len(m.code) - 1
	if op == kernels.Add && in.Arg.Len == 0 && m.code[last].Op == kernels.Mul && m.code[last].Arg.Len > 0 {
		m.code[last].Op, m.code[last].Value = kernels.Horner, in.Value
		return
	}
	m.code = append(m.code, in)
}
