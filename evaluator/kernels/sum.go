package kernels

// This file is the portable twin of the assembly for a Layer. It adds one row of weights
// at a time to a strip of the outputs, and rounds wherever the assembly does.

import (
	"math"

	"github.com/mlpolicy/mlpolicy/spec"
)

// apply computes one row, which may be one of several.
func (l *Layer) apply(m Memory, row int32, several bool) {
	x := at[float32](m, l.Src.Offset+row*l.Src.Stride, l.In)
	y := at[float32](m, l.Dst.Offset+row*l.Dst.Stride, l.Out)
	if l.Form == Dot {
		l.dot(y, x)
	} else {
		fused := several || l.Form == SkipEach || l.Form == Bounded
		for first := 0; first < len(y); first += Strip {
			l.sum(y, x, first, m, row, fused)
		}
	}
	for i, v := range y {
		v = choose(l.Lo > v, l.Lo, v)
		y[i] = choose(l.Hi < v, l.Hi, v)
	}
}

// sum computes the Strip of y that starts at first.
func (l *Layer) sum(y, x []float32, first int, m Memory, row int32, fused bool) {
	var registers [maxChains][Strip]float32
	width, chains := min(Strip, roundUp(len(y)-first, Lanes)), registers[:1]
	if l.Form == Bounded {
		chains = registers[:Chains(len(y))]
	}
	weights, stride := l.strip(first)
	add := func(sums *[Strip]float32, row int, scale float32, fused bool) {
		if fused {
			addFused(sums[:width], weights[row*stride:], scale)
		} else {
			addRounded(sums[:width], weights[row*stride:], scale)
		}
	}

	copy(chains[0][:width], weights)
	for _, k := range l.Lookups {
		v := elements[int64](m, k.Src)[row]
		if scale := float32(v) - k.Shift; k.Slope != 0 && scale != 0 {
			add(&chains[len(chains)-1], int(k.Slope), scale, true)
		}
		add(&chains[0], int(l.Index[int64(k.Base)+max(k.Lo, min(v, k.Hi))]), 1, false)
	}
	for i, v := range x {
		if v != 0 || l.Form == Dense {
			add(&chains[i&(len(chains)-1)], 1+i, v, fused)
		}
	}
	for half := len(chains) / 2; half > 0; half /= 2 {
		for i := range half {
			addRounded(chains[i][:width], chains[half+i][:], 1)
		}
	}
	if fused {
		for i := range width {
			chains[0][i] += 0
		}
	}
	copy(y[first:], chains[0][:width])
}

func addRounded(sums, weights []float32, scale float32) {
	for i := 0; i < len(sums); i += 4 {
		s, w := (*[4]float32)(sums[i:]), (*[4]float32)(weights[i:])
		s[0], s[1] = s[0]+float32(scale*w[0]), s[1]+float32(scale*w[1])
		s[2], s[3] = s[2]+float32(scale*w[2]), s[3]+float32(scale*w[3])
	}
}

// addFused rounds each result once, as a fused multiply-add does. A float64 holds the product exactly,
// but rounds the sum. That matters only if it lands halfway between two float32s, where its last 28 bits are zero.
func addFused(sums, weights []float32, scale float32) {
	const lastBits = 1<<28 - 1
	x, weights := float64(scale), weights[:len(sums)]
	for i, old := range sums {
		product := x * float64(weights[i])
		sum := product + float64(old)
		if math.Float64bits(sum)&lastBits == 0 {
			// Knuth's two-sum finds what the rounding lost, and one step in that direction breaks the tie.
			part := sum - product
			lost := (product - (sum - part)) + (float64(old) - part)
			if lost > 0 || lost < 0 {
				step := 2*bit(lost > 0 == (sum > 0)) - 1
				sum = math.Float64frombits(math.Float64bits(sum) + uint64(step))
			}
		}
		sums[i] = float32(sum)
	}
}

func (l *Layer) dot(y, x []float32) {
	for i := range y {
		w := l.Weights[i*l.dotSize():]
		lanes := [Lanes]float32(w)
		for j, v := range x {
			lanes[j%Lanes] += float32(v * w[Lanes+j])
		}
		y[i] = sumOfLanes(&lanes)
	}
}

// sumOfLanes adds in the order in which a vector is halved.
func sumOfLanes[T spec.Element](a *[Lanes]T) T {
	return ((a[0] + a[4]) + (a[2] + a[6])) + ((a[1] + a[5]) + (a[3] + a[7]))
}
