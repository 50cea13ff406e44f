package onnx

// Linear models and support vector machines. They compute in the type of their input, and give float32s.

import (
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// matrix returns an attribute as a matrix of type t with rows of this width.
func (o *op) matrix(name string, t spec.Type, width int) *graph.Node {
	values := o.floats(name)
	if len(values) == 0 || width == 0 || len(values)%width != 0 {
		graph.Failf("its %d %s do not make rows of %d", len(values), name, width)
	}
	return nn.Reshape(vector(t, values), -1, width)
}

// linearScores returns a score for each row of the coefficients.
func (o *op) linearScores(intercepts string) *graph.Node {
	x := o.features()
	scores := graph.MatMul(x, o.Transposed(o.matrix("coefficients", x.Type, x.Dim(1))))
	return graph.Add(scores, o.perFeature(intercepts, scores, 0))
}

func linearRegressor(o *op) *graph.Node {
	scores := o.linearScores("intercepts")
	if o.int("targets", 1) != scores.Dim(1) {
		graph.Failf("it has coefficients for %d targets, not %d", scores.Dim(1), o.int("targets", 1))
	}
	return graph.Cast(transform(o.postTransform(), scores), spec.Float32)
}

func linearClassifier(o *op) *graph.Node {
	labels, scores := o.classLabels("classlabels_ints"), o.linearScores("intercepts")
	if scores.Dim(1) == 1 && len(labels) == 2 {
		return o.classifyBinary(labels, scores, 0, 1)
	}
	return o.classify(labels, scores)
}

const svmAttributes = "coefficients kernel_params kernel_type post_transform rho support_vectors"

// similarities returns the kernel function of each sample and each support vector.
func (o *op) similarities() *graph.Node {
	x := o.features()
	vectors := o.matrix("support_vectors", x.Type, x.Dim(1))
	var parameters [3]float64
	copy(parameters[:], o.floats("kernel_params"))
	gamma, offset, degree := parameters[0], parameters[1], parameters[2]

	dots := graph.MatMul(x, o.Transposed(vectors))
	distances := nn.Sum(nn.Square(graph.Sub(nn.Unsqueeze(x, 1), vectors)))
	return choice(o, "kernel_type", "LINEAR", map[string]*graph.Node{
		"LINEAR":  dots,
		"POLY":    o.Pow(nn.Shift(nn.Scale(dots, gamma), offset), x.Scalar(degree)),
		"SIGMOID": nn.Tanh(nn.Shift(nn.Scale(dots, gamma), offset)),
		"RBF":     nn.Exp(nn.Scale(distances, -gamma)),
	})
}

func svmRegressor(o *op) *graph.Node {
	var score *graph.Node
	if o.int("n_supports", 0) == 0 {
		score = o.linearScores("rho")
	} else {
		k := o.similarities()
		o.confirm("n_supports", k.Dim(1))
		score = graph.MatMul(k, o.Transposed(o.matrix("coefficients", k.Type, k.Dim(1))))
		score = graph.Add(score, o.perFeature("rho", score, 0))
	}
	if o.bool("one_class") {
		score = nn.Where(nn.Greater(score, score.Scalar(0)), score.Scalar(1), score.Scalar(-1))
	}
	return graph.Cast(transform(o.postTransform(), score), spec.Float32)
}

// svmClassifier scores each pair of classes. A positive score is a vote for the first of the pair,
// any other for the second, and the class with the most votes wins.
func svmClassifier(o *op) *graph.Node {
	if len(o.floats("prob_a"))+len(o.floats("prob_b")) > 0 || o.postTransform() != "NONE" {
		graph.Failf("probabilities are not supported: train the classifier without them")
	}
	labels, k := o.classLabels("classlabels_ints"), o.similarities()
	counts := sized(o.ints("vectors_per_class"), len(labels), 0, "vectors_per_class")
	nn.Unroll(len(labels) * (len(labels) - 1) / 2)
	byClass := nn.Split(k, 1, counts...)
	// A class's vectors have a row of coefficients for each other class.
	coefficients := nn.Split(o.matrix("coefficients", k.Type, k.Dim(1)), 1, counts...)
	against := func(class, row int) *graph.Node {
		return nn.MatMul(byClass[class], nn.Index(coefficients[class], 0, row))
	}

	var sums []*graph.Node
	var firsts, seconds []int
	for first := range labels {
		for second := first + 1; second < len(labels); second++ {
			sums = append(sums, graph.Add(against(first, second-1), against(second, first)))
			firsts = append(firsts, first)
			seconds = append(seconds, second)
		}
	}
	scores := nn.Stack(1, sums...)
	scores = graph.Add(scores, o.perFeature("rho", scores, 0))
	winners := nn.Where(nn.Greater(scores, scores.Scalar(0)), nn.Ints(k.Type, firsts...), nn.Ints(k.Type, seconds...))
	votes := nn.Sum(graph.Equal(nn.Unsqueeze(winners, 1), nn.Unsqueeze(nn.Iota(k.Type, len(labels)), 1)))
	if len(labels) == 2 {
		scores = graph.Concat(1, nn.Neg(scores), scores)
	}
	return o.Several(label(labels, nn.ArgMax(votes)), graph.Cast(scores, spec.Float32))
}
