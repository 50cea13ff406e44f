package inspect

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Range spans the values of a feature that a model was trained on.
type Range struct {
	Min float64 `json:"min"`
	Max float64 `json:"max"`
	// Quantiles marks an estimate from the outermost of the model's bucket boundaries.
	Quantiles bool `json:"from_quantiles,omitempty"`
}

func (r Range) String() string {
	if r.Quantiles {
		return fmt.Sprintf("about %.6g to %.6g", r.Min, r.Max)
	}
	return fmt.Sprintf("%.8g to %.8g", r.Min, r.Max)
}

const trainingFile = "training.json"

// trainedRanges returns the known ranges of a model's inputs, by their names.
func trainedRanges(m *model.Model, g *graph.Graph) (map[string]*Range, error) {
	ranges := bucketRanges(g)
	text, err := m.ReadFile(trainingFile)
	if errors.Is(err, fs.ErrNotExist) {
		return ranges, nil
	}
	if err != nil {
		return nil, err
	}
	var record struct {
		Features []struct {
			Name string   `json:"name"`
			Min  *float64 `json:"min"`
			Max  *float64 `json:"max"`
		} `json:"features"`
	}
	if err := spec.ParseJSON(text, &record); err != nil {
		return nil, fmt.Errorf("%s: %s: %w", m.Name, trainingFile, err)
	}
	for _, feature := range record.Features {
		if feature.Min != nil && feature.Max != nil {
			ranges[feature.Name] = &Range{Min: *feature.Min, Max: *feature.Max}
		}
	}
	return ranges, nil
}

// bucketRanges serves models from ml-compiler-opt, which record nothing of their training
// but bucket each feature by its quantiles.
func bucketRanges(g *graph.Graph) map[string]*Range {
	names := make(map[*graph.Node]string)
	for _, input := range g.Inputs {
		names[input.Node] = input.Name
	}
	ranges := make(map[string]*Range)
	for _, n := range g.Nodes() {
		if n.Op != graph.OpBucketize {
			continue
		}
		x, boundaries := n.Args[0], n.Args[1]
		for x.Op == graph.OpCast || x.Op == graph.OpReshape {
			x = x.Args[0]
		}
		name, isInput := names[x]
		if !isInput || boundaries.Op != graph.OpConst || boundaries.Len() < 2 {
			continue
		}
		first := boundaries.Value.Float(0)
		last := boundaries.Value.Float(boundaries.Len() - 1)
		if logfile.IsFinite(first) && logfile.IsFinite(last) {
			ranges[name] = &Range{Min: first, Max: last, Quantiles: true}
		}
	}
	return ranges
}

// rangesIn returns the known ranges of the features that feed m, by their indexes in header.
func (m *Model) rangesIn(header logger.Header) (map[int]Range, error) {
	binding, err := evaluator.Bind(interp.New(m.program), header.Features)
	if err != nil {
		return nil, err
	}
	ranges := make(map[int]Range)
	for i, input := range m.Inputs {
		source := binding.Source(i)
		if source >= 0 && input.Trained != nil {
			ranges[source] = *input.Trained
		}
	}
	return ranges, nil
}
