package inspect

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mlpolicy/mlpolicy/spec"
)

func summarize[T spec.Element](values ...T) Feature {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	s := newStats(spec.Of[T]("x", len(values)))
	s.Outside = &Outside{Trained: Range{Min: 0, Max: 3}}
	s.add(data)
	return s.result()
}

func TestStats(t *testing.T) {
	f := summarize(-0.75, 0, 2, 3, 3, 16.75, math.NaN(), math.Inf(1), math.Inf(-1))
	assert.Equal(t, "-0.75 16.75", string(f.Min)+" "+string(f.Max))
	assert.EqualValues(t, 4, f.Mean)
	assert.Equal(t, []int{6, 1, 2, 1, 1}, []int{f.Finite, f.NaN, f.Inf, f.Outside.Below, f.Outside.Above})
	assert.Equal(t, []Bin{{-0.5, 1}, {0, 1}, {2, 3}, {16, 1}}, f.Histogram)
	assert.Equal(t, "▃▃█  ▃", f.Sparkline(16))
	assert.Equal(t, "█▂", f.Sparkline(2))
	assert.Empty(t, summarize(math.NaN()).Sparkline(16))
}

func TestRangeOfLargeIntegersIsExact(t *testing.T) {
	f := summarize[int64](math.MinInt64+2, math.MaxInt64-2, math.MinInt64+1, math.MaxInt64-1, math.MinInt64+3, math.MaxInt64-3)
	assert.Equal(t, "-9223372036854775807 9223372036854775806", string(f.Min)+" "+string(f.Max))
}
