//go:build clang && linux

package clang

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/llvm/ir"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/tflite"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
	"github.com/mlpolicy/mlpolicy/spec"
)

var versions = []string{"19", "22"}

// install puts the real command on the PATH, with a cache of its own.
func install(t testing.TB) {
	dir := t.TempDir()
	out, err := exec.Command("go", "build", "-o", dir, "../../../cmd/mlpolicy").CombinedOutput()
	require.NoError(t, err, "%s", out)
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("MLPOLICY_CACHE", t.TempDir())
}

// writeModels returns a folder of models that each behave, or misbehave, in one way.
func writeModels(t *testing.T) string {
	var (
		choice  = graph.Input(llvm.InliningDefault, spec.Int64, 1)
		blocks  = graph.Input(llvm.CalleeBlockCount, spec.Int64, 1)
		users   = graph.Input("callee_users", spec.Int64, 1)
		linkage = graph.Input("callee_linkage", spec.Int64, 1)
		isCxx   = graph.Input("is_cxx", spec.Int64, 1)
		cost    = graph.Input(llvm.CostEstimate, spec.Int64, 1)
		sum     = graph.Input("cost_sum", spec.Int64, 1)
		mask    = graph.Input("mask", spec.Int64, 1, 33)
		weight  = graph.Input("weight", spec.Float32, 1)
		number  = func(x float64) *graph.Node { return graph.Scalar(spec.Int64, x) }
		zero    = graph.Mul(users, number(0))
		first   = func(of *graph.Node) *graph.Node { return graph.Reduce(graph.OpArgMax, graph.Cast(of, spec.Float32)) }
	)
	root := t.TempDir()
	for name, model := range map[string][]*graph.Node{ // the decision, then the inputs
		"never":           {zero, users},
		"always":          {graph.Add(zero, number(1)), users},
		"coin":            {graph.Cast(graph.Less(graph.Random(1), graph.Scalar(spec.Float32, 0.5)), spec.Int64), users},
		"copy-default":    {choice, choice},
		"has-blocks":      {graph.Min(blocks, number(1)), blocks},
		"reads-both":      {graph.Min(choice, blocks), choice, blocks},
		"linkonce":        {graph.Equal(linkage, number(float64(ir.LinkOnce))), linkage},
		"never-by-callee": {graph.Mul(linkage, number(0)), linkage},
		"cost-and-callee": {graph.Less(cost, linkage), cost, linkage},
		"sum-near-cost":   {graph.Less(graph.Max(graph.Sub(cost, sum), graph.Sub(sum, cost)), number(11)), cost, sum},
		"with-value":      {graph.Less(users, number(3)), users},
		"cxx":             {isCxx, isCxx},
		"probability":     {graph.Add(graph.Cast(zero, spec.Float32), graph.Scalar(spec.Float32, 0.7)), users},
		"pair":            {graph.Add(graph.Cast(zero, spec.Float32), graph.ConstOf([]float32{0.7, 0.3}, 2)), users},
		"evict-first":     {first(mask), mask},
		"evict-outside":   {graph.Sub(graph.Mul(first(mask), number(40)), number(1)), mask},
		"evict-masked":    {first(graph.Sub(number(1), mask)), mask},
		"priority-huge":   {graph.Mul(weight, graph.Scalar(spec.Float32, 1e38)), weight},
	} {
		point := llvm.Inline
		if prefix, _, _ := strings.Cut(name, "-"); prefix == "evict" {
			point = llvm.Evict
		}
		decision := spec.Named{Name: point.Decision.Name, Spec: spec.Spec{Name: "out", Type: model[0].Type, Shape: []int{model[0].Len()}}}
		g := &graph.Graph{Outputs: []graph.Port{{Named: decision, Node: model[0]}}}
		for _, input := range model[1:] {
			g.Inputs = append(g.Inputs, graph.Port{Named: spec.Named{Name: input.Name}, Node: input})
		}
		outputs := []spec.Named{decision}
		if name == "with-value" { // an extra output that only its place tells from a feature
			outputs = append(outputs, spec.Named{Name: "value", Spec: spec.Of[int64]("value", 1)})
			g.Outputs = append(g.Outputs, graph.Port{Named: outputs[1], Node: graph.Add(users, users)})
		}
		data, err := tflite.Encode(g)
		require.NoError(t, err, name)
		dir := filepath.Join(root, name)
		require.NoError(t, errors.Join(os.Mkdir(dir, 0o777),
			os.WriteFile(dir+"/model.tflite", data, 0o666),
			os.WriteFile(dir+"/output_spec.json", must(spec.FormatOutputs(outputs)), 0o666)))
	}
	return root
}

func absolute(path string) string { return must(filepath.Abs(path)) }

