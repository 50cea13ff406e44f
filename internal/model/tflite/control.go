package tflite

// Branches, loops and variables leave no trace in the graph: both sides of a branch are computed,
// a loop is unrolled, and reading a variable gives the node that was last assigned to it.

import (
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// The options that name subgraphs.
const (
	loopCondition, loopBody field = 0, 1
	thenBranch, elseBranch  field = 0, 1
	initializer             field = 0
)

// loop unrolls a WHILE.
func loop(o *op) *graph.Node {
	cond, body, state := o.callees[0], o.callees[1], o.all()
	for trip := 0; ; trip++ {
		more := o.run(cond, state)
		if len(more) != 1 {
			graph.Failf("its condition has %d results", len(more))
		}
		if o.Float(more[0], "the number of trips") == 0 {
			return o.Several(state...)
		}
		nn.Unroll(trip + 1)
		state = o.run(body, state)
	}
}

func branch(o *op) *graph.Node {
	if !o.Admit(o.Arg(0)) {
		defer o.enter(speculating)()
	}
	side := func(i int) func() []*graph.Node {
		return func() []*graph.Node { return o.run(o.callees[i], o.all()[1:]) }
	}
	return o.Several(o.Branch(o.Arg(0), side(0), side(1))...)
}

// A phase says when the operators being lowered run.
type phase int

const (
	evaluating   phase = iota
	initializing       // once, before the first evaluation
	speculating        // perhaps not at all
)

func (im *importer) enter(p phase) (leave func()) {
	previous := im.phase
	im.phase = p
	return func() { im.phase = previous }
}

func callOnce(o *op) *graph.Node {
	defer o.enter(initializing)()
	o.run(o.callees[0], nil)
	return o.Several()
}

// A variable is a weight that the converter did not freeze, or scratch space.
type variable struct {
	name  string
	value *graph.Node
	fresh bool // this evaluation wrote value
	stale bool // this evaluation read what it found there
}

type variableKey struct{ container, name string }

// variableHandle returns the variable's index in the importer's list.
func variableHandle(o *op) *graph.Node {
	const container, sharedName field = 0, 1
	key := variableKey{o.options.string(container), o.options.string(sharedName)}
	i, ok := o.handles[key]
	if !ok {
		i = len(o.variables)
		o.handles[key] = i
		o.variables = append(o.variables, &variable{name: key.name})
	}
	return graph.Scalar(spec.Int32, float64(i))
}

func (o *op) variable() *variable {
	i := o.int(0, "the variable")
	if i < 0 || i >= len(o.variables) {
		graph.Failf("its input is not a variable")
	}
	return o.variables[i]
}

func readVariable(o *op) *graph.Node {
	v := o.variable()
	if v.value == nil {
		graph.Failf("variable %q has no value", v.name)
	}
	v.stale = v.stale || !v.fresh && o.phase != initializing
	return v.value
}

func assignVariable(o *op) *graph.Node {
	v := o.variable()
	if v.stale || o.phase == speculating {
		graph.Failf("variable %q carries state from one evaluation to the next: make the state an input and an output", v.name)
	}
	v.value, v.fresh = o.Arg(1), o.phase == evaluating
	return o.Several()
}
