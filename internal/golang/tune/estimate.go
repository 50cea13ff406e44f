package tune

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mlpolicy/mlpolicy/internal/golang/reward"
)

// A function's size is taken as a sum over the calls inlined in it, and what one call adds as
//
//	the callee's body + the callee's bias + the call's own deviation.
//
// Both of the last are normal beforehand. So every function that inlines a callee
// says something of its other calls, and a few builds tell much about thousands of them.
type estimate struct {
	body float64 // its code, without what it costs to be a function
	base float64 // its size with nothing inlined

	bias, biasPrecision, biasDraw float64
}

// spread is the standard deviation of a callee's bias, and of a call's deviation.
func (e *estimate) spread() float64 { return reward.PriorDeviation(e.body) }

// A fit is a function's regression, in the form that has one unknown for each variant.
type fit struct {
	*function
	covariance mat.Cholesky
	noise      float64
}

func newFit(f *function) *fit {
	n := len(f.variants)
	const leastNoise, noiseShare = 4, 1.0 / 250 // bytes that no sum over calls explains
	fit := &fit{function: f, noise: leastNoise + noiseShare*float64(f.variants[0].bytes)}
	rows := make(map[*call][]int)
	var calls []*call
	for i, v := range f.variants {
		for _, c := range v.inlined {
			rows[c] = append(rows[c], i)
			if len(rows[c]) == 1 {
				calls = append(calls, c)
			}
		}
	}
	k := slices.Repeat([]float64{baseVariance}, n*n)
	for _, c := range calls {
		variance := c.callee.spread() * c.callee.spread()
		for _, i := range rows[c] {
			for _, j := range rows[c] {
				k[i*n+j] += variance
			}
		}
	}
	for i := range n {
		k[i*n+i] += fit.noise * fit.noise
	}
	fit.covariance.Factorize(mat.NewSymDense(n, k)) // the noise keeps it positive
	return fit
}

const baseVariance = 1e8 // as good as unknown

func (f *fit) solve(y []float64) []float64 {
	var x mat.VecDense
	f.covariance.SolveVecTo(&x, mat.NewVecDense(len(y), y)) // its only error is a warning of lost digits
	return x.RawVector().Data
}

// misses returns how much larger each variant is than base and growth say.
func (f *fit) misses(growth func(*call) float64) []float64 {
	misses := make([]float64, len(f.variants))
	for i, v := range f.variants {
		misses[i] = float64(v.bytes) - f.base
		for _, c := range v.inlined {
			misses[i] -= growth(c)
		}
	}
	return misses
}

func usualGrowth(c *call) float64 { return c.callee.body + c.callee.bias }

// estimate sets each function's base and each call's growth to values that could explain the builds so far.
// With a temperature of 0 they are the likeliest. With 1 they are a fair draw, which tries out whatever is in doubt.
func (p *program) estimate(temperature float64, random *rand.Rand) {
	var fits []*fit
	for _, f := range p.funcs {
		if len(f.variants) == 0 {
			continue // a function literal, which counts as part of another
		}
		plainest := slices.MinFunc(f.variants, func(a, b variant) int { return len(a.inlined) - len(b.inlined) })
		f.base = float64(plainest.bytes)
		for _, c := range plainest.inlined {
			f.base -= usualGrowth(c)
		}
		f.body = reward.PriorGrowth(f.base)
		if f.keptIn > 0 {
			fits = append(fits, newFit(f))
		}
	}
	p.estimateBiases(fits)
	for _, f := range p.funcs {
		f.biasDraw = temperature * random.NormFloat64() / math.Sqrt(f.biasPrecision)
		for _, c := range f.callers {
			c.growth = usualGrowth(c) + f.biasDraw + temperature*random.NormFloat64()*f.spread()
		}
	}
	// A draw from the prior becomes one from the posterior when it is corrected by its misses.
	for _, f := range fits {
		misses := f.misses(func(c *call) float64 { return c.growth })
		for i := range misses {
			misses[i] += temperature * random.NormFloat64() * f.noise
		}
		for i, weight := range f.solve(misses) {
			f.base += baseVariance * weight
			for _, c := range f.variants[i].inlined {
				c.growth += c.callee.spread() * c.callee.spread() * weight
			}
		}
	}
}

// estimateBiases takes a few damped Newton steps, for all callees at once.
func (p *program) estimateBiases(fits []*fit) {
	const steps, damping = 6, 0.5
	fits = slices.DeleteFunc(slices.Clone(fits), func(f *fit) bool { return len(f.variants) == 1 })
	for _, f := range p.funcs {
		f.biasPrecision = 1 / (f.spread() * f.spread())
	}
	for _, f := range fits {
		counts := make(map[*function][]float64)
		for i, v := range f.variants {
			for _, c := range v.inlined {
				if counts[c.callee] == nil {
					counts[c.callee] = make([]float64, len(f.variants))
				}
				counts[c.callee][i]++
			}
		}
		for callee, x := range counts {
			for i, weight := range f.solve(x) {
				callee.biasPrecision += x[i] * weight
			}
		}
	}
	for range steps {
		slopes := make(map[*function]float64)
		for _, f := range fits {
			for i, weight := range f.solve(f.misses(usualGrowth)) {
				for _, c := range f.variants[i].inlined {
					slopes[c.callee] += weight
				}
			}
		}
		for f, slope := range slopes {
			f.bias += damping * (slope - f.bias/(f.spread()*f.spread())) / f.biasPrecision
		}
	}
}
