package gotool_test

// These tests hold the policies to the promises of package verify, which reads only the binaries.

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/verify"
)

// A subject is a command that has been built with plain go build.
type subject struct {
	dir, command string
	env          []string
	stock        string
}

// buildFlags keep the debug information, from which verify takes the true lines.
var buildFlags = []string{"build", "-trimpath", "-ldflags=-compressdwarf=false"}

func newSubject(t *testing.T, dir, command string, env ...string) *subject {
	s := &subject{dir: dir, command: command, env: env, stock: filepath.Join(t.TempDir(), "stock")}
	cmd := exec.Command("go", slices.Concat(buildFlags, []string{"-o", s.stock, command})...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	gotool.RunForTest(t, cmd)
	return s
}

// checkPromises builds the command under a policy, and verifies it.
func (s *subject) checkPromises(t *testing.T, policy *gotool.Policy) {
	ours := filepath.Join(t.TempDir(), "ours")
	build := gotool.GoCommand(t, policy, s.dir, s.env, slices.Concat(buildFlags, []string{"-o", ours, s.command})...)
	gotool.RunForTest(t, build.Cmd)
	report, err := verify.Binaries(s.stock, ours)
	require.NoError(t, err)
	for _, breach := range report.Breaches() {
		t.Error(breach)
	}
	assert.Positive(t, report.Of("scanners").Checked)
}

func smallProgram(t *testing.T) string {
	dir := t.TempDir()
	const source = "package main\n\nimport \"fmt\"\n\nfunc main() { fmt.Println(\"hello\") }\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example\n\ngo 1.26\n"), 0o666))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(source), 0o666))
	return dir
}

func TestASmallProgramKeepsThePromises(t *testing.T) {
	s := newSubject(t, smallProgram(t), ".")
	for _, name := range []string{"size", "erratic-1"} {
		t.Run(name, func(t *testing.T) { s.checkPromises(t, gotool.PrepareForTest(t, name)) })
	}
}

// The bundled policy's sizes are the product, so they are held to more than their sign.
func TestTheDefaultPolicyShrinksASmallProgram(t *testing.T) {
	dir, env := smallProgram(t), []string{"GOOS=linux", "GOARCH=amd64"}
	size := func(cmd *exec.Cmd) float64 {
		gotool.RunForTest(t, cmd)
		info, err := os.Stat(filepath.Join(dir, "program"))
		require.NoError(t, err)
		return float64(info.Size())
	}
	args := []string{"build", "-trimpath", "-ldflags=-s -w", "-o", "program"}
	stock := exec.Command("go", args...)
	stock.Dir, stock.Env = dir, append(os.Environ(), env...)
	ours := gotool.GoCommand(t, gotool.PrepareForTest(t, "size"), dir, env, args...).Cmd
	assert.Less(t, size(ours)/size(stock), 0.88)
}
