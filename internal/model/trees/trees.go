// Package trees imports the decision trees that XGBoost and LightGBM save.
//
// A model becomes a graph with one input, a row of features. Its trees sum to a raw score for each
// target, and its objective, which is what it was trained to predict, turns those into outputs:
//
//	a classifier   "label", the index of the likeliest class, and "probabilities", one for each class
//	a raw margin   "prediction", and "label", which is 1 where that is above 0
//	any other      "prediction", one for each target
package trees

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Limits on what a file may claim, since neither takes any room in it.
const (
	maxFeatures = 1 << 20
	maxTargets  = 1 << 16
)

// Detect reports whether data starts as a model of either library does.
func Detect(data []byte) bool { return isXGBoost(data) || isLightGBM(data) }

// Recognize is stricter than [Detect], so as to tell a model from a log and from other JSON by its first bytes.
func Recognize(start []byte) bool {
	_, after, _ := bytes.Cut(start, []byte(`"learner"`))
	isKey := bytes.HasPrefix(bytes.TrimSpace(after), []byte(":"))
	return isLightGBM(start) || isUBJSON(start) && bytes.Contains(start, []byte("learner")) || isXGBoost(start) && isKey
}

// Import reads a model that [Detect] accepts.
// Features names the columns of the graph's input, and is nil if the model was trained without names.
func Import(data []byte) (g *graph.Graph, features []string, err error) {
	defer graph.Recover(&err)
	library, read := "XGBoost", importXGBoost
	if isLightGBM(data) {
		library, read = "LightGBM", importLightGBM
	}
	row, features, outputs := read(data)
	if len(features) > 0 && len(features) != row.Len() {
		graph.Failf("the model names %d features, and takes %d", len(features), row.Len())
	}
	if isNumbered(features) {
		features = nil
	}
	return &graph.Graph{Inputs: []graph.Port{graph.NewPort(row.Name, row)}, Outputs: outputs, Operators: map[string]int{library: 1}}, features, nil
}

// isNumbered reports whether names are only the numbers that the libraries and pandas give to columns without names.
func isNumbered(names []string) bool {
	for i, name := range names {
		number := strconv.Itoa(i)
		if name != number && name != "f"+number && name != "Column_"+number {
			return false
		}
	}
	return true
}

func newRow(t spec.Type, features int) *graph.Node {
	if features < 1 || features > maxFeatures {
		graph.Failf("the model takes %d features, and must take from 1 to %d", features, maxFeatures)
	}
	return graph.Input("input", t, 1, features)
}

func checkTargets(targets int) {
	if targets < 1 || targets > maxTargets {
		graph.Failf("the model has %d classes or targets, and must have from 1 to %d", targets, maxTargets)
	}
}

func prediction(y *graph.Node) []graph.Port { return []graph.Port{graph.NewPort("prediction", y)} }

func classifier(label, probabilities *graph.Node) []graph.Port {
	return []graph.Port{graph.NewPort("label", label), graph.NewPort("probabilities", probabilities)}
}

// isAbove returns the int64 label 1 for each score above a limit, and otherwise 0.
func isAbove(scores *graph.Node, limit float64) *graph.Node {
	return graph.Reshape(graph.Cast(graph.Less(scores.Scalar(limit), scores), spec.Int64), scores.Len())
}

// twoClasses returns the probabilities of no and of yes, given a score whose product with scale is the log-odds of yes.
func twoClasses(score *graph.Node, scale float32) *graph.Node {
	against := graph.Mul(toFloat32(score), graph.ConstOf([]float32{scale, -scale}, 1, 2))
	return nn.Reciprocal(nn.Shift(nn.Exp(against), 1))
}

// toFloat32 narrows scores on their way to a probability, which needs no more precision.
func toFloat32(scores *graph.Node) *graph.Node { return graph.Cast(scores, spec.Float32) }

// codeSet returns the numbers that are one of some categories' codes, once their fraction is dropped.
func codeSet(codes []int) graph.Set {
	set := make(graph.Set, len(codes))
	for i, code := range codes {
		set[i] = graph.Range{Lo: float64(code), Hi: math.Nextafter(float64(code)+1, 0)}
	}
	return set
}

// categories holds the values of each feature that pandas stored as a category of numbers.
// The trees test such a value's index in its list, its code.
type categories map[int][]float64

// check rounds the values to the type of the model's input, and fails if two of one feature then become one.
func (c categories) check(t spec.Type) {
	for _, feature := range slices.Sorted(maps.Keys(c)) {
		values, seen := c[feature], make(map[float64]bool)
		for i, value := range values {
			if t == spec.Float32 {
				values[i] = float64(float32(value))
			}
			if seen[values[i]] {
				graph.Failf("feature %d has categories near %.0f that a %v cannot tell apart: train the model on smaller numbers", feature+1, value, t)
			}
			seen[values[i]] = true
		}
	}
}

// decode makes split n test its feature's own value, if that is a category. A value that has no code is missing.
func (c categories) decode(n *graph.TreeNode) {
	values, ok := c[n.Feature]
	if !ok {
		return
	}
	goesYes := make([]bool, len(values))
	for _, r := range n.Set {
		for code := math.Ceil(max(r.Lo, 0)); code <= min(r.Hi, float64(len(values)-1)); code++ {
			goesYes[int(code)] = true
		}
	}
	var present []float64 // the values that go the other way than a missing one
	for code, value := range values {
		if goesYes[code] != n.MissingYes {
			present = append(present, value)
		}
	}
	n.Set = graph.OneOf(present...)
	if n.MissingYes {
		exchange(n)
	}
}

// exchange swaps the children of a split. Missing values still reach the same one.
func exchange(n *graph.TreeNode) { n.Yes, n.No, n.MissingYes = n.No, n.Yes, !n.MissingYes }
