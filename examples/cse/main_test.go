package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func goCommand(t *testing.T, args ...string) string {
	out, err := exec.Command("go", args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

// reward runs the pass on packages that no model here was trained on.
func reward(t *testing.T, flags ...string) (reward int) {
	out := goCommand(t, append(append([]string{"run", "."}, flags...), "compress/...", "regexp/...", "archive/...", "time")...)
	var n int
	_, err := fmt.Sscanf(out, "searched %d of %d functions, found %d, reward %d", &n, &n, &n, &reward)
	require.NoError(t, err, out)
	return reward
}

func TestTrainingBeatsTheHeuristic(t *testing.T) {
	pass, model := filepath.Join(t.TempDir(), "cse"), t.TempDir()
	goCommand(t, "build", "-o", pass, ".")
	command := pass + " go/parser go/printer encoding/json encoding/xml text/template image/png image/jpeg image/draw"
	goCommand(t, "tool", "mlpolicy", "train", "--out", model, "--rounds", "10", "--rollouts", "4", "--run", command)
	assert.Greater(t, reward(t, "-advice", model), max(0, reward(t)))
}

func TestBackendsWriteTheSameLog(t *testing.T) {
	var logs [2]string
	for i, advice := range []string{"aot", "policy"} {
		path := filepath.Join(t.TempDir(), "run.log")
		assert.Positive(t, reward(t, "-advice", advice, "-log", path))
		goCommand(t, "tool", "mlpolicy", "replay", "--model", "policy", "--check", path)
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		logs[i] = string(data)
	}
	assert.True(t, logs[0] == logs[1])
}
