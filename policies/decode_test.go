package policies

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/logs/logtest"
	"github.com/mlpolicy/mlpolicy/spec"
)

var (
	features = []spec.Spec{spec.Of[int64]("x", 1), spec.Of[int64]("mask", 1, 3)}

	yesNo     = &Point{Kind: YesNo, Decision: spec.Of[int64]("d", 1)}
	twoYesNos = &Point{Kind: YesNo, Decision: spec.Of[int64]("d", 2)}
	factor    = &Point{Kind: Choice, Decision: spec.Of[int64]("d", 1), Choices: []int64{1, 4, 16}}
	anyChoice = &Point{Kind: Choice, Decision: spec.Of[int32]("d", 1)}
	candidate = &Point{Kind: Candidate, Decision: spec.Of[int64]("d", 1), Mask: "mask"}
	amount    = &Point{Kind: Amount, Decision: spec.Of[float32]("d", 1)}
)

func floats(n int) []spec.Spec   { return []spec.Spec{spec.Of[float32]("out", 1, n)} }
func integers(n int) []spec.Spec { return []spec.Spec{spec.Of[int32]("out", n)} }

func TestDecisions(t *testing.T) {
	type numbers = []float64
	nan, inf := math.NaN(), math.Inf(1)
	for name, c := range map[string]struct {
		point       *Point
		outputs     []spec.Spec
		gives, want numbers
	}{
		"label 1":            {yesNo, integers(1), numbers{1}, numbers{1}},
		"label -1":           {yesNo, integers(1), numbers{-1}, numbers{0}},
		"likely":             {yesNo, floats(1), numbers{0.51}, numbers{1}},
		"even odds":          {yesNo, floats(1), numbers{0.5}, numbers{0}},
		"NaN":                {yesNo, floats(1), numbers{nan}, numbers{0}},
		"rounded above 1":    {yesNo, floats(1), numbers{1.000001}, numbers{1}},
		"a logit":            {yesNo, []spec.Spec{spec.Of[float32]("Logits", 1)}, numbers{0.2}, numbers{1}},
		"a margin":           {yesNo, []spec.Spec{spec.Of[float32]("raw_margin", 1)}, numbers{-4}, numbers{0}},
		"pair yes":           {yesNo, floats(2), numbers{0.2, 0.8}, numbers{1}},
		"pair no":            {yesNo, floats(2), numbers{0.8, 0.2}, numbers{0}},
		"logits":             {yesNo, floats(2), numbers{-7, -3}, numbers{1}},
		"pair tie":           {yesNo, floats(2), numbers{1, 1}, numbers{0}},
		"pair with NaN":      {yesNo, floats(2), numbers{nan, 1}, numbers{0}},
		"label first":        {yesNo, append(integers(1), floats(2)...), numbers{0, 0.4, 0.6}, numbers{0}},
		"label second":       {yesNo, append(floats(2), spec.Of[int64]("output_label")), numbers{0.4, 0.6, 0}, numbers{0}},
		"named second":       {yesNo, append(floats(1), spec.Of[int64]("d")), numbers{0.9, 0}, numbers{0}},
		"two questions":      {twoYesNos, floats(2), numbers{0.9, 0.1}, numbers{1, 0}},
		"two pairs":          {twoYesNos, floats(4), numbers{0.9, 0.1, 0.2, 0.8}, numbers{0, 1}},
		"a value":            {factor, integers(1), numbers{4}, numbers{4}},
		"near a value":       {factor, floats(1), numbers{9.5}, numbers{4}},
		"past all values":    {factor, floats(1), numbers{inf}, numbers{16}},
		"NaN for a value":    {factor, floats(1), numbers{nan}, numbers{1}},
		"scores of values":   {factor, floats(3), numbers{nan, 0.2, 0.7}, numbers{16}},
		"scores of indexes":  {anyChoice, floats(3), numbers{0.1, 0.7, 0.7}, numbers{1}},
		"rounded":            {anyChoice, floats(1), numbers{2.6}, numbers{3}},
		"saturated":          {anyChoice, floats(1), numbers{-1e30}, numbers{math.MinInt32}},
		"an index":           {candidate, integers(1), numbers{2}, numbers{2}},
		"masked best":        {candidate, floats(3), numbers{9, 1, 2}, numbers{2}},
		"no score is finite": {candidate, floats(3), numbers{9, nan, nan}, numbers{1}},
		"an amount":          {amount, floats(1), numbers{2.5}, numbers{2.5}},
		"a whole amount":     {amount, integers(1), numbers{-3}, numbers{-3}},
	} {
		t.Run(name, func(t *testing.T) {
			model := logtest.Model(features[0], c.outputs, func(float64) []float64 { return c.gives })
			advisor, err := c.point.Bind(model, features)
			require.NoError(t, err)
			row := logtest.Pack(features, 7, 0, 1, 1) // candidate 0 is masked
			got, err := advisor.Advise(row)
			require.NoError(t, err)
			assert.Equal(t, logtest.Pack([]spec.Spec{c.point.Decision}, c.want...), got)
			assert.Zero(t, testing.AllocsPerRun(1, func() { advisor.Decode(row) }))
		})
	}
}

func TestOutputOutsideZeroToOneFails(t *testing.T) {
	for _, c := range []struct {
		outputs []spec.Spec
		gives   float64
	}{{floats(1), 1.01}, {floats(1), -1}, {floats(1), math.Inf(1)}, {integers(1), 2}, {integers(1), -2}} {
		advisor, err := yesNo.Bind(logtest.Model(features[0], c.outputs, func(x float64) []float64 { return []float64{x * c.gives} }), features)
		require.NoError(t, err)
		_, err = advisor.Advise(logtest.Pack(features, 1, 0, 0, 0))
		assert.ErrorContains(t, err, "neither a label nor a probability", c.gives)
		_, err = advisor.Advise(logtest.Pack(features, 0, 0, 0, 0))
		assert.NoError(t, err, "the next decision is its own")
	}
}

func TestOutputsThatAreNoDecision(t *testing.T) {
	for want, c := range map[string]struct {
		point   *Point
		outputs []spec.Spec
	}{
		"no output": {yesNo, nil},
		"one number or the two scores [no, yes], but its output out is float[1 3]": {yesNo, floats(3)},
		"gives 2 numbers":              {twoYesNos, floats(3)},
		"a score for each of [1 4 16]": {factor, floats(2)},
		"one integer or 3 scores":      {candidate, floats(1)},
		"gives one number":             {amount, floats(2)},
	} {
		_, err := c.point.Bind(logtest.Model(features[0], c.outputs, nil), features)
		assert.ErrorContains(t, err, want)
	}
}
