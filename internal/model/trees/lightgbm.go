package trees

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A LightGBM model is lines of key=value: a header, and then a section for each tree, whose values
// are lists with an entry for each split or leaf. LightGBM works in float64. A split goes left
// if its feature is at most the threshold, or is one of the split's categories.

// The bits of a split's decision_type.
const (
	lgbCategorical = 1 << iota
	lgbDefaultLeft
	lgbZeroIsMissing // and so is NaN
	lgbNaNIsMissing  // with neither bit, NaN is taken as zero
)

// lgbZero is the largest magnitude that LightGBM takes as zero.
const lgbZero = float64(float32(1e-35))

func isLightGBM(data []byte) bool {
	first, _, _ := bytes.Cut(bytes.TrimSpace(data), []byte("\n"))
	return string(bytes.TrimSpace(first)) == "tree"
}

// words splits a list as LightGBM does, at the plain space alone. A feature's name may hold any other.
func words(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ' ' })
}

// A section is the header or a tree.
type section struct {
	name   string
	values map[string]string
}

// parseLightGBM returns a file's sections, and the text after its trees.
func parseLightGBM(text string) (header section, trees []section, trailer string) {
	text, trailer, complete := strings.Cut(text, "\nend of trees")
	if !complete { // Before LightGBM 2.2, the features' importances came straight after the last tree.
		text, trailer, complete = strings.Cut(text, "\nfeature importances:")
	}
	if !complete {
		graph.Failf(`the LightGBM model is truncated: it has no "end of trees"`)
	}
	header = section{"the header", make(map[string]string)}
	current := header
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.Trim(line, " \r\n"), "=")
		if key == "Tree" {
			current = section{"tree " + strconv.Itoa(len(trees)), make(map[string]string)}
			trees = append(trees, current)
		}
		current.values[key] = value
	}
	return header, trees, trailer
}

// list returns the count numbers under a key.
func list[T int | uint32 | float64](s section, key string, count int) []T {
	entries := strings.Fields(s.values[key])
	if len(entries) != count {
		graph.Failf("the LightGBM model is corrupt: %s has %d numbers for %s, and needs %d", s.name, len(entries), key, count)
	}
	numbers := make([]T, count)
	for i, word := range entries {
		x, err := strconv.ParseFloat(word, 64)
		numbers[i] = T(x)
		if err != nil || float64(numbers[i]) != x {
			graph.Failf("the LightGBM model is corrupt: %s has %.40q in %s", s.name, word, key)
		}
	}
	return numbers
}

func (s section) integer(key string) int { return list[int](s, key, 1)[0] }

func (s section) has(key string) bool {
	_, ok := s.values[key]
	return ok
}

func importLightGBM(data []byte) (row *graph.Node, features []string, outputs []graph.Port) {
	header, trees, trailer := parseLightGBM(string(data))
	checkLightGBMVersion(header)
	features = words(header.values["feature_names"])
	row = newRow(spec.Float64, header.integer("max_feature_idx")+1)
	targets := header.integer("num_tree_per_iteration")
	checkTargets(targets)

	f := &graph.Forest{Start: make([]float64, targets)}
	categories := pandasCategories(header, trailer, features)
	categories.check(row.Type)
	for i, tree := range trees {
		addLightGBMTree(f, tree, i%targets, categories)
	}
	scores := graph.Predict(row, f)
	if rounds := len(trees) / targets; header.has("average_output") && rounds > 0 { // a random forest
		scores = graph.Div(scores, scores.Scalar(float64(rounds)))
	}
	return row, features, lgbOutputs(header.values["objective"], scores)
}

// checkLightGBMVersion fails unless we know what the file's trees mean.
func checkLightGBMVersion(header section) {
	objective, _, _ := strings.Cut(header.values["objective"], " ")
	switch version := header.values["version"]; {
	case version == "":
		graph.Failf("the model is from before LightGBM 2.1: load it with a later one, check that it predicts as before, and save it again")
	case version == "v2" && header.has("average_output") && !slices.Contains(lgbPlainObjectives, objective):
		// Up to 2.2.2 such a forest's leaves are predictions, and from 2.2.3 on they are raw scores.
		graph.Failf("the model is a random forest of LightGBM 2.1 or 2.2, whose releases differ on what its leaves mean: train it again")
	case version != "v2" && version != "v3" && version != "v4":
		graph.Failf("version %.40q of LightGBM's format is not supported", version)
	}
}

// lgbPlainObjectives predict their raw scores.
var lgbPlainObjectives = []string{"regression", "regression_l1", "huber", "fair", "quantile", "mape", "lambdarank", "rank_xendcg", "custom", ""}

