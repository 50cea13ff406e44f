package main

import (
	"cmp"
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/spec"
)

// unroll chooses one of a few values. Its heuristic shows only one of them.
func unroll(c *compiler) {
	factors := []int64{1, 2, 4, 8}
	var trips, size int64
	cost := func(factor int64) float64 { return 5*float64(trips)/float64(factor) + float64(2*size*factor) }
	ideal := func() int64 {
		return slices.MinFunc(factors, func(a, b int64) int { return cmp.Compare(cost(a), cost(b)) })
	}
	features := []spec.Spec{spec.Of[int64]("trips", 1), spec.Of[int64]("size", 1)}
	factor := open(c, features, "factor", func() int64 { return 2 }, ideal, func() int64 { return factors[c.luck.IntN(len(factors))] })
	tripsIn, sizeIn := input[int64](c, "trips"), input[int64](c, "size")
	c.eachFunction(func() {
		for range *length {
			trips, size = int64(math.Exp(6*c.work.Float64())), 1+c.work.Int64N(30)
			tripsIn[0], sizeIn[0] = trips, size
			check(c.Evaluate())
			c.earn(-cost(factor[0]))
		}
	})
}

// inline says yes or no. Its heuristic misses that calls of one rare kind are worth much,
// and its features are of very different sizes.
func inline(c *compiler) {
	const kinds, rareKind = 50, 17
	var size, frequency float64
	var kind int64
	gain := func() float64 { return 2e7*frequency - size/1e9 + 300*float64(bit(kind == rareKind)) }
	features := []spec.Spec{spec.Of[float64]("size", 1), spec.Of[float32]("frequency", 1), spec.Of[int64]("kind", 1)}
	yes := open(c, features, "inline",
		func() int64 { return bit(size < 1e10) }, func() int64 { return bit(gain() > 0) }, func() int64 { return c.luck.Int64N(2) })
	sizeIn, frequencyIn, kindIn := input[float64](c, "size"), input[float32](c, "frequency"), input[int64](c, "kind")
	c.eachFunction(func() {
		for range *length {
			size, frequency, kind = 1e11*c.work.Float64(), 1e-6*c.work.ExpFloat64(), c.work.Int64N(kinds)
			sizeIn[0], frequencyIn[0], kindIn[0] = size, float32(frequency), kind
			check(c.Evaluate())
			c.earn(float64(yes[0]) * gain())
		}
	})
}

// prefetch chooses an amount: how far ahead to fetch. Too near stalls, and too far evicts.
func prefetch(c *compiler) {
	var latency, cycles float32
	ideal := func() float32 { return latency / cycles }
	features := []spec.Spec{spec.Of[float32]("latency", 1), spec.Of[float32]("cycles", 1)}
	distance := open(c, features, "distance",
		func() float32 { return 8 }, ideal, func() float32 { return float32(math.Exp(5 * c.luck.Float64())) })
	latencyIn, cyclesIn := input[float32](c, "latency"), input[float32](c, "cycles")
	c.eachFunction(func() {
		for range *length {
			latency, cycles = 50+350*c.work.Float32(), 2+30*c.work.Float32()
			latencyIn[0], cyclesIn[0] = latency, cycles
			check(c.Evaluate())
			ahead := float64(distance[0] * cycles)
			c.earn(-max(float64(latency)-ahead, (ahead-float64(latency))/4))
		}
	})
}

// allocate chooses amounts that matter only through their order: live ranges get registers by priority.
func allocate(c *compiler) {
	type liveRange struct{ size, uses, priority float32 }
	var r liveRange
	features := []spec.Spec{spec.Of[float32]("size", 1), spec.Of[float32]("uses", 1)}
	priority := open(c, features, "priority",
		func() float32 { return r.size }, func() float32 { return r.uses / r.size }, func() float32 { return 100 * c.luck.Float32() })
	sizeIn, usesIn := input[float32](c, "size"), input[float32](c, "uses")
	c.eachFunction(func() {
		var ranges []liveRange
		for range *length {
			r = liveRange{size: 1 + 99*c.work.Float32(), uses: float32(c.work.ExpFloat64())}
			sizeIn[0], usesIn[0] = r.size, r.uses
			check(c.Evaluate())
			r.priority = priority[0]
			ranges = append(ranges, r)
		}
		slices.SortStableFunc(ranges, func(a, b liveRange) int { return cmp.Compare(b.priority, a.priority) })
		room, spilled := float32(15**length), 0.0
		for _, r := range ranges {
			if r.size <= room {
				room -= r.size
			} else {
				spilled += float64(r.uses)
			}
		}
		c.earn(-spilled)
	})
}

// hoist says yes or no. Yes always pays at once, and costs a spill some decisions later, which no feature shows.
func hoist(c *compiler) {
	const delay, spill = 6, 5
	var saving float32
	yes := open(c, []spec.Spec{spec.Of[float32]("saving", 1)}, "hoist",
		func() int64 { return 1 }, func() int64 { return bit(saving > spill) }, func() int64 { return c.luck.Int64N(2) })
	savingIn := input[float32](c, "saving")
	c.eachFunction(func() {
		spills := make([]float64, *length)
		for i := range spills {
			saving = 10 * c.work.Float32()
			savingIn[0] = saving
			check(c.Evaluate())
			spills[min(i+delay, len(spills)-1)] += spill * float64(yes[0])
			c.earn(float64(yes[0])*float64(saving) - spills[i])
		}
	})
}
