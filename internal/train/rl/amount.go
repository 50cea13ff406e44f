package rl

// This file is the kind of decision that is any number, such as a priority or a distance.

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/spec"
)

// An amount is a decision that may be any number: unit·sinh(centre + spread·score), rounded if it is an integer.
//
// The hyperbolic sine is linear near 0 and exponential beyond, so one scale serves for amounts of either sign
// and of many orders of magnitude. The heuristic's amounts have scores with a mean of 0 and a deviation of about 1.
//
// Exploring adds logistic noise to the score, which narrows as training goes on. Unlike a normal
// distribution, the logistic gives a rounded or clamped amount a likelihood in closed form.
type amount struct {
	decision             spec.Spec
	unit, centre, spread float64
	least, most          float64
}

// newAmount fits the scale and the limits of an amount to the heuristic's decisions, which are in order of size.
func newAmount(decision spec.Spec, shown []float64) *amount {
	lowest, highest := shown[0], shown[len(shown)-1]
	a := &amount{decision: decision, unit: learn.SmallMagnitude(shown) / 2, spread: 1}
	stretched := make([]float64, len(shown))
	for i, x := range shown {
		stretched[i] = math.Asinh(x / a.unit)
	}
	a.centre = stat.Mean(stretched, nil)
	if lowest < highest {
		const leastSpread = 0.25 // or a heuristic that hardly varies would confine the search
		a.spread = max(leastSpread, stat.PopStdDev(stretched, nil))
	}

	const reach = 1 << 12 // how many times larger or smaller than the heuristic's an amount may get
	a.most = reach * max(-lowest, highest, a.unit)
	a.least = -a.most
	// A pass may not be ready for a sign that its heuristic never gives. One constant float says too little.
	keepsSign := lowest >= 0 && (lowest < highest || !decision.Type.IsFloat())
	if keepsSign {
		a.least = lowest / reach
	}
	a.most = min(a.most, largest(decision.Type))
	a.least = max(a.least, -largest(decision.Type))
	if !decision.Type.IsFloat() {
		a.least, a.most = math.Ceil(a.least), math.Floor(a.most)
	}
	return a
}

// largest returns a bound on the values of a type, which a float32 holds exactly.
func largest(t spec.Type) float64 {
	if t.IsFloat() {
		return 0x1p120
	}
	bits := 8 * t.Size()
	if !t.IsUnsigned() || bits == 64 {
		bits--
	}
	return math.Floor(float64(math.Nextafter32(float32(math.Ldexp(1, bits)), 0)))
}

func (a *amount) String() string {
	if a.decision.Type.IsFloat() {
		return "an amount"
	}
	return "a whole amount"
}

func (a *amount) outputs() int { return 1 }

func (a *amount) scoreOf(x float64) float64 { return (math.Asinh(x/a.unit) - a.centre) / a.spread }

func (a *amount) parse(x float64, _ []int) (action, bool) {
	rounding := 0.5
	if a.decision.Type.IsFloat() {
		rounding = 0
	}
	parsed := action{score: a.scoreOf(x), low: a.scoreOf(x - rounding), high: a.scoreOf(x + rounding)}
	if float32(x) <= float32(a.least) {
		parsed.low = math.Inf(-1)
	}
	if float32(x) >= float32(a.most) {
		parsed.high = math.Inf(1)
	}
	return parsed, true
}

func (a *amount) decide(score *graph.Node) *graph.Node {
	x := learn.Sinh(graph.Add(graph.Mul(score, score.Scalar(a.spread)), score.Scalar(a.centre)), a.unit)
	x = graph.Clamp(x, a.least, a.most)
	if !a.decision.Type.IsFloat() {
		x = graph.Unary(graph.OpRound, x)
	}
	return graph.Reshape(graph.Cast(x, a.decision.Type), a.decision.Shape...)
}

// noiseScale returns the scale of the logistic noise, whose deviation is 1.8 times that.
func noiseScale(progress float64) float64 {
	const first, last = 0.3, 0.03
	return first * math.Pow(last/first, progress)
}

func (a *amount) perturb(score, uniform *graph.Node, progress float64) *graph.Node {
	odds := graph.Div(uniform, graph.Sub(uniform.Scalar(1), uniform))
	return graph.Add(score, graph.Mul(graph.Unary(graph.OpLog, odds), score.Scalar(noiseScale(progress))))
}

func (a *amount) mutationSize(progress float64) float64 { return 2 * noiseScale(progress) }

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// logProb uses the identity that sigmoid(high) - sigmoid(low) is sigmoid(high)·sigmoid(-low),
// times a factor that depends only on high - low.
func (a *amount) logProb(scores []float64, taken action, progress float64, slopes []float64) float64 {
	scale := noiseScale(progress)
	belowHigh := sigmoid((taken.high - scores[0]) / scale)
	aboveLow := sigmoid((scores[0] - taken.low) / scale)
	slopes[0] = (belowHigh - aboveLow) / scale
	return learn.SafeLog(belowHigh) + learn.SafeLog(aboveLow)
}

// imitate uses Huber's loss.
func (a *amount) imitate(scores []float64, taken action, _ float64, slopes []float64) {
	const near = 0.1
	slopes[0] = learn.HuberSlope((scores[0]-taken.score)/near, 1)
}

// addBarrier adds nothing, since the scores do not change the noise.
func (a *amount) addBarrier([]float64, float64, []float64) {}