// lgbOutputs applies an objective, which is a name and some options: "binary sigmoid:1".
func lgbOutputs(objective string, scores *graph.Node) []graph.Port {
	name, rest, _ := strings.Cut(objective, " ")
	options := section{"the objective", make(map[string]string)}
	for option := range strings.FieldsSeq(rest) {
		key, value, _ := strings.Cut(option, ":")
		options.values[key] = value
	}
	slope := func() float64 { return list[float64](options, "sigmoid", 1)[0] }

	switch name {
	case "binary":
		return classifier(isAbove(scores, 0), twoClasses(scores, float32(slope())))
	case "multiclass":
		return classifier(nn.ArgMax(scores), nn.Softmax(toFloat32(scores)))
	case "multiclassova": // each class against all the others
		return classifier(nn.ArgMax(scores), nn.Sigmoid(nn.Scale(toFloat32(scores), slope())))
	case "cross_entropy", "xentropy":
		return prediction(nn.Sigmoid(toFloat32(scores)))
	case "cross_entropy_lambda", "xentlambda":
		return prediction(nn.Softplus(toFloat32(scores)))
	case "poisson", "gamma", "tweedie":
		return prediction(nn.Exp(toFloat32(scores)))
	}
	if !slices.Contains(lgbPlainObjectives, name) {
		graph.Failf("LightGBM's objective %.40q is not supported", name)
	}
	if options.has("sqrt") { // it was trained on the square roots of its labels
		scores = graph.Mul(scores, nn.Abs(scores))
	}
	return prediction(scores)
}

// addLightGBMTree adds a tree's splits to f, and then its leaves.
func addLightGBMTree(f *graph.Forest, tree section, target int, categories categories) {
	if tree.has("is_linear") && tree.integer("is_linear") != 0 {
		graph.Failf("LightGBM's linear_tree, with a linear model in each leaf, is not supported")
	}
	weights := list[float64](tree, "leaf_value", max(tree.integer("num_leaves"), 1))
	root, splits := len(f.Nodes), len(weights)-1
	node := func(child int) int {
		switch {
		case child >= splits || ^child >= len(weights):
			graph.Failf("the LightGBM model is corrupt: %s has no node %d", tree.name, child)
		case child < 0: // the complement of a leaf's number
			return root + splits + ^child
		}
		return root + child
	}

	features, kinds := list[int](tree, "split_feature", splits), list[int](tree, "decision_type", splits)
	left, right := list[int](tree, "left_child", splits), list[int](tree, "right_child", splits)
	thresholds, gains := list[float64](tree, "threshold", splits), list[float64](tree, "split_gain", splits)
	sets := lgbSets(tree)
	for i := range splits {
		n := graph.TreeNode{Feature: features[i], Yes: node(left[i]), No: node(right[i]), Gain: gains[i]}
		switch threshold := thresholds[i]; {
		case kinds[i]&lgbCategorical == 0:
			lgbCompare(&n, threshold, kinds[i])
		case threshold >= 0 && threshold < float64(len(sets)):
			n.Set = sets[int(threshold)]
		default:
			graph.Failf("the LightGBM model is corrupt: %s has no set of categories %v", tree.name, threshold)
		}
		categories.decode(&n)
		f.Nodes = append(f.Nodes, n)
	}
	for _, weight := range weights {
		f.Nodes = append(f.Nodes, graph.TreeNode{Leaf: true, Votes: []graph.Vote{{Target: target, Weight: weight}}})
	}
	f.Roots = append(f.Roots, root)
}

// lgbCompare makes n a split at a threshold. Whatever is within lgbZero of zero goes where zero does.
func lgbCompare(n *graph.TreeNode, threshold float64, kind int) {
	zeroGoesLeft := threshold >= 0
	n.MissingYes = zeroGoesLeft
	if kind&(lgbZeroIsMissing|lgbNaNIsMissing) != 0 {
		n.MissingYes = kind&lgbDefaultLeft != 0
	}
	if kind&lgbZeroIsMissing != 0 {
		zeroGoesLeft = n.MissingYes
	}

	n.Set = graph.Set{
		{Lo: math.Inf(-1), Hi: min(threshold, math.Nextafter(-lgbZero, -1))},
		{Lo: math.Nextafter(lgbZero, 1), Hi: threshold},
	}
	if zeroGoesLeft {
		n.Set = append(n.Set, graph.Range{Lo: -lgbZero, Hi: lgbZero})
	}
}

// lgbSets returns a tree's sets of categories. The file has a bit for each code, in words of 32.
func lgbSets(tree section) []graph.Set {
	count := tree.integer("num_cat")
	if count <= 0 {
		return nil
	}
	bounds := list[int](tree, "cat_boundaries", count+1)
	if bounds[0] != 0 || !slices.IsSorted(bounds) {
		graph.Failf("the LightGBM model is corrupt: the cat_boundaries of %s are out of order", tree.name)
	}
	bitmap := list[uint32](tree, "cat_threshold", bounds[count])
	sets := make([]graph.Set, count)
	for i := range sets {
		var codes []int
		for j, word := range bitmap[bounds[i]:bounds[i+1]] {
			for bit := range 32 {
				if word>>bit&1 != 0 {
					codes = append(codes, 32*j+bit)
				}
			}
		}
		sets[i] = codeSet(codes)
		if len(codes) > 0 && codes[0] == 0 {
			sets[i][0].Lo = math.Nextafter(-1, 0) // the fraction is dropped before the sign is looked at
		}
	}
	return sets
}
