package trees

import (
	"math"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
)

// This file says what the raw scores of an XGBoost model mean under each objective. The file gives the
// sums' start as an output, such as a probability, so each objective also has the way back from outputs to scores.

// An xgbObjective is a pair of XGBoost's functions, ProbToMargin and PredTransform.
type xgbObjective struct {
	// score returns the raw score of one target, given the outputs of all.
	score   func(outputs []float64, target int) float64
	outputs func(scores *graph.Node) []graph.Port
}

var (
	xgbPlain       = xgbObjective{same, prediction}
	xgbExponential = xgbObjective{logarithm, func(y *graph.Node) []graph.Port { return prediction(nn.Exp(y)) }}
	xgbClasses     = xgbObjective{same, func(y *graph.Node) []graph.Port { return classifier(nn.ArgMax(y), nn.Softmax(y)) }}
)

var xgbObjectives = map[string]xgbObjective{
	"binary:logistic": {logOdds, xgbYesOrNo},
	"binary:logitraw": {same, func(y *graph.Node) []graph.Port { return append(prediction(y), marginLabel(y)...) }},
	"binary:hinge":    {same, marginLabel},
	"multi:softprob":  xgbClasses,
	"multi:softmax":   xgbClasses,

	"reg:squarederror":     xgbPlain,
	"reg:linear":           xgbPlain,
	"reg:squaredlogerror":  xgbPlain,
	"reg:pseudohubererror": xgbPlain,
	"reg:absoluteerror":    xgbPlain,
	"reg:quantileerror":    {same, sortedQuantiles},
	"reg:expectileerror":   {expectileScore, expectiles},
	"reg:logistic":         {logOdds, func(y *graph.Node) []graph.Port { return prediction(nn.Sigmoid(y)) }},
	"reg:gamma":            xgbExponential,
	"reg:tweedie":          xgbExponential,
	"count:poisson":        xgbExponential,
	"survival:cox":         xgbExponential,
	"survival:aft":         xgbExponential,

	"rank:pairwise": xgbPlain,
	"rank:ndcg":     xgbPlain,
	"rank:map":      xgbPlain,
}

// objective returns the model's objective, as the version that saved it understood that.
func (f *xgbFile) objective() xgbObjective {
	name := f.Learner.Objective.Name
	objective, ok := xgbObjectives[name]
	switch {
	case !ok:
		graph.Failf("XGBoost's objective %q is not supported", name)
	case name == "reg:quantileerror" && f.isBefore(3, 4): // Until then the quantiles could cross.
		return xgbPlain
	}
	return objective
}

// xgbEpsilon is XGBoost's kRtEps.
const xgbEpsilon = float32(1e-6)

func same(outputs []float64, target int) float64      { return outputs[target] }
func logarithm(outputs []float64, target int) float64 { return math.Log(outputs[target]) }

// logOdds rounds where XGBoost does. It keeps the score finite for a model whose labels were all the same.
func logOdds(outputs []float64, target int) float64 {
	p := min(max(float32(outputs[target]), xgbEpsilon), 1-xgbEpsilon)
	return -math.Log(float64(1/p - 1))
}

// evenOdds is the largest score whose probability is still 0.5 as a float32, which XGBoost labels 0.
const evenOdds = 0x1.8p-24

func xgbYesOrNo(scores *graph.Node) []graph.Port {
	if scores.Len() > 1 { // several questions at once
		return classifier(isAbove(scores, evenOdds), nn.Sigmoid(scores))
	}
	return classifier(isAbove(scores, evenOdds), twoClasses(scores, 1))
}

func marginLabel(scores *graph.Node) []graph.Port {
	return []graph.Port{graph.NewPort("label", isAbove(scores, 0))}
}

func sortedQuantiles(scores *graph.Node) []graph.Port {
	if scores.Len() > 1 {
		scores, _ = nn.TopK(scores, scores.Len(), false)
	}
	return prediction(scores)
}

// expectiles takes the first score as it is. Each later one gives the gap from the expectile before, which is always positive.
func expectiles(scores *graph.Node) []graph.Port {
	if scores.Len() == 1 {
		return prediction(scores)
	}
	parts := nn.Split(scores, -1, 1, scores.Len()-1)
	gaps := nn.Shift(nn.Softplus(parts[1]), float64(xgbEpsilon))
	return prediction(nn.CumSum(graph.Concat(-1, parts[0], gaps), -1, false, false))
}

// expectileScore is the inverse of expectiles.
func expectileScore(outputs []float64, target int) float64 {
	if target == 0 {
		return outputs[0]
	}
	gap := float64(max(float32(outputs[target])-float32(outputs[target-1])-xgbEpsilon, xgbEpsilon))
	return gap + math.Log(-math.Expm1(-gap))
}
