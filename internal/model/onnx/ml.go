package onnx

// The domain ai.onnx.ml has the models and transformers of scikit-learn, XGBoost and LightGBM.
// Each takes rows of features, and keeps its parameters in attributes. Text is not supported.
// This file has the table and the transformers; see also ml_trees.go and ml_linear.go.

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

const mlDomain = "ai.onnx.ml"

// Two attributes here are never read: nodes_hitrates is a hint for speed, and
// multi_class tells how a model was trained. ZipMap's labels are the classifier's own.
var mlOperators = map[string]operator{
	"TreeEnsemble":           {treeEnsemble, 1, treeEnsembleAttributes},
	"TreeEnsembleClassifier": {treeClassifier, 1, treeClassifierAttributes},
	"TreeEnsembleRegressor":  {treeRegressor, 1, treeRegressorAttributes},

	"LinearClassifier": {linearClassifier, 1, "classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform"},
	"LinearRegressor":  {linearRegressor, 1, "coefficients intercepts post_transform targets"},
	"SVMClassifier":    {svmClassifier, 1, svmAttributes + " classlabels_ints classlabels_strings prob_a prob_b vectors_per_class"},
	"SVMRegressor":     {svmRegressor, 1, svmAttributes + " n_supports one_class"},

	"ArrayFeatureExtractor": {extractFeatures, 2, ""},
	"Binarizer":             {binarize, 1, "threshold"},
	"FeatureVectorizer":     {joinFeatures, anyNumber, "inputdimensions"},
	"Imputer":               {impute, 1, "imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64"},
	"LabelEncoder":          {encodeLabels, 1, labelEncoderAttributes},
	"Normalizer":            {normalizeRows, 1, "norm"},
	"OneHotEncoder":         {encodeOneHot, 1, "cats_int64s zeros"},
	"Scaler":                {scaleFeatures, 1, "offset scale"},
	"ZipMap":                {unary(nn.Identity), 1, "classlabels_int64s classlabels_strings"},
}

// features returns the op's input as a matrix of floats or doubles, with a row for each sample.
func (o *op) features() *graph.Node {
	x := floating(o.Arg(0))
	if x.Rank() == 1 {
		return nn.Unsqueeze(x, 0)
	}
	if x.Rank() != 2 {
		graph.Failf("shape %v is not rows of features", x.Shape)
	}
	return x
}

// floating converts integers to float32.
func floating(x *graph.Node) *graph.Node {
	if x.Type.IsFloat() {
		return x
	}
	return graph.Cast(x, spec.Float32)
}

// vector returns a constant of type t.
func vector[T spec.Element](t spec.Type, elems []T) *graph.Node {
	return graph.Cast(graph.ConstOf(elems, len(elems)), t)
}

// perFeature returns an attribute that has a float for each feature of x, or one for all, or none.
func (o *op) perFeature(name string, x *graph.Node, absent float64) *graph.Node {
	values := o.floats(name)
	switch len(values) {
	case 0:
		return x.Scalar(absent)
	case 1, x.Dim(-1):
		return vector(x.Type, values)
	}
	graph.Failf("it has %d values of %s for %d features", len(values), name, x.Dim(-1))
	return nil
}

func scaleFeatures(o *op) *graph.Node {
	x := floating(o.Arg(0))
	centred := graph.Sub(x, o.perFeature("offset", x, 0))
	return graph.Cast(graph.Mul(centred, o.perFeature("scale", x, 1)), spec.Float32)
}

func normalizeRows(o *op) *graph.Node {
	x := floating(o.Arg(0))
	norm := choice(o, "norm", "MAX", map[string]nn.Reducer{"MAX": nn.Largest, "L1": sumOfSizes, "L2": nn.Norm})
	size := norm.Keep(x)
	return graph.Cast(graph.Select(size, graph.Div(x, size), x), spec.Float32)
}

func binarize(o *op) *graph.Node {
	x := floating(o.Arg(0))
	return graph.Cast(graph.Less(x.Scalar(o.float("threshold", 0)), x), o.Arg(0).Type)
}

// same is equality, under which NaN is NaN.
func same(a, b *graph.Node) *graph.Node {
	if !a.Type.IsFloat() {
		return nn.Equal(a, b)
	}
	return nn.Or(nn.Equal(a, b), nn.And(nn.IsNaN(a), nn.IsNaN(b)))
}

func impute(o *op) *graph.Node {
	x := o.Arg(0)
	missing := x.Scalar(o.float("replaced_value_float", 0))
	replacements := vector(x.Type, o.floats("imputed_value_floats"))
	if !x.Type.IsFloat() {
		const name = "replaced_value_int64"
		missing = vector(x.Type, []int64{single(o, name, o.int64s(name), 0)})
		replacements = vector(x.Type, o.int64s("imputed_value_int64s"))
	}
	if replacements.Len() != 1 && replacements.Len() != x.Dim(-1) {
		graph.Failf("it has %d replacements of type %v for %d features", replacements.Len(), x.Type, x.Dim(-1))
	}
	return nn.Where(same(x, missing), replacements, x)
}

func extractFeatures(o *op) *graph.Node {
	x := o.Arg(0)
	if x.Rank() == 1 {
		x = nn.Unsqueeze(x, 0)
	}
	return o.Take(x, nn.Reshape(o.Arg(1), -1), -1, o.tableName(0))
}

