package trees

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// XGBoost works in float32. A split goes left if its feature is below the threshold,
// or is not one of the split's categories. A missing feature goes the way that the split names.

func importXGBoost(data []byte) (row *graph.Node, features []string, outputs []graph.Port) {
	file := parseXGBoost(data)
	l, objective := file.Learner, file.objective()
	row = newRow(spec.Float32, l.Parameters.Features)
	start := l.start(objective)

	var scores *graph.Node
	switch b := &l.Booster; {
	case b.Name == "gbtree":
		scores = graph.Predict(row, l.forest(&b.Model, b.Model.Scales, start))
	case b.Name == "dart" && b.Inner != nil:
		scores = graph.Predict(row, l.forest(&b.Inner.Model, b.Scales, start))
	default:
		graph.Failf("XGBoost's booster %q is not supported: only gbtree and dart are", b.Name)
	}
	return row, l.FeatureNames, objective.outputs(scores)
}

// start returns the raw score of each target before any tree.
func (l *xgbLearner) start(objective xgbObjective) []float64 {
	targets := max(l.Parameters.Classes, l.Parameters.Targets, 1)
	checkTargets(targets)
	var base floats
	err := base.UnmarshalJSON([]byte(l.Parameters.BaseScore))
	if err != nil || len(base) != 1 && len(base) != targets {
		graph.Failf("the base_score %.40q does not fit a model with %d outputs", l.Parameters.BaseScore, targets)
	}
	base = slices.Repeat(base, targets/len(base))
	start := make([]float64, targets)
	for i := range start {
		start[i] = float64(float32(objective.score(base, i)))
	}
	return start
}

func (l *xgbLearner) forest(m *xgbModel, scales floats, start []float64) *graph.Forest {
	if m.Trees == nil {
		graph.Failf("this JSON has only the settings of an XGBoost model: write the model itself with save_model")
	}
	if len(m.Targets) != len(m.Trees) || len(scales) > 0 && len(scales) != len(m.Trees) {
		graph.Failf("the model has %d trees, and its lists of their targets and weights disagree", len(m.Trees))
	}
	categories := m.categories()
	f := &graph.Forest{Start: start}
	for i := range l.treesInUse(m) {
		scale := 1.0
		if len(scales) > 0 {
			scale = scales[i]
		}
		if !m.Trees[i].addTo(f, m.Targets[i], scale, categories) {
			graph.Failf("the model is corrupt: the lists that describe tree %d disagree", i)
		}
	}
	return f
}

// categories returns those that the model was trained with. One of text is left out, since a compiler gives its code.
func (m *xgbModel) categories() categories {
	const uint16Type, uint32Type = 12, 14 // UBJSON has no such types, so it holds their bits as signed numbers.
	found := make(categories)
	for feature, c := range m.Categories.Features {
		if len(c.Offsets) > 0 {
			continue
		}
		for _, value := range c.Values {
			switch c.Type {
			case uint16Type:
				value = int64(uint16(value))
			case uint32Type:
				value = int64(uint32(value))
			}
			found[feature] = append(found[feature], float64(value))
		}
	}
	found.check(spec.Float32)
	return found
}

// treesInUse leaves out the trees after the best round, where training stopped early.
// XGBClassifier and XGBRegressor predict without them, and a plain Booster with them.
func (l *xgbLearner) treesInUse(m *xgbModel) int {
	if l.Attributes.BestIteration == nil || l.Attributes.ScikitLearn == "" {
		return len(m.Trees)
	}
	best, err := strconv.Atoi(strings.TrimSpace(*l.Attributes.BestIteration))
	if err != nil || best < 0 || len(m.Rounds) == 0 {
		graph.Failf("the best_iteration %.40q is not a round of the training", *l.Attributes.BestIteration)
	}
	rounds := min(best, len(m.Trees)) + 1
	count := m.Rounds[min(rounds, len(m.Rounds)-1)]
	return max(0, min(count, len(m.Trees)))
}

// addTo adds t to f, unless its lists disagree.
func (t *xgbTree) addTo(f *graph.Forest, target int, scale float64, categories categories) (ok bool) {
	size := len(t.Left)
	sets, ok := t.sets()
	if !ok || min(len(t.Right), len(t.Features), len(t.Conditions), len(t.DefaultLeft)) < size {
		return false
	}
	root := len(f.Nodes)
	f.Roots = append(f.Roots, root)
	f.Nodes = append(f.Nodes, slices.Repeat([]graph.TreeNode{{Leaf: true}}, size)...)

	// Pruning leaves nodes behind that nothing leads to, and whose contents mean nothing.
	reached := make([]bool, size)
	for pending := []int{0}; len(pending) > 0; pending = pending[1:] {
		i := pending[0]
		if i < 0 || i >= size || reached[i] {
			return false
		}
		reached[i] = true
		n := &f.Nodes[root+i]
		if t.Left[i] == -1 {
			weights := t.weights(i)
			if weights == nil {
				return false
			}
			for j, weight := range weights {
				n.Votes = append(n.Votes, graph.Vote{Target: target + j, Weight: weight * scale})
			}
			continue
		}

		pending = append(pending, t.Left[i], t.Right[i])
		*n = graph.TreeNode{
			Feature: t.Features[i], Set: graph.Below(t.Conditions[i]),
			MissingYes: t.DefaultLeft[i] != 0, Yes: root + t.Left[i], No: root + t.Right[i],
		}
		if i < len(t.Gains) {
			n.Gain = t.Gains[i]
		}
		if codes, ok := sets[i]; ok {
			n.Set = codeSet(codes)
			exchange(n)
		}
		categories.decode(n)
	}
	return true
}

// sets returns the categories that each categorical split sends right.
func (t *xgbTree) sets() (_ map[int][]int, ok bool) {
	if len(t.SetStarts) != len(t.SetNodes) || len(t.SetSizes) != len(t.SetNodes) {
		return nil, false
	}
	sets := make(map[int][]int)
	left := len(t.Categories) // so that overlapping sets cannot outgrow the file
	for i, node := range t.SetNodes {
		start, size := t.SetStarts[i], t.SetSizes[i]
		if start < 0 || size < 0 || size > left || start > len(t.Categories)-size {
			return nil, false
		}
		sets[node] = t.Categories[start:][:size]
		left -= size
	}
	return sets, true
}

// weights returns those of a leaf, or nil if the file lacks them.
func (t *xgbTree) weights(leaf int) []float64 {
	all, index, size := t.NodeWeights, leaf, t.Parameters.LeafSize
	switch {
	case size <= 1:
		all, size = t.Conditions, 1
	case len(t.LeafWeights) > 0:
		all, index = t.LeafWeights, t.Right[leaf]
	}
	if index < 0 || index >= len(all)/size {
		return nil
	}
	return all[index*size:][:size]
}
