package graph

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/spec"
)

// Keep returns g with only the named outputs, in the order given.
func (g *Graph) Keep(names ...string) (*Graph, error) {
	kept := &Graph{Inputs: g.Inputs, Converts: g.Converts}
	for _, name := range names {
		i, err := find(g.Outputs, "output", name)
		if err != nil {
			return nil, err
		}
		kept.Outputs = append(kept.Outputs, g.Outputs[i])
	}
	return kept, nil
}

// Fix returns g with an input replaced by a constant. values is a
// comma-separated list of its elements, or one value for all of them.
func (g *Graph) Fix(name, values string) (*Graph, error) {
	i, err := find(g.Inputs, "input", name)
	if err != nil {
		return nil, err
	}
	input := g.Inputs[i].Node
	v, err := parse(input.Type, values)
	if err != nil {
		return nil, fmt.Errorf("input %s holds %v: %w", name, input.Type, err)
	}
	var constant *Node
	switch v.Len() {
	case input.Len():
		constant = Const(input.Type, v, input.Shape...)
	case 1:
		constant = Broadcast(Const(input.Type, v), input.Shape...)
	default:
		return nil, fmt.Errorf("input %s has %d elements, not %d", name, input.Len(), v.Len())
	}
	fixed := g.Rewrite(func(n *Node) *Node { return choose(n == input, constant, n) })
	fixed.Inputs = slices.Delete(slices.Clone(g.Inputs), i, i+1)
	return fixed, nil
}

// find accepts a port's own name, or its tensor's name and port.
func find(ports []Port, kind, name string) (int, error) {
	var names []string
	for i, p := range ports {
		if p.Name == name || fmt.Sprintf("%s:%d", p.Spec.Name, p.Spec.Port) == name {
			return i, nil
		}
		names = append(names, p.Name)
	}
	return 0, fmt.Errorf("the model has no %s %q; it has %s", kind, name, strings.Join(names, ", "))
}

func parse(t spec.Type, list string) (Value, error) {
	words := strings.Split(list, ",")
	v := NewValue(t, len(words))
	for i, word := range words {
		var err error
		word, bits := strings.TrimSpace(word), 8*t.Size()
		switch {
		case t.IsFloat():
			v.Floats[i], err = strconv.ParseFloat(word, bits)
		case t.IsUnsigned():
			var u uint64
			u, err = strconv.ParseUint(word, 10, bits)
			v.Ints[i] = int64(u)
		default:
			v.Ints[i], err = strconv.ParseInt(word, 10, bits)
		}
		if err != nil {
			return v, err
		}
	}
	return v, nil
}