// joinFeatures cuts or pads each input's rows to a given width, and joins them.
func joinFeatures(o *op) *graph.Node {
	widths := sized(o.ints("inputdimensions"), len(o.Args), 0, "inputdimensions")
	var parts []*graph.Node
	for i, x := range o.From(0) {
		x = flatten(graph.Cast(x, spec.Float32), min(1, x.Rank()-1))
		parts = append(parts, nn.PadAxis(x, 1, 0, widths[i]-x.Dim(1), x.Scalar(0)))
	}
	return nn.Join(1, parts...)
}

func encodeOneHot(o *op) *graph.Node {
	categories := vector(spec.Int64, o.int64s("cats_int64s"))
	x := nn.Unsqueeze(graph.Cast(o.Arg(0), spec.Int64), -1)
	hits := graph.Equal(x, categories)
	if o.int("zeros", 1) != 0 {
		return graph.Cast(hits, spec.Float32)
	}
	// An unknown category must fail the evaluation, so it gets the index past the last.
	n := categories.Len()
	index := nn.ArgMax(nn.PadAxis(hits, -1, 0, 1, hits.Scalar(1)))
	index = graph.Check(index, n, fmt.Sprint("the known categories of ", o.tableName(0)))
	return nn.OneHot(index, n, -1, graph.Scalar(spec.Float32, 1), graph.Scalar(spec.Float32, 0))
}

const labelEncoderAttributes = "default_float default_int64 default_tensor keys_floats keys_int64s keys_tensor " +
	"values_floats values_int64s values_tensor"

// encodeLabels looks each element up in a list of keys.
func encodeLabels(o *op) *graph.Node {
	column := func(prefix string) *graph.Node {
		if o.attribute(prefix+"_floats") != nil {
			return vector(spec.Float32, o.floats(prefix+"_floats"))
		}
		return nn.Reshape(cmp.Or(o.tensorAttribute(prefix+"_tensor"), vector(spec.Int64, o.int64s(prefix+"_int64s"))), -1)
	}
	keys, values := column("keys"), column("values")
	if keys.Len() == 0 || keys.Len() != values.Len() {
		graph.Failf("it has %d keys and %d values", keys.Len(), values.Len())
	}
	absent := vector(values.Type, []int64{single(o, "default_int64", o.int64s("default_int64"), -1)})
	if values.Type.IsFloat() {
		absent = vector(values.Type, []float64{o.float("default_float", float32(math.Copysign(0, -1)))})
	}
	absent = graph.Reshape(cmp.Or(o.tensorAttribute("default_tensor"), absent), 1)

	// Of equal keys the last counts, so the search goes backwards, and ends at the default.
	hits := nn.Cast(same(nn.Unsqueeze(o.Arg(0), -1), nn.Reverse(keys, 0)), spec.Float32)
	index := nn.ArgMax(nn.PadAxis(hits, -1, 0, 1, hits.Scalar(1)))
	return graph.Gather(graph.Concat(0, nn.Reverse(values, 0), absent), index)
}

// classLabels returns a classifier's labels, from the attribute of this name.
func (o *op) classLabels(name string) []int64 {
	if len(o.strings("classlabels_strings")) > 0 {
		graph.Failf("labels that are text are not supported: train the classifier on whole numbers")
	}
	labels := o.int64s(name)
	if len(labels) == 0 {
		graph.Failf("it has no labels")
	}
	return labels
}

// label returns the labels of the classes with these indices.
func label(labels []int64, class *graph.Node) *graph.Node {
	for i, l := range labels {
		if l != int64(i) {
			return graph.Gather(vector(spec.Int64, labels), graph.Cast(class, spec.Int64))
		}
	}
	return graph.Cast(class, spec.Int64)
}

// transforms lists the values of post_transform that we support, as TreeEnsemble numbers them.
var transforms = []string{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"}

func (o *op) postTransform() string { return o.string("post_transform", "NONE") }

// transform turns each row of scores into probabilities.
func transform(name string, scores *graph.Node) *graph.Node {
	switch {
	case !slices.Contains(transforms, name):
		graph.Failf("post_transform %.100q is not supported", name)
	case name == "NONE":
		return scores
	case scores.Dim(-1) == 1: // the specification applies it, and ONNX Runtime does not
		graph.Failf("post_transform %s is not supported on a single score", name)
	case name == "LOGISTIC":
		return nn.Sigmoid(scores)
	case name == "SOFTMAX_ZERO":
		const negligible = 1e-7
		scores = nn.Where(nn.Less(nn.Abs(scores), scores.Scalar(negligible)), nn.Lowest(scores), scores)
	}
	return nn.Softmax(scores)
}

// classify returns a classifier's outputs, given a score for each class: the best label, and the probabilities.
func (o *op) classify(labels []int64, scores *graph.Node) *graph.Node {
	if scores.Dim(-1) != len(labels) {
		graph.Failf("it has %d scores for %d labels", scores.Dim(-1), len(labels))
	}
	return o.Several(label(labels, nn.ArgMax(scores)), graph.Cast(transform(o.postTransform(), scores), spec.Float32))
}

// classifyBinary is classify for one score, which speaks for the second of two classes if it is above
// a threshold. The first class gets the score complement - score, or its negation before a transform.
func (o *op) classifyBinary(labels []int64, score *graph.Node, threshold, complement float64) *graph.Node {
	if o.postTransform() != "NONE" {
		if o.postTransform() != "LOGISTIC" {
			graph.Failf("post_transform %.100q is not supported on a single score", o.postTransform())
		}
		threshold, complement = 0, 0
	}
	class := nn.Squeeze(graph.Less(score.Scalar(threshold), score), -1)
	scores := graph.Concat(-1, graph.Sub(score.Scalar(complement), score), score)
	return o.Several(label(labels, class), graph.Cast(transform(o.postTransform(), scores), spec.Float32))
}
