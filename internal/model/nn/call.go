package nn

// Both importers lower one operator at a time, by a function that takes the operator's inputs and
// returns its output. This file has the part of that which does not depend on the file's format.

import "github.com/mlpolicy/mlpolicy/internal/model/graph"

// A Call holds the inputs of one run of an operator, and its outputs if there is not exactly one.
type Call struct {
	Args    []*graph.Node // an input that is left out is nil
	results []*graph.Node
}

// Optional returns input i, or nil if it is left out.
func (c *Call) Optional(i int) *graph.Node {
	if i >= len(c.Args) {
		return nil
	}
	return c.Args[i]
}

// Arg returns input i, and fails if it is left out.
func (c *Call) Arg(i int) *graph.Node {
	if c.Optional(i) == nil {
		graph.Failf("input %d is missing", i)
	}
	return c.Args[i]
}

// From returns the inputs from first on, and fails if one of them is left out.
func (c *Call) From(first int) []*graph.Node {
	for i := first; i < len(c.Args); i++ {
		c.Arg(i)
	}
	return c.Args[min(first, len(c.Args)):]
}

// Several is what a lowering returns when it has more than one output, or none. It keeps them for [Call.Results].
func (c *Call) Several(results ...*graph.Node) *graph.Node {
	c.results = results
	return nil
}

// Results returns the operator's outputs, given what its lowering returned.
func (c *Call) Results(lowered *graph.Node) []*graph.Node {
	if lowered == nil {
		return c.results
	}
	return []*graph.Node{lowered}
}