// TestScripts runs testdata/*.txtar on each clang.
// "glob N PATTERN" asserts that N files match, hidden ones included, and puts the first in $MATCH.
func TestScripts(t *testing.T) {
	install(t)
	models := writeModels(t)
	for _, version := range versions {
		t.Run("clang-"+version, func(t *testing.T) {
			testscript.Run(t, testscript.Params{
				Dir: "testdata",
				Setup: func(env *testscript.Env) error {
					env.Vars = append(env.Vars, "CC=clang-"+version, "CXX=clang++-"+version, "LLD=-fuse-ld=lld-"+version, "MODELS="+models,
						"TESTDATA="+absolute("../../../testdata/models"), "SRC="+absolute("testdata/src"),
						"MLPOLICY_CACHE="+os.Getenv("MLPOLICY_CACHE"))
					return nil
				},
				Condition: func(name string) (bool, error) { return name == "clang"+version, nil },
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"glob": func(ts *testscript.TestScript, _ bool, args []string) {
						matches, err := filepath.Glob(ts.MkAbs(args[1]))
						ts.Check(err)
						if strconv.Itoa(len(matches)) != args[0] {
							ts.Fatalf("the matches are %q", matches)
						}
						ts.Setenv("MATCH", append(matches, "")[0])
					},
				},
			})
		})
	}
}

// crowded writes one long function with many live values, in which a bad policy evicts without end.
func crowded(t *testing.T, steps, live int) string {
	var b strings.Builder
	b.WriteString("void f(volatile long *p) {\n")
	for i := range live {
		fmt.Fprintf(&b, "long v%d = p[%[1]d];\n", i)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range steps {
		v := random.Perm(live)
		fmt.Fprintf(&b, "p[1] = v%d; v%[1]d = p[2] + v%d * v%d;\n", v[0], v[1], v[2])
	}
	for i := range live {
		fmt.Fprintf(&b, "p[0] = v%d;\n", i)
	}
	b.WriteString("}\n")
	path := filepath.Join(t.TempDir(), "crowded.c")
	require.NoError(t, os.WriteFile(path, []byte(b.String()), 0o666))
	return path
}

func TestEndlessEvictions(t *testing.T) {
	install(t)
	out, err := exec.Command("mlpolicy", "cc", "--evict", writeModels(t)+"/evict-first",
		"clang-19", "-O2", "-c", crowded(t, 900, 48), "-o", os.DevNull).CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Regexp(t, `^mlpolicy: warning: .* \d+ endlessly repeated eviction.* first in f;.*\n$`, string(out))
}

// children returns the living processes that pid started, in order.
func children(pid int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			pids = append(pids, must(strconv.Atoi(field)))
		}
	}
	return pids
}

func alive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !bytes.Contains(stat, []byte(") Z "))
}

// TestDeath kills each of the three processes in the middle of a compilation.
func TestDeath(t *testing.T) {
	install(t)
	model, source := writeModels(t)+"/evict-first", crowded(t, 800, 24)
	const host, driver, compiler = 0, 1, 2
	for _, test := range []struct {
		name    string
		victim  int
		signal  syscall.Signal
		code    int
		message string
	}{
		{"host killed", host, syscall.SIGKILL, -1, "cc was killed, so clang is being stopped"},
		{"host terminated", host, syscall.SIGTERM, 128 + 15, "died (signal: terminated)"},
		{"driver killed", driver, syscall.SIGKILL, 128 + 9, "died (signal: killed)"},
		{"compiler killed", compiler, syscall.SIGKILL, 254, "Killed"},
	} {
		for _, version := range versions {
			t.Run(test.name+" "+version, func(t *testing.T) {
				logs, temp := t.TempDir(), t.TempDir()
				cmd := exec.Command("mlpolicy", "cc", "--evict", model, "--log", logs,
					"clang-"+version, "-fno-integrated-cc1", "-fno-crash-diagnostics", "-O2", "-c", source, "-o", temp+"/out.o")
				var stderr bytes.Buffer
				cmd.Stderr, cmd.Env, cmd.WaitDelay = &stderr, append(os.Environ(), "TMPDIR="+temp), time.Minute
				require.NoError(t, cmd.Start())
				require.Eventually(t, func() bool { // the log is begun once clang is asking
					begun, _ := os.ReadDir(logs)
					return len(begun) > 0
				}, time.Minute, time.Millisecond)
				pids := []int{cmd.Process.Pid, 0, 0}
				for _, child := range children(cmd.Process.Pid) {
					if below := children(child); len(below) > 0 {
						pids[driver], pids[compiler] = child, below[0]
					} else {
						pids = append(pids, child) // the watchdog
					}
				}
				require.NotContains(t, pids, 0)

				require.NoError(t, syscall.Kill(pids[test.victim], test.signal))
				require.NotErrorIs(t, cmd.Wait(), exec.ErrWaitDelay)
				assert.Equal(t, test.code, cmd.ProcessState.ExitCode())
				assert.Contains(t, stderr.String(), test.message)
				for _, pid := range pids {
					assert.Eventually(t, func() bool { return !alive(pid) }, time.Minute, time.Millisecond)
				}
				assert.Empty(t, must(filepath.Glob(logs+"/*.log")))
				if test.victim == host {
					assert.Empty(t, must(os.ReadDir(temp)), "clang had time to remove its files")
				}
			})
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
