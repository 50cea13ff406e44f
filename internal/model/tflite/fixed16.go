package tflite

import (
	"cmp"
	"math"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
)

// An integer LSTM's activations are gemmlowp's, on 16-bit fixed-point numbers. They are off by
// a few units in the last place, and a recurrence magnifies that, so we repeat their arithmetic.
// Results have 15 bits after the point. An argument has intBits before it.

// table16 returns f as a lookup, on int64s.
func (im *importer) table16(name string, f func(x, intBits int) int, intBits int) nn.Func {
	table := nn.Memo(im.Builder, intBits, name, func() *graph.Node {
		return wide(im.tabulate(1<<16, func(i int) float32 { return float32(f(i+math.MinInt16, intBits)) }))
	})
	return func(x *graph.Node) *graph.Node { return graph.Gather(table, nn.Shift(x, -math.MinInt16)) }
}

const one16 = math.MaxInt16

func saturate16(x int) int { return min(max(x, math.MinInt16), math.MaxInt16) }

func mul16(a, b int) int { return saturate16((a*b + 1<<14) >> 15) }

// halve divides by 2^n, ties away from zero.
func halve(x, n int) int {
	if x < 0 {
		return -halve(-x, n)
	}
	return (x + 1<<n>>1) >> n
}

// constant16 returns x with 15 bits after the point.
func constant16(x float64) int { return int(math.Round(math.Ldexp(x, 15))) }

// powers16 holds e^(-1/8), e^(-1/4), e^(-1/2), ... e^-16.
var powers16 = func() (powers [8]int) {
	for i := range powers {
		powers[i] = constant16(exp(-math.Ldexp(1, i-3)))
	}
	return powers
}()

// exp16 returns e^x for x <= 0: a series about -1/8 for x modulo 1/4, times a factor for each higher bit.
func exp16(x, intBits int) int {
	quarter := 1 << (13 - intBits)
	switch {
	case x == 0:
		return one16
	case x < -128*quarter:
		return 0
	}
	low := x&(quarter-1) - quarter
	d := saturate16(low<<intBits) + 1<<12
	d2 := mul16(d, d)
	series := halve(mul16(halve(mul16(d2, d2), 2)+mul16(d2, d), constant16(1.0/3))+d2, 1)
	y := saturate16(powers16[0] + mul16(powers16[0], d+series))
	for bit, factor := range powers16[1:min(len(powers16), intBits+3)] {
		if (low-x)&(quarter<<bit) != 0 {
			y = mul16(y, factor)
		}
	}
	return y
}

// twiceReciprocal16 returns 2/(1+x) with 13 bits after the point, by Newton's method.
func twiceReciprocal16(x int) int {
	half := halve(x+one16, 1)
	y := constant16(48.0/17/4) + mul16(half, constant16(-32.0/17/4))
	for range 3 {
		y += saturate16(mul16(y, 1<<13-mul16(half, y)) << 2)
	}
	return y
}

func logistic16(x, intBits int) int {
	if x == 0 {
		return 1 << 14
	}
	y := saturate16(twiceReciprocal16(exp16(min(x, -x), intBits)) << 1)
	if x < 0 {
		return one16 - y
	}
	return y
}

func tanh16(x, intBits int) int {
	y := saturate16((twiceReciprocal16(exp16(min(x, -x), intBits+1)) - 1<<13) << 2)
	return y * cmp.Compare(x, 0)
}
