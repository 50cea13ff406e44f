package main

import (
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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

func TestParseBuilds(t *testing.T) {
	folder := t.TempDir()
	t.Chdir(folder)
	require.NoError(t, os.Mkdir("mine", 0o777))
	assert.Equal(t, []build{
		stock,
		{name: "pgo", profiled: true},
		{name: "size+profile", policy: "size", profiled: true},
		{name: "mine", policy: folder + string(os.PathSeparator) + "mine"},
	}, parseBuilds("pgo,stock,size+profile,mine"))
}

func TestOtherOutputIsAnError(t *testing.T) {
	w := command("-test.list", "^TestParseBuilds$")
	_, err := w.runExpecting([]byte("TestParseBuilds\n"), os.Args[0])
	require.NoError(t, err)
	_, err = w.runExpecting([]byte("something else\n"), os.Args[0])
	assert.ErrorContains(t, err, "gives other output than stock")
}
