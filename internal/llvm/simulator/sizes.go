package simulator

// What inlining a call adds is roughly its callee's size, less what a function and a call cost. The rest is linear
// in some factors of the call, such as the stack slots that inlining frees, and a regression finds their coefficients.
//
// Each function that another build emitted is one sample: its size in the sparing build, plus the growth of every call
// that only the other build inlined into it, at any depth, should be its new size. Those are the very sums that a run
// makes. A fit to single calls, as from a callee to its direct caller, let the errors pile up along chains of wrappers.

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mlpolicy/mlpolicy/internal/llvm/formula"
	"github.com/mlpolicy/mlpolicy/internal/llvm/rollout"
)

// Rough sizes in bytes, from which the estimates start. They are for x86-64, but any target's are learned.
const (
	functionOverhead = 36 // its entries for unwinding, its prologue and its return
	callBytes        = 16 // with its arguments, and the registers that it spoils
	bytesPerCost     = 0.6
)

var (
	costSum      = rollout.Feature("cost_sum")
	callPenalty  = rollout.Feature("call_penalty")
	callSiteCost = rollout.Feature("callsite_cost")
)

// roughCode returns the size of a callee's code by LLVM's cost, which has the call's own taken off.
func roughCode(features []int32) float64 {
	return bytesPerCost * max(0, float64(features[costSum])-float64(features[callSiteCost]))
}

func (p *project) roughGrowth(c *call) float64 {
	return p.bodies[c.callee].baseBytes - functionOverhead - callBytes
}

// hints are the features that tell how much of a callee melts away in its caller, beyond the formula's signals.
// Each counts by its logarithm, in the given unit.
var hints = []struct {
	feature int
	unit    float64
}{
	{rollout.Feature("sroa_savings"), 5},
	{rollout.Feature("sroa_losses"), 5},
	{rollout.Feature("call_penalty"), 25},
	{rollout.Feature("call_penalty"), 1}, // which mostly tells a leaf
	{rollout.Feature("simplified_instructions"), 1},
	{rollout.Feature("dead_blocks"), 1},
	{rollout.Feature("is_multiple_blocks"), 1},
	{rollout.Feature("num_loops"), 25},
	{rollout.Feature("caller_basic_block_count"), 1},
}

// The factors of a call's growth come first, and then those of a body that was not emitted.
var factorCount = 2*(formula.SignalCount+len(hints)) + sizeFactors + bodyFactors

const sizeFactors, bodyFactors = 6, 2

// The units that bring sizes to about 1.
const smallBytes, largeBytes = 30, 100

func (p *project) growthFactors(c *call) []float64 {
	factors := make([]float64, 0, factorCount)
	for _, signal := range p.signals[c.signals] {
		factors = append(factors, float64(signal))
	}
	for _, hint := range hints {
		factors = append(factors, math.Log1p(max(0, float64(c.features[hint.feature])/hint.unit)))
	}
	// Each matters more in a larger callee, though not in proportion.
	callee := &p.bodies[c.callee]
	code := max(0, callee.baseBytes-functionOverhead)
	for _, factor := range slices.Clone(factors) {
		factors = append(factors, factor*math.Sqrt(code/largeBytes))
	}

	rough := roughCode(c.features)
	small := min(rough, 2*smallBytes) / smallBytes
	unmeasured := 1.0
	if callee.emitted {
		unmeasured = 0
	}
	factors = append(factors, code/largeBytes, min(code, 2*smallBytes)/smallBytes)
	factors = append(factors, small, min(rough, 4*largeBytes)/largeBytes, unmeasured, unmeasured*small)
	return factors[:factorCount]
}

// factors returns those of the error in a body's rough size.
func (b *body) factors() []float64 {
	factors := make([]float64, factorCount)
	if !b.emitted {
		copy(factors[factorCount-bodyFactors:], []float64{1, (b.baseBytes - functionOverhead) / smallBytes})
	}
	return factors
}

func (p *project) setSizes(coefficients []float64) {
	for i := range p.bodies {
		b := &p.bodies[i]
		b.bytes = b.baseBytes + floats.Dot(b.factors(), coefficients)
	}
	for i := range p.calls {
		c := &p.calls[i]
		c.growth = p.roughGrowth(c) + floats.Dot(p.growthFactors(c), coefficients)
	}
}

// A sample is how a body differs from the sparing build's.
type sample struct {
	factors  []float64 // summed over the calls that were decided otherwise; nil if there are none
	surplus  float64   // the bytes that the rough sizes do not account for
	variance float64   // to expect of that
	isOdd    bool      // it holds a decision that a run cannot make
}

func (s *sample) add(other sample, sign float64) {
	s.isOdd = s.isOdd || other.isOdd
	if other.factors == nil {
		return
	}
	if s.factors == nil {
		s.factors = make([]float64, factorCount)
	}
	floats.AddScaled(s.factors, sign, other.factors)
	s.surplus += sign * other.surplus
	s.variance += other.variance
}

