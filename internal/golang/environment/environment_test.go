package environment

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/point/registry"
	"github.com/mlpolicy/mlpolicy/internal/golang/reward"
	"github.com/mlpolicy/mlpolicy/internal/golang/rollout"
	"github.com/mlpolicy/mlpolicy/internal/train"
)

func TestEveryPointHasALearner(t *testing.T) {
	for _, p := range registry.Points {
		assert.Contains(t, learners, p, p.Name)
	}
}

func TestDefaultSpeedIsTheInitialModels(t *testing.T) {
	speed := func(name string) float64 {
		initial, err := train.LoadInitial(name)
		require.NoError(t, err)
		return speedOf(initial)
	}
	assert.Equal(t, 25.0, speed("speed"))
	assert.Equal(t, speed("size"), speed(""))
	assert.Equal(t, speed("size"), speed("../../../testdata/models/go-starter"), "it has no record")

	// A record of the first release, at what was then the default.
	released := "It learned from 4 builds, which showed 9 different calls, and gives up 0.12% of size for 1% of run time."
	assert.Equal(t, 0.12, speedOf(train.Initial{Summary: released}))
}

// The first release named its workspace so, when `train --rounds 2 .` was stopped in a module with one library.
func TestFindsAReleasedCheckpoint(t *testing.T) {
	const workspace = ".train-32b116a7c211"
	corpus := rollout.Corpus{Dir: "/tmp/app", Packages: []string{"."}, Env: map[string]string{
		"GOVERSION": "go1.26.8", "GOOS": "linux", "GOARCH": "amd64", "GOAMD64": "v1", "GOFIPS140": "off", "GOFLAGS": "-buildvcs=false", "CGO_ENABLED": "1",
		"GO386": "", "GOARM": "", "GOARM64": "", "GOEXPERIMENT": "", "GOMIPS": "", "GOMIPS64": "", "GOPPC64": "", "GORISCV64": "", "GOWASM": "", "GOWORK": "",
	}}
	listing := &rollout.Listing{Libraries: []string{"example.com/app"}, Hash: "da0e800808db7e5ef781c7954564435f22e40fae47d01e4c53336a447ff6eefe"}
	at := func(speed float64) *builds {
		trainer := &trainer{corpus: corpus, trade: reward.Trade{Speed: speed}}
		return &builds{Identity: trainer.identity(listing, listing, "")}
	}
	o := train.Options{Out: t.TempDir(), Seed: 1, Hidden: []int{48, 24}, Rounds: 2, Rollouts: 1}
	assert.NoError(t, checkFormerDefault(*at(defaultSpeed), o, defaultSpeed))

	require.NoError(t, os.Mkdir(filepath.Join(o.Out, workspace), 0o777))
	require.NoError(t, os.WriteFile(filepath.Join(o.Out, workspace, "checkpoint.json"), nil, 0o666))
	assert.True(t, at(0.12).CanResume(o))
	assert.ErrorContains(t, checkFormerDefault(*at(defaultSpeed), o, defaultSpeed), "add --speed 0.12 to resume it")
}
