package tune

import (
	"maps"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/policies"
)

// Code shape needs no search, since the compact forms are never larger. Every function that
// the model left fast becomes compact, unless a profile, a rule or a person wants it fast.

// shapes is what one build did to the shapes of functions, by their plain names.
type shapes struct {
	// open has those that could be more compact, and planned those that a plan has made so.
	open, planned map[string]bool
}

func readShapes(packages []gotool.Package) (shapes, error) {
	s := shapes{open: make(map[string]bool), planned: make(map[string]bool)}
	fixed := make(map[string]bool) // the instances of a generic function share a name
	for _, pkg := range packages {
		record, err := pkg.Shapes()
		if err != nil {
			return s, err
		}
		for _, shape := range record.Funcs {
			name := symbol.PlainName(shape.Name)
			for _, form := range shape.Forms {
				switch {
				case form.Compact && form.By == policies.ByPlan:
					s.planned[name] = true
				case !form.Compact && form.By == policies.ByModel:
					s.open[name] = true
				case !form.Compact:
					fixed[name] = true
				}
			}
		}
	}
	// A plan cannot name what the compiler generates for a type, such as type:.eq.T.
	maps.DeleteFunc(s.open, func(name string, _ bool) bool { return fixed[name] || strings.ContainsAny(name, ":>") })
	return s, nil
}

func compactEntries(names map[string]bool) (entries plan.Plan) {
	for _, name := range slices.Sorted(maps.Keys(names)) {
		entries = append(entries, plan.Entry{Verb: plan.Compact, Kind: plan.Func, Pattern: name})
	}
	return entries
}

// neededShapes returns those of a build's compact lines that changed a function in its binary.
func (t *trial) neededShapes() plan.Plan {
	kept := make(map[string]bool)
	for f := range t.kept() {
		name := symbol.PlainName(f.Name)
		kept[name] = true
		if rest, ok := strings.CutPrefix(name, t.Programs[0].Name+"."); ok {
			kept["main."+rest] = true
		}
	}
	// A function literal is kept with the function whose name starts its own.
	isKept := func(name string) bool {
		for !kept[name] {
			end := strings.LastIndexAny(name, ".-")
			if end < 0 {
				return false
			}
			name = name[:end]
		}
		return true
	}
	return slices.DeleteFunc(slices.Clone(t.compact), func(e plan.Entry) bool { return !t.shapes.planned[e.Pattern] || !isKept(e.Pattern) })
}
