//go:build unix

package interactive_test

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/interactive"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
)

var (
	// The large feature overflows a pipe's buffer.
	features = []spec.Spec{spec.Of[float32]("embedding", 2, 10_000), spec.Of[int64]("callee_cost", 1)}
	advice   = spec.Of[int64]("inlining_decision", 1)
)

func startAgent(t *testing.T) (*exec.Cmd, *interactive.Evaluator) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("needs python3")
	}
	base := filepath.Join(t.TempDir(), "channel")
	agent := exec.CommandContext(t.Context(), "python3", "agent.py", base)
	agent.Stderr = os.Stderr
	ready, err := agent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, agent.Start())
	_, err = bufio.NewReader(ready).ReadString('\n')
	require.NoError(t, err)
	ev, err := interactive.Open(t.Context(), base, features, advice)
	require.NoError(t, err)
	t.Cleanup(func() { ev.Close() })
	return agent, ev
}

func TestPythonAgent(t *testing.T) {
	agent, ev := startAgent(t)
	cost, err := evaluator.Input[int64](ev, "callee_cost")
	require.NoError(t, err)
	inline, err := evaluator.Output[int64](ev, "inlining_decision")
	require.NoError(t, err)
	for _, cost[0] = range []int64{-1, '\n', 39, 40, 1 << 40} {
		require.NoError(t, ev.Evaluate())
		assert.Equal(t, cost[0] < 40, inline[0] == 1, "cost %d", cost[0])
		require.NoError(t, ev.Context("main.f"))
	}
	require.NoError(t, ev.Close())
	assert.NoError(t, agent.Wait())
	assert.ErrorContains(t, ev.Evaluate(), "closed")
}

func TestKilledAgent(t *testing.T) {
	agent, ev := startAgent(t)
	require.NoError(t, ev.Evaluate())
	require.NoError(t, agent.Process.Kill())
	agent.Wait()
	assert.ErrorIs(t, ev.Evaluate(), interactive.ErrHostGone)
	assert.ErrorIs(t, ev.Evaluate(), interactive.ErrHostGone)
}

func makePipes(t *testing.T) (base string) {
	base = filepath.Join(t.TempDir(), "channel")
	require.NoError(t, unix.Mkfifo(base+".in", 0o600))
	require.NoError(t, unix.Mkfifo(base+".out", 0o600))
	return base
}

// TestHosts runs hosts that stop after each step of the protocol.
func TestHosts(t *testing.T) {
	for name, want := range map[string]string{
		"in":                    "the host has gone before it opened",
		"out":                   "the host has gone",
		"in out":                "the host has gone",
		"out read":              "the host has gone",
		"in out read":           "the host has gone",
		"in out read half":      "part of the way through its advice inlining_decision",
		"in out read half half": "",
		"out read in half half": "",
	} {
		t.Run(name, func(t *testing.T) {
			base := makePipes(t)
			go func() {
				var in, out *os.File
				defer func() { in.Close(); out.Close() }()
				for step := range bytes.FieldsSeq([]byte(name)) {
					switch string(step) {
					case "in":
						in, _ = os.OpenFile(base+".in", os.O_WRONLY, 0)
					case "out":
						out, _ = os.Open(base + ".out")
					case "read":
						r, _ := logger.NewReader(out)
						r.Next()
						r.Next()
					case "half":
						in.Write(make([]byte, 4))
					}
				}
			}()
			ev, err := interactive.Open(t.Context(), base, features, advice)
			if err == nil {
				defer ev.Close()
				err = ev.Evaluate()
			}
			if want == "" {
				assert.NoError(t, err)
				return
			}
			assert.ErrorIs(t, err, interactive.ErrHostGone)
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestNoHost(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err := interactive.Open(ctx, makePipes(t), features, advice)
	assert.ErrorIs(t, err, context.DeadlineExceeded)

	_, err = interactive.Open(t.Context(), filepath.Join(t.TempDir(), "absent"), features, advice)
	assert.ErrorIs(t, err, os.ErrNotExist)
	assert.ErrorContains(t, err, "absent.in")
}

type zeroHost struct{ bytes.Buffer }

func (*zeroHost) Read(p []byte) (int, error) { clear(p); return len(p), nil }
func (*zeroHost) Close() error               { return nil }

// TestSendsWhatClangSends repeats conversations that were recorded from real compilers.
func TestSendsWhatClangSends(t *testing.T) {
	for _, name := range []string{"inline-small-clang22.log", "priority-small-clang19.log"} {
		recorded, err := os.ReadFile("../../testdata/logs/" + name)
		require.NoError(t, err)
		r, err := logger.NewReader(bytes.NewReader(recorded))
		require.NoError(t, err)
		var host zeroHost
		ev, err := interactive.New(&host, r.Header().Features, *r.Header().Advice)
		require.NoError(t, err)
		binding, err := evaluator.Bind(ev, r.Header().Features)
		require.NoError(t, err)
		adapted, err := evaluator.Adapt(ev, r.Header().Features)
		require.NoError(t, err)
		logged, err := evaluator.NewLogged(adapted, io.Discard, evaluator.LogOptions{})
		require.NoError(t, err)
		for record, err := r.Next(); err != io.EOF; record, err = r.Next() {
			require.NoError(t, err)
			if record.Kind == logger.ContextRecord {
				require.NoError(t, logged.Context(record.Context))
				continue
			}
			binding.Feed(record.Data)
			require.NoError(t, ev.Evaluate())
		}
		require.NoError(t, ev.Close())
		assert.True(t, bytes.Equal(recorded, host.Bytes()), name)
	}
}