// The likely error of a rough size: so many bytes, and a share of it.
const leastError, errorShare = 12, 0.1

// Add takes in another build of the same projects.
func (s *Simulator) Add(programs []rollout.Program) error {
	sameFunctions := func(p *project, program rollout.Program) bool { return len(p.functions) == len(program.Functions) }
	if !slices.EqualFunc(s.projects, programs, sameFunctions) {
		return errors.New("a rollout has other programs or functions: the source changed during training")
	}
	for i, p := range s.projects {
		s.samples = append(s.samples, p.samplesOf(programs[i])...)
	}
	return nil
}

// samplesOf returns a sample for each function that a build has linked, and in which it decided otherwise.
func (p *project) samplesOf(program rollout.Program) (samples []sample) {
	changes := p.replay(program)
	isSampled := make([]bool, len(p.functions))
	for m, module := range program.Modules {
		for _, emitted := range module.Emitted {
			i, known := p.bodyIndex[bodyKey{int32(m), emitted.Function}]
			if !known || !program.Functions[emitted.Function].Kept || isSampled[emitted.Function] {
				continue
			}
			change, b := changes[i], &p.bodies[i]
			if change.factors == nil || change.isOdd {
				continue
			}
			isSampled[emitted.Function] = true
			change.add(sample{factors: b.factors(), surplus: float64(emitted.Bytes) - b.baseBytes}, 1)
			samples = append(samples, change)
		}
	}
	return samples
}

// replay returns how a build's decisions change each body.
func (p *project) replay(program rollout.Program) []sample {
	type edge struct {
		caller bodyKey
		callee int32
	}
	changes := make([]sample, len(p.bodies))
	decisions := make(map[edge][]bool)
	for m, module := range program.Modules {
		first, repeated := splitRepeated(module.Calls)
		for _, c := range first {
			e := edge{bodyKey{int32(m), c.Caller}, c.Callee}
			decisions[e] = append(decisions[e], c.Inlined)
		}
		for _, c := range repeated {
			caller, known := p.bodyIndex[bodyKey{int32(m), c.Caller}]
			if known && c.Inlined {
				changes[caller].isOdd = true
			}
		}
	}

	for i := range p.calls {
		c := &p.calls[i]
		e := edge{p.bodies[c.caller].bodyKey, p.bodies[c.callee].function}
		inlined := c.inlined // if the call never came up
		if len(decisions[e]) > 0 {
			inlined = decisions[e][0]
			decisions[e] = decisions[e][1:]
		}
		if inlined {
			changes[c.caller].add(changes[c.callee], 1)
		}
		if inlined == c.inlined {
			continue
		}
		sign := 1.0
		if c.inlined {
			sign = -1
		}
		rough := p.roughGrowth(c)
		deviation := leastError + errorShare*max(rough, 0)
		changes[c.caller].add(sample{factors: p.growthFactors(c), surplus: -rough, variance: deviation * deviation}, sign)
	}
	return changes
}

// Fit learns the sizes from all the builds so far. It returns the share of the rough sizes' squared error that it explains.
func (s *Simulator) Fit() (explained float64, err error) {
	const passes = 3 // the later ones weigh outliers down, which makes the loss Huber's
	coefficients := make([]float64, factorCount)
	for range passes {
		coefficients, err = s.solve(coefficients)
		if err != nil {
			return 0, err
		}
	}
	for _, p := range s.projects {
		p.setSizes(coefficients)
	}
	left, all := 1.0, 1.0 // so that no samples explain nothing
	for _, sample := range s.samples {
		residual := sample.residual(coefficients)
		left += residual * residual
		all += sample.surplus * sample.surplus / sample.variance
	}
	return 1 - left/all, nil
}

// residual returns the error that remains, in standard deviations.
func (s *sample) residual(coefficients []float64) float64 {
	return (s.surplus - floats.Dot(s.factors, coefficients)) / math.Sqrt(s.variance)
}

// solve does a ridge regression, in which a sample counts less if the previous coefficients leave it far off.
func (s *Simulator) solve(previous []float64) ([]float64, error) {
	const (
		likelyCoefficient = 5 // bytes
		outlier           = 4 // standard deviations
	)
	normal, right := mat.NewSymDense(factorCount, nil), mat.NewVecDense(factorCount, nil)
	for i := range factorCount {
		normal.SetSym(i, i, 1.0/(likelyCoefficient*likelyCoefficient))
	}
	for _, sample := range s.samples {
		weight := 1 / sample.variance / max(1, math.Abs(sample.residual(previous))/outlier)
		factors := mat.NewVecDense(factorCount, sample.factors)
		normal.SymRankOne(normal, weight, factors)
		right.AddScaledVec(right, weight*sample.surplus, factors)
	}
	var solution mat.VecDense
	err := solution.SolveVec(normal, right)
	return solution.RawVector().Data, err
}
