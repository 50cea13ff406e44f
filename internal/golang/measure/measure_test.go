package main

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/models"
)

func TestTimeRatiosWithstandDriftAndDisturbedRuns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	want := []float64{1, 1, 1.03, 0.9}
	seconds := make([][]float64, len(want))
	for range 60 {
		drift := 1 + random.Float64()
		for i, ratio := range want {
			noise := 1 + 0.01*random.Float64()
			if random.IntN(10) == 0 {
				noise += random.Float64()
			}
			seconds[i] = append(seconds[i], ratio*drift*noise)
		}
	}
	assert.InEpsilonSlice(t, want, timeRatios(seconds), 0.003)
}

func TestConfidenceIntervalHoldsTheTrueRatio95TimesIn100(t *testing.T) {
	const trials, programs, rounds = 2000, 8, 12
	const trueRatio, programSpread, runSpread = 1.02, 0.02, 0.05
	random := rand.New(rand.NewPCG(1, 1))
	scatter := func(spread float64) float64 { return math.Exp(spread * random.NormFloat64()) }
	held := 0.0
	for range trials {
		var ratios []float64
		for range programs {
			ratio := trueRatio * scatter(programSpread)
			seconds := make([][]float64, 2)
			for range rounds {
				seconds[0] = append(seconds[0], scatter(runSpread))
				seconds[1] = append(seconds[1], ratio*scatter(runSpread))
			}
			ratios = append(ratios, timeRatios(seconds)[1])
		}
		if low, high := confidenceInterval(ratios); low < trueRatio && trueRatio < high {
			held++
		}
	}
	assert.InDelta(t, 0.95, held/trials, 0.015)
}

func TestParseBuilds(t *testing.T) {
	e := &experiment{folder: t.TempDir()}
	t.Chdir(e.folder)
	require.NoError(t, os.Rename(e.shapesPolicy(), "mine"))
	assert.Equal(t, []build{
		stock,
		{name: "pgo", profiled: true},
		{name: "size+profile", policy: "size", profiled: true},
		{name: "mine", policy: e.path("mine")},
		{name: "shapes", policy: e.path("shapes")},
	}, e.parseBuilds("pgo,stock,size+profile,mine,shapes"))
}

func TestShapesPolicyIsSizeWithStockInlining(t *testing.T) {
	dir := (&experiment{folder: t.TempDir()}).shapesPolicy()
	for _, name := range []string{"std.pgo", "shape/model.tflite"} {
		assert.Equal(t, must(models.FS.ReadFile("size/"+name)), must(os.ReadFile(filepath.Join(dir, name))), name)
	}
	inliner := must(must(model.Load(dir)).Graph())
	require.Len(t, inliner.Inputs, 1)
	require.Len(t, inliner.Outputs, 1)
	assert.Equal(t, "inlining_default", inliner.Inputs[0].Name)
	assert.Same(t, inliner.Inputs[0].Node, inliner.Outputs[0].Node)
}

func TestOtherOutputIsAnError(t *testing.T) {
	w := command("-test.list", "^TestParseBuilds$")
	_, err := w.runExpecting([]byte("TestParseBuilds\n"), os.Args[0])
	require.NoError(t, err)
	_, err = w.runExpecting([]byte("something else\n"), os.Args[0])
	assert.ErrorContains(t, err, "gives other output than stock")
}
