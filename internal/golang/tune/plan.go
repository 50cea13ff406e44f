package tune

import (
	"maps"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/point"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/inline"
	"github.com/mlpolicy/mlpolicy/internal/golang/rollout"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
)

// This file converts between a plan's lines and the search's decisions,
// which are a map from the name of a call to whether it is inlined.

// callEntries returns the lines for some decisions, but for the calls in pinned.
func callEntries(decisions, pinned map[string]bool) (entries plan.Plan) {
	for _, name := range slices.Sorted(maps.Keys(decisions)) {
		if !pinned[name] {
			entries = append(entries, plan.CallEntry(name, decisions[name]))
		}
	}
	return entries
}

// callDecisions is the inverse of callEntries.
func callDecisions(entries plan.Plan) map[string]bool {
	decisions := make(map[string]bool)
	for _, e := range entries {
		if e.Verb == plan.Inline || e.Verb == plan.NoInline {
			decisions[e.Pattern] = e.Verb == plan.Inline
		}
	}
	return decisions
}

var calleeUses = goinline.FeatureIndex("callee_uses")

// needed returns the fewest decisions that make the model repeat a build, even without its profile.
// The plan's other lines make the decisions in given.
func needed(t *trial, model *point.Session, given map[string]bool) map[string]bool {
	decisions := make(map[string]bool)
	for _, f := range t.kept() {
		copied := make([]bool, len(f.Sites)) // inlining the site would copy a body that is also used elsewhere
		for i, s := range f.Sites {
			features := s.Features
			copied[i] = features[calleeUses] != 1 || s.Parent >= 0 && copied[s.Parent]
			if !slices.Contains([]string{inline.PlannedCall, inline.SampledCall, inline.HottestCall}, s.Rule) {
				continue
			}
			if inline, ok := given[s.Name]; ok {
				if inline != s.Inlined {
					decisions[s.Name] = s.Inlined
				}
				continue
			}
			answer, err := model.Ask(features, symbol.NameID(s.Name))
			// The rules on growth let a plan copy more than a model, so a copy needs its line even if the model agrees.
			if err != nil || answer != s.Inlined || s.Inlined && !s.Default && copied[i] {
				decisions[s.Name] = s.Inlined
			}
		}
	}
	return decisions
}

// uninlined returns the decisions that inline nothing.
func uninlined(r *rollout.Result) map[string]bool {
	decisions := make(map[string]bool)
	for _, f := range r.Funcs {
		for _, s := range f.Sites {
			if s.Parent < 0 && s.Rule == "" {
				decisions[s.Name] = false
			}
		}
	}
	return decisions
}
