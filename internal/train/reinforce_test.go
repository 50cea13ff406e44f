//go:build unix

package train

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var passesDir string

func TestMain(m *testing.M) {
	m.Run()
	os.RemoveAll(passesDir)
}

// buildPasses builds testdata/passes, once.
var buildPasses = sync.OnceValues(func() (path string, err error) {
	passesDir, err = os.MkdirTemp("", "passes")
	if err != nil {
		return "", err
	}
	path = filepath.Join(passesDir, "passes")
	out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./testdata/passes").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return path, nil
})

func passCommand(t *testing.T, args string) string {
	path, err := buildPasses()
	require.NoError(t, err)
	return fmt.Sprintf("exec '%s' %s", path, args)
}

// runPass returns a pass's total reward.
func runPass(t *testing.T, args string, env ...string) float64 {
	cmd := exec.Command("sh", "-c", passCommand(t, args))
	cmd.Env = append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	reward, err := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
	require.NoError(t, err)
	return reward
}

// gainShare returns a model's gain on work that it has not seen, as a share of the best known gain.
// Where the heuristic is the best that is known, it is a share of the heuristic's reward.
func gainShare(t *testing.T, model, args string) float64 {
	pass := "-functions 400 " + args[strings.LastIndex(args, " ")+1:]
	heuristic, best := runPass(t, pass), runPass(t, "-best "+pass)
	gain := runPass(t, pass, modelVariable+"="+model) - heuristic
	share := gain / (best - heuristic)
	if best == heuristic {
		share = gain / math.Abs(heuristic)
	}
	t.Logf("%s: %.3f", args, share)
	return share
}

func reinforceOptions(t *testing.T, rounds int) Options {
	return Options{
		Out: t.TempDir(), Seed: 1, Hidden: []int{16, 8}, Notes: io.Discard, Progress: func(string) {}, Launcher: Launcher{Jobs: 2},
		Rounds: rounds, Rollouts: groupSize,
	}
}

func reinforce(ctx context.Context, t *testing.T, command string, o Options) (*Record, error) {
	env, err := NewCommand(command, time.Hour)
	require.NoError(t, err)
	return Reinforce(ctx, env, o)
}

type learningCase struct {
	args    string
	choices []int64
	rounds  int
	least   float64 // see gainShare
}

func (c learningCase) check(t *testing.T, o Options) {
	o.Columns.Choices = c.choices
	record, err := reinforce(t.Context(), t, passCommand(t, c.args), o)
	require.NoError(t, err)
	assert.Greater(t, gainShare(t, o.Out, c.args), c.least)
	assert.Positive(t, record.HeldOut.Rows[0].Values[0], "the card's gain")

	log := filepath.Join(t.TempDir(), "pass.log")
	runPass(t, c.args, modelVariable+"="+o.Out, logVariable+"="+log)
	got, logged := answers(t, o.Out, log)
	assert.Equal(t, logged, got)
}

var factors = []int64{1, 2, 4, 8}

func TestReinforcesEachKindOfDecision(t *testing.T) {
	for _, c := range []learningCase{
		{"-functions 15 -scale 1e-9 unroll", factors, 10, 0.8},
		{"-functions 15 -scale 1e12 prefetch", nil, 10, 0.7},
		{"-functions 15 hoist", nil, 10, 0.9},
		{"-functions 40 -length 12 -whole allocate", nil, 10, 0.5},
		{"-functions 40 -whole schedule", nil, 12, 0.005},
	} {
		t.Run(c.args[strings.LastIndex(c.args, " ")+1:], func(t *testing.T) { c.check(t, reinforceOptions(t, c.rounds)) })
	}
}

func TestEvolvesWhereOneNoisyRewardCoversManyDecisions(t *testing.T) {
	o := reinforceOptions(t, 12)
	o.Rollouts = 2 * groupSize
	record, err := reinforce(t.Context(), t, passCommand(t, "-functions 1 -length 300 -whole -noise 100 prefetch"), o)
	require.NoError(t, err)
	assert.Contains(t, record.Summary, "evolution strategies")
	assert.Greater(t, gainShare(t, o.Out, "prefetch"), 0.4)
}

func TestReinforcementResumesToTheSameModel(t *testing.T) {
	command := passCommand(t, "-functions 5 hoist")
	read := func(o Options) []byte {
		data, err := os.ReadFile(filepath.Join(o.Out, modelFile))
		require.NoError(t, err)
		return data
	}
	whole := reinforceOptions(t, 5)
	_, err := reinforce(t.Context(), t, command, whole)
	require.NoError(t, err)

	o := reinforceOptions(t, 5)
	ctx, cancel := context.WithCancel(t.Context())
	o.Progress = func(line string) {
		if strings.Contains(line, "round 4") && strings.Contains(line, "2 of 4") {
			cancel()
		}
	}
	_, err = reinforce(ctx, t, command, o)
	require.ErrorIs(t, err, context.Canceled)
	card, err := os.ReadFile(filepath.Join(o.Out, cardFile))
	require.NoError(t, err)
	assert.Contains(t, string(card), "best model so far")
	runPass(t, "hoist", modelVariable+"="+o.Out)

	var notes bytes.Buffer
	o.Notes = &notes
	_, err = reinforce(t.Context(), t, command, o)
	require.NoError(t, err)
	assert.Contains(t, notes.String(), "resuming after round 3")
	assert.Equal(t, read(whole), read(o))
	left, _ := filepath.Glob(filepath.Join(o.Out, ".*"))
	assert.Empty(t, left)
}

func TestLearnsFromLogsThatExplore(t *testing.T) {
	for _, c := range []learningCase{
		{args: "-functions 150 -explore 0.2 unroll", least: 0.9},
		{args: "-functions 150 -explore 0.4 hoist", least: 0.8},
		{args: "-functions 150 -explore 0.5 prefetch", least: 0.5},
	} {
		log := filepath.Join(t.TempDir(), "pass.log")
		runPass(t, c.args, logVariable+"="+log, seedVariable+"=1")
		o := options(t, log)
		o.Epochs = 15
		assert.Contains(t, mustTrain(t, o).Summary, "show better ones")
		assert.Greater(t, gainShare(t, o.Out, c.args), c.least)
	}
}

func TestSaysWhenLogsCannotSupportAnImprovement(t *testing.T) {
	for args, why := range map[string]string{
		"-functions 40 unroll":                         "hardly ever try another decision",
		"-functions 40 -explore 0.3 -noise 1e9 unroll": "no decision to be clearly better",
	} {
		log := filepath.Join(t.TempDir(), "pass.log")
		runPass(t, args, logVariable+"="+log)
		var notes bytes.Buffer
		o := options(t, log)
		o.Notes, o.Epochs = &notes, 10
		assert.Contains(t, mustTrain(t, o).Summary, why, args)
		assert.Contains(t, notes.String(), "cannot support an improvement", args)
		assert.InDelta(t, 0, gainShare(t, o.Out, args), 0.05, args)
	}
}
