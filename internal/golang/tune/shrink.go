package tune

import (
	"maps"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/point"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/registry"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/shape"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/policies"
)

// Some points need no search, since their answer yes never makes a function larger. Code shape is one.
// This file gives every function that such a point's model left large the point's line for the smallest code,
// unless a profile, a rule or a person decided some of it.

// shrinking is what one build shows of such lines. They are keyed with no command and no line number.
type shrinking struct {
	// open has the lines that would make a function smaller, and used those that did.
	open, used map[plan.Entry]bool
}

func readShrinking(packages []gotool.Package) (shrinking, error) {
	s := shrinking{open: make(map[plan.Entry]bool), used: make(map[plan.Entry]bool)}
	barred := make(map[plan.Entry]bool) // one instance of a generic function bars the line for all, as they share a name
	for _, p := range registry.Points {
		if p.Smallest == "" {
			continue
		}
		for record, err := range gotool.Records(p, packages) {
			if err != nil {
				return s, err
			}
			for _, d := range record.Decisions {
				line := plan.Entry{Verb: p.Smallest, Kind: plan.Func, Pattern: symbol.PlainName(d.Func)}
				switch {
				case d.Outcome && d.By == policies.ByPlan:
					s.used[line] = true
				case !d.Outcome && (d.By == policies.ByModel || d.Rule == shape.Unpriced):
					s.open[line] = true
				case !d.Outcome:
					barred[line] = true
				}
			}
		}
	}
	// A plan cannot name what the compiler generates for a type, such as type:.eq.T.
	maps.DeleteFunc(s.open, func(line plan.Entry, _ bool) bool { return barred[line] || strings.ContainsAny(line.Pattern, ":>") })
	return s, nil
}

// lines returns the open lines in a fixed order.
func (s shrinking) lines() plan.Plan { return plan.Plan(slices.Collect(maps.Keys(s.open))).Canonical() }

// isShrinking reports whether an entry has the form of one of these lines.
func isShrinking(e plan.Entry) bool {
	smallest := slices.ContainsFunc(registry.Points, func(p *point.Point) bool { return p.Smallest == e.Verb })
	return smallest && e.Kind == plan.Func && !strings.Contains(e.Pattern, "...")
}

// neededShrinking returns those of a build's lines that changed a function in its binary.
func (t *trial) neededShrinking() plan.Plan {
	kept := make(map[string]bool)
	for _, f := range t.kept() {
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
	return slices.DeleteFunc(slices.Clone(t.shrink), func(e plan.Entry) bool {
		return !t.shown.used[plan.Entry{Verb: e.Verb, Kind: e.Kind, Pattern: e.Pattern}] || !isKept(e.Pattern)
	})
}
