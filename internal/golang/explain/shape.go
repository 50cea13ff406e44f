package explain

import (
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	shaper "github.com/mlpolicy/mlpolicy/internal/golang/point/shape"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

// A Shape is what was decided for the machine code of one function.
type Shape struct {
	Name     string           `json:"name"`
	File     string           `json:"file"`
	Line     int              `json:"line"`
	Forms    []Form           `json:"parts"`
	Features map[string]int64 `json:"features"`
	// Changes has the lines of a plan that would each change some part.
	Changes []string `json:"to_change,omitempty"`
}

// A Form is the decision for one part of a function.
type Form struct {
	Part    string `json:"part"`
	Compact bool   `json:"compact"`
	By      string `json:"decided_by"`
	Rule    string `json:"rule,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

// findShapes returns the shapes of the functions that the target names. For a line,
// those are the callers of its calls, or if it has none, the last to start on or before it.
func (q *query) findShapes(packages []gotool.Package, calls []Call) (shapes []Shape, err error) {
	t := q.target
	seen := make(map[string]bool)
	for _, pkg := range packages {
		record, err := pkg.Shapes()
		if err != nil {
			return nil, err
		}
		for _, shape := range record.Funcs {
			wanted := t.isFile(shape.File) && shape.Line <= t.line
			if t.function != nil {
				wanted = t.isFunction(pkg, shape.Name)
			} else if len(calls) > 0 {
				wanted = wanted && slices.ContainsFunc(calls, func(c Call) bool { return c.Caller == shape.Name })
			}
			key := shape.Name + " " + shape.File
			if wanted && !seen[key] {
				seen[key] = true
				shapes = append(shapes, q.newShape(shape))
			}
		}
	}
	if t.function != nil || len(shapes) == 0 {
		return shapes, nil
	}
	last := slices.MaxFunc(shapes, func(a, b Shape) int { return a.Line - b.Line }).Line
	return slices.DeleteFunc(shapes, func(s Shape) bool { return s.Line < last }), nil
}

func (q *query) newShape(shape wire.Shape) Shape {
	s := Shape{Name: shape.Name, File: shape.File, Line: shape.Line, Features: make(map[string]int64)}
	for i, f := range goshape.Features {
		if i != goshape.PartFeature {
			s.Features[f.Name] = shape.Features[i]
		}
	}
	for _, form := range shape.Forms {
		s.Forms = append(s.Forms, Form{goshape.Part(form.Part).String(), form.Compact, form.By.String(), form.Rule, shaper.Reason(form.Rule)})
	}
	// A line for the one function outranks a profile and any wider line, but not a rule.
	name := symbol.PlainName(shape.Name)
	for _, verb := range []plan.Verb{plan.Compact, plan.Fast} {
		changes := func(f wire.Form) bool { return f.Compact != (verb == plan.Compact) && f.By != policies.ByRule }
		if slices.ContainsFunc(shape.Forms, changes) && !strings.Contains(name, ":") {
			s.Changes = append(s.Changes, q.inPlaceOf(plan.Entry{Verb: verb, Kind: plan.Func, Pattern: name}))
		}
	}
	return s
}
