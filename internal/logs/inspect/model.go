package inspect

import (
	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Model describes a model.
type Model struct {
	Name    string `json:"name"`
	Inputs  []Port `json:"inputs"`
	Outputs []Port `json:"outputs"`
	// Operators counts those in the model's file, by their names there.
	Operators map[string]int `json:"operators"`
	// Parameters counts the elements of the constants that the outputs depend on.
	Parameters int      `json:"parameters"`
	Trees      *Trees   `json:"trees,omitempty"`
	Program    []string `json:"program"`
	Points     []Fit    `json:"decision_points"`

	program *interp.Program
}

// A Port is an input or an output.
type Port struct {
	Name string    `json:"name"`
	Spec spec.Spec `json:"spec"`
	// Unused marks an input that no output depends on, and Sampled an output that depends on random numbers.
	Unused  bool   `json:"unused,omitempty"`
	Sampled bool   `json:"sampled,omitempty"`
	Trained *Range `json:"trained,omitempty"`
	// UnknownAxes lists the axes, other than the batch, whose size the model leaves open. They are taken as 1.
	UnknownAxes []int `json:"unknown_axes,omitempty"`
}

// Describe imports and optimizes m.
func Describe(m *model.Model) (*Model, error) {
	g, err := m.Graph()
	if err != nil {
		return nil, err
	}
	program, err := m.Program()
	if err != nil {
		return nil, err
	}
	trained, err := trainedRanges(m, g)
	if err != nil {
		return nil, err
	}
	d := &Model{Name: m.Name, Trees: DescribeTrees(g), Operators: g.Operators, Points: fits(interp.New(program)), program: program}
	used := make(map[*graph.Node]bool)
	for _, n := range g.Nodes() {
		used[n] = true
		if n.Op == graph.OpConst {
			d.Parameters += n.Len()
		}
	}
	if d.Trees != nil {
		d.Parameters += d.Trees.Splits + d.Trees.Leaves
	}
	for _, input := range g.Inputs {
		d.Inputs = append(d.Inputs, Port{
			Name:        input.Name,
			Spec:        input.Spec,
			Unused:      !used[input.Node],
			Trained:     trained[input.Name],
			UnknownAxes: input.UnknownAxes,
		})
	}
	for _, output := range g.Outputs {
		d.Outputs = append(d.Outputs, Port{Name: output.Name, Spec: output.Spec})
	}
	for _, i := range Sampled(g) {
		d.Outputs[i].Sampled = true
	}
	for i := range program.Calls {
		d.Program = append(d.Program, program.Calls[i].String())
	}
	return d, nil
}

// Sampled returns the indexes of g's outputs that depend on random numbers.
func Sampled(g *graph.Graph) (outputs []int) {
	random := g.DependOn(graph.OpRandom)
	for i, output := range g.Outputs {
		if random[output.Node] {
			outputs = append(outputs, i)
		}
	}
	return outputs
}
