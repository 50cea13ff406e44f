package onnx

// Tree ensembles keep their nodes in attributes, one list for each property of a node.
// Up to opset 3, leaves are among the nodes, and a node is known by its tree and an ID.
// From opset 5 on, TreeEnsemble has splits and leaves in separate lists, and refers to them by index.

import (
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

const (
	treeAttributes = "nodes_falsenodeids nodes_featureids nodes_hitrates nodes_missing_value_tracks_true " +
		"nodes_modes nodes_truenodeids post_transform"
	treeByIDAttributes = treeAttributes + " base_values base_values_as_tensor nodes_hitrates_as_tensor " +
		"nodes_nodeids nodes_treeids nodes_values nodes_values_as_tensor"
	treeClassifierAttributes = treeByIDAttributes + " class_ids class_nodeids class_treeids class_weights " +
		"class_weights_as_tensor classlabels_int64s classlabels_strings"
	treeRegressorAttributes = treeByIDAttributes + " aggregate_function n_targets target_ids target_nodeids " +
		"target_treeids target_weights target_weights_as_tensor"
	treeEnsembleAttributes = treeAttributes + " aggregate_function leaf_targetids leaf_weights membership_values " +
		"n_targets nodes_falseleafs nodes_splits nodes_trueleafs tree_roots"
)

// The tests of a split and the ways to combine trees, as TreeEnsemble numbers them.
var (
	splitModes = []string{"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER"}
	aggregates = []string{"AVERAGE", "SUM", "MIN", "MAX"}
)

func nameOf(names []string, number int, what string) string {
	if number < 0 || number >= len(names) {
		graph.Failf("%s %d is not supported", what, number)
	}
	return names[number]
}

// A branching is a split as ONNX describes it.
type branching struct {
	mode            string
	feature         int
	values          []float64 // the threshold, or the members of a set
	missingIsTrue   bool
	ifTrue, ifFalse int
}

func (b branching) treeNode() graph.TreeNode {
	n := graph.TreeNode{Feature: b.feature, MissingYes: b.missingIsTrue, Yes: b.ifTrue, No: b.ifFalse}
	switch b.mode {
	case "BRANCH_LEQ", "BRANCH_GT":
		n.Set = graph.AtMost(b.values[0])
	case "BRANCH_LT", "BRANCH_GTE":
		n.Set = graph.Below(b.values[0])
	case "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER":
		n.Set = graph.OneOf(b.values...)
	default:
		graph.Failf("the test %.100q is not supported", b.mode)
	}
	// The other tests are the opposites of those sets. Unlike them, "not equal" is true of NaN.
	switch b.mode {
	case "BRANCH_GT", "BRANCH_GTE":
		if math.IsNaN(b.values[0]) {
			n.Set = graph.AtMost(math.Inf(1)) // no number is above NaN
		}
		n.Yes, n.No, n.MissingYes = b.ifFalse, b.ifTrue, !b.missingIsTrue
	case "BRANCH_NEQ":
		n.Yes, n.No, n.MissingYes = b.ifFalse, b.ifTrue, false
	}
	return n
}

// numbers returns a list that is a tensor, which may hold doubles, or else an attribute of floats.
func (o *op) numbers(tensorName, floatsName string) []float64 {
	t := o.tensorAttribute(tensorName)
	if t == nil {
		return o.floats(floatsName)
	}
	return o.Value(graph.Cast(t, spec.Float64), tensorName).Floats
}

// sameLengths fails unless the lists that describe some nodes have an element for each.
func sameLengths(what string, lengths ...int) {
	if slices.Min(lengths) != slices.Max(lengths) {
		graph.Failf("its lists of %s differ in length: %v", what, lengths)
	}
}

// forestByID reads the trees of the older operators. The attributes of the votes start with prefix.
func (o *op) forestByID(prefix string) *graph.Forest {
	trees, ids, modes := o.int64s("nodes_treeids"), o.int64s("nodes_nodeids"), o.strings("nodes_modes")
	features, thresholds := o.ints("nodes_featureids"), o.numbers("nodes_values_as_tensor", "nodes_values")
	ifTrue, ifFalse := o.int64s("nodes_truenodeids"), o.int64s("nodes_falsenodeids")
	missing := sized(o.ints("nodes_missing_value_tracks_true"), len(ids), 0, "nodes_missing_value_tracks_true")
	sameLengths("nodes", len(trees), len(ids), len(modes), len(features), len(thresholds), len(ifTrue), len(ifFalse))

	indices := make(map[int64]map[int64]int) // by tree, then by ID
	for i, tree := range trees {
		if indices[tree] == nil {
			indices[tree] = make(map[int64]int)
		}
		if _, ok := indices[tree][ids[i]]; ok {
			graph.Failf("tree %d has two nodes with the ID %d", tree, ids[i])
		}
		indices[tree][ids[i]] = i
	}
	find := func(tree, id int64) int {
		i, ok := indices[tree][id]
		if !ok {
			graph.Failf("tree %d has no node %d", tree, id)
		}
		return i
	}

	f := &graph.Forest{Nodes: make([]graph.TreeNode, len(ids))}
	isChild := make([]bool, len(ids))
	for i, tree := range trees {
		if modes[i] == "LEAF" {
			f.Nodes[i].Leaf = true
			continue
		}
		b := branching{modes[i], features[i], thresholds[i : i+1], missing[i] != 0, find(tree, ifTrue[i]), find(tree, ifFalse[i])}
		f.Nodes[i] = b.treeNode()
		isChild[b.ifTrue], isChild[b.ifFalse] = true, true
	}
	rooted := make(map[int64]bool)
	for i, tree := range trees {
		if !isChild[i] && !rooted[tree] {
			rooted[tree] = true
			f.Roots = append(f.Roots, i)
		}
	}

	voteTrees, voteIDs, targets := o.int64s(prefix+"_treeids"), o.int64s(prefix+"_nodeids"), o.ints(prefix+"_ids")
	weights := o.numbers(prefix+"_weights_as_tensor", prefix+"_weights")
	sameLengths("leaves", len(voteTrees), len(voteIDs), len(targets), len(weights))
	for i, target := range targets {
		n := &f.Nodes[find(voteTrees[i], voteIDs[i])]
		if n.Leaf { // old converters give weights to splits too, which runtimes pass over
			n.Votes = append(n.Votes, graph.Vote{Target: target, Weight: weights[i]})
		}
	}
	return f
}

// withBase adds the op's base values, if it has any.
func (o *op) withBase(sums *graph.Node) *graph.Node {
	base := o.numbers("base_values_as_tensor", "base_values")
	if len(base) == 0 {
		return sums
	}
	if len(base) != sums.Dim(1) {
		graph.Failf("%d base values for %d scores are not supported", len(base), sums.Dim(1))
	}
	return graph.Add(sums, vector(sums.Type, base))
}

// predict returns, for each sample and each of so many targets, the aggregate of the trees' votes.
func (o *op) predict(f *graph.Forest, targets int, aggregate string) *graph.Node {
	if targets < 1 {
		graph.Failf("it has %d targets", targets)
	}
	graph.CheckShape([]int{targets})
	f.Start = make([]float64, targets)
	sums := graph.Predict(o.features(), f)
	switch aggregate {
	case "SUM":
		return sums
	case "AVERAGE":
		return graph.Div(sums, sums.Scalar(float64(len(f.Roots))))
	case "MAX":
		return o.extremeVote(f, nn.Largest, math.Inf(-1))
	case "MIN":
		return o.extremeVote(f, nn.Smallest, math.Inf(1))
	}
	graph.Failf("aggregate_function %.100q is not supported", aggregate)
	return nil
}

// extremeVote returns the best vote for each target of a valid forest, or 0 where it gets none.
// A forest can only add, so each tree gets targets of its own: one for a vote, and one to count it.
func (o *op) extremeVote(f *graph.Forest, best nn.Reducer, worst float64) *graph.Node {
	trees, targets := len(f.Roots), len(f.Start)
	graph.CheckShape([]int{2, targets, trees})
	apart := &graph.Forest{Start: make([]float64, 2*targets*trees), Roots: f.Roots, Nodes: slices.Clone(f.Nodes)}
	seen := make([]bool, len(f.Nodes))
	for tree, root := range f.Roots {
		for _, i := range f.Reachable(root) {
			if seen[i] {
				graph.Failf("MIN and MAX are not supported on trees that share nodes")
			}
			seen[i] = true
			apart.Nodes[i].Votes = votesApart(f.Nodes[i].Votes, tree, trees, targets)
		}
	}
	sums := nn.Reshape(graph.Predict(o.features(), apart), -1, 2, targets, trees)
	votes, counts := nn.Index(sums, 1, 0), nn.Index(sums, 1, 1)
	return graph.Select(nn.Sum(counts), best(graph.Select(counts, votes, votes.Scalar(worst))), votes.Scalar(0))
}

// votesApart returns the votes of a leaf of one tree, for targets in the shape [2, targets, trees].
func votesApart(votes []graph.Vote, tree, trees, targets int) (apart []graph.Vote) {
	voted := make(map[int]bool)
	for _, vote := range votes {
		if voted[vote.Target] {
			graph.Failf("MIN and MAX are not supported on a leaf with two votes for one target")
		}
		voted[vote.Target] = true
		at := vote.Target*trees + tree
		apart = append(apart, graph.Vote{Target: at, Weight: vote.Weight}, graph.Vote{Target: at + targets*trees, Weight: 1})
	}
	return apart
}

func treeRegressor(o *op) *graph.Node {
	scores := o.predict(o.forestByID("target"), o.int("n_targets", 1), o.string("aggregate_function", "SUM"))
	return graph.Cast(transform(o.postTransform(), o.withBase(scores)), spec.Float32)
}

func treeClassifier(o *op) *graph.Node {
	labels, f := o.classLabels("classlabels_int64s"), o.forestByID("class")
	voted := slices.Compact(o.ints("class_ids"))
	if len(labels) != 2 || len(voted) != 1 {
		return o.classify(labels, o.withBase(o.predict(f, len(labels), "SUM")))
	}

	// Converters give two classes one score, that of the second, whichever class its votes name.
	// If no vote is negative it is a probability, as in a random forest, and otherwise a logit.
	isProbability := true
	for _, n := range f.Nodes {
		for i, vote := range n.Votes {
			n.Votes[i].Target = 0
			isProbability = isProbability && vote.Weight >= 0
		}
	}
	score := o.withBase(o.predict(f, 1, "SUM"))
	if isProbability {
		return o.classifyBinary(labels, score, 0.5, 1)
	}
	return o.classifyBinary(labels, score, 0, 0)
}

func treeEnsemble(o *op) *graph.Node {
	const sum = 1
	aggregate := nameOf(aggregates, o.int("aggregate_function", sum), "aggregate_function")
	scores := o.predict(o.forestByIndex(), o.int("n_targets", 1), aggregate)
	return transform(nameOf(transforms, o.int("post_transform", 0), "post_transform"), scores)
}

// forestByIndex reads the trees of a TreeEnsemble. Its leaves go after its splits.
func (o *op) forestByIndex() *graph.Forest {
	modes, features, thresholds := o.numbers("nodes_modes", ""), o.ints("nodes_featureids"), o.numbers("nodes_splits", "")
	ifTrue, trueIsLeaf := o.ints("nodes_truenodeids"), o.ints("nodes_trueleafs")
	ifFalse, falseIsLeaf := o.ints("nodes_falsenodeids"), o.ints("nodes_falseleafs")
	missing := sized(o.ints("nodes_missing_value_tracks_true"), len(modes), 0, "nodes_missing_value_tracks_true")
	sameLengths("nodes", len(modes), len(features), len(thresholds), len(ifTrue), len(trueIsLeaf), len(ifFalse), len(falseIsLeaf))
	targets, weights := o.ints("leaf_targetids"), o.numbers("leaf_weights", "")
	sameLengths("leaves", len(targets), len(weights))

	find := func(i, isLeaf int) int {
		first, count := 0, len(modes)
		if isLeaf != 0 {
			first, count = len(modes), len(targets)
		}
		if i < 0 || i >= count {
			graph.Failf("a tree refers to element %d of a list of %d", i, count)
		}
		return first + i
	}
	f := new(graph.Forest)
	for _, root := range o.ints("tree_roots") {
		f.Roots = append(f.Roots, find(root, 0))
	}
	members := o.numbers("membership_values", "") // the sets in order, each ended by a NaN
	for i, mode := range modes {
		b := branching{
			nameOf(splitModes, int(mode), "the test"), features[i], thresholds[i : i+1], missing[i] != 0,
			find(ifTrue[i], trueIsLeaf[i]), find(ifFalse[i], falseIsLeaf[i]),
		}
		if b.mode == "BRANCH_MEMBER" {
			end := slices.IndexFunc(members, math.IsNaN)
			if end < 0 {
				graph.Failf("it has too few membership_values")
			}
			b.values, members = members[:end], members[end+1:]
		}
		f.Nodes = append(f.Nodes, b.treeNode())
	}
	for i, target := range targets {
		f.Nodes = append(f.Nodes, graph.TreeNode{Leaf: true, Votes: []graph.Vote{{Target: target, Weight: weights[i]}}})
	}
	return f
}
