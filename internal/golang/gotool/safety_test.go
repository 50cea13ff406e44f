//go:build safety

// These tests try to break the rules on real code. They take from minutes to hours,
// and scripts/go-safety.sh runs them.

package gotool

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/node"
	"github.com/mlpolicy/mlpolicy/internal/golang/toolchain"
)

var (
	policies = flag.String("policies", "go-always,go-never,go-chaos-a,erratic-1,erratic-2,size,speed", "the policies to try")
	suite    = flag.String("suite", "", "a GOROOT/test to use, since a downloaded toolchain has none")
	sample   = flag.Int("sample", 1, "run only every nth program of GOROOT/test")
	packages = flag.String("packages", "std", "the packages whose tests to run")
	modules  = flag.String("modules", `github.com/cespare/xxhash/v2@v2.3.0 go.uber.org/zap@v1.27.1 github.com/rs/zerolog@v1.34.0
		github.com/BurntSushi/toml@v1.6.0 github.com/go-chi/chi/v5@v5.5.0 github.com/google/go-cmp@v0.7.0 github.com/google/btree@v1.1.3`,
		"the modules whose tests to run")
	large   = flag.String("large", "cmd/go", "the program whose shared bodies to compare")
	targets = flag.String("targets", "linux/amd64 linux/amd64/v3 linux/arm64 linux/386 linux/arm linux/riscv64 windows/amd64 darwin/arm64 js/wasm wasip1/wasm", "")
)

func eachPolicy(t *testing.T, test func(t *testing.T, p *Policy)) {
	for name := range strings.SplitSeq(*policies, ",") {
		t.Run(name, func(t *testing.T) { test(t, prepare(t, name)) })
	}
}

// EachPolicy serves the tests that are outside this package.
var EachPolicy = eachPolicy

func goroot(t *testing.T) string {
	env, err := Env(exec.Command("go"), "GOROOT")
	require.NoError(t, err)
	return env["GOROOT"]
}

// exceptions returns the tests that may fail under a policy.
func exceptions(t *testing.T) []string {
	text, err := os.ReadFile("testdata/exceptions.txt")
	require.NoError(t, err)
	var names []string
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
			names = append(names, words[0])
		}
	}
	return names
}

func TestSharedBodies(t *testing.T) {
	eachPolicy(t, func(t *testing.T, p *Policy) {
		compared := compareSharedBodies(t, goCommand(t, p, t.TempDir(), nil, append([]string{"build"}, strings.Fields(*large)...)...))
		t.Logf("%d functions are compiled by several packages", compared)
		assert.Positive(t, compared)
	})
}

// TestTargets links every case for each target, and runs it where this machine can.
func TestTargets(t *testing.T) {
	runners := map[string][]string{
		"linux/amd64": {}, "linux/amd64/v3": {}, "linux/386": {},
		"linux/arm64": {"qemu-aarch64"}, "linux/arm": {"qemu-arm"}, "linux/riscv64": {"qemu-riscv64"},
		"js/wasm": node.Launcher("js", goroot(t)), "wasip1/wasm": node.Launcher("wasip1", goroot(t)),
	}
	deep := []string{"large-frame", "recursion-const-make", "recursion-small-buffer", "recursion-value-params"}
	programs := extractCases(t)
	eachPolicy(t, func(t *testing.T, policy *Policy) {
		for target := range strings.FieldsSeq(*targets) {
			t.Run(target, func(t *testing.T) {
				t.Parallel()
				goos, goarch, _ := strings.Cut(target, "/")
				goarch, level, _ := strings.Cut(goarch, "/")
				binary := filepath.Join(t.TempDir(), "program")
				for _, p := range programs {
					if !p.runsOn(goos, goarch) {
						continue
					}
					args := slices.Concat([]string{"build", "-trimpath", "-o", binary}, p.flags)
					run(t, goCommand(t, policy, p.dir, []string{"GOOS=" + goos, "GOARCH=" + goarch, "GOAMD64=" + level}, args...).Cmd)
					runner, ok := runners[target]
					// Node's own stack is too small for deep recursion.
					if ok && (goarch != "wasm" || !slices.Contains(deep, p.name)) {
						args := append(slices.Clone(runner), binary)
						cmd := exec.Command(args[0], args[1:]...)
						cmd.Env = []string{} // wasm has little room for it
						assert.Equal(t, p.want, run(t, cmd), p.name)
					}
				}
			})
		}
	})
}

// TestStandardLibrary runs the short tests.
func TestStandardLibrary(t *testing.T) {
	eachPolicy(t, func(t *testing.T, p *Policy) { checkTests(t, p, t.TempDir(), strings.Fields(*packages)) })
}

// TestModules runs the short tests of other people's modules.
func TestModules(t *testing.T) {
	for module := range strings.FieldsSeq(*modules) {
		t.Run(module, func(t *testing.T) {
			download := exec.Command("go", "mod", "download", "-json", module)
			download.Dir = t.TempDir()
			found, err := List[struct{ Dir string }](download)
			require.NoError(t, err)
			dir := filepath.Join(t.TempDir(), "module")
			require.NoError(t, os.CopyFS(dir, os.DirFS(found[0].Dir)))
			t.Setenv("GOFLAGS", "-mod=mod")
			eachPolicy(t, func(t *testing.T, p *Policy) { checkTests(t, p, dir, []string{"./..."}) })
		})
	}
}

// checkTests runs some packages' short tests under a policy. A test that fails under the stock compiler too
// does not count. Nor does a package that crashes, if it crashes under the stock compiler too.
func checkTests(t *testing.T, p *Policy, dir string, patterns []string) {
	allowed := exceptions(t)
	args := []string{"test", "-short", "-json", "-vet=off", "-timeout=2h",
		"-skip=^TestStartLine$"} // a listed exception, whose panic would hide the runtime's later tests
	failures, passed := testResults(t, goCommand(t, p, dir, nil, slices.Concat(args, patterns)...).Cmd)
	t.Logf("%d tests passed, %d failed", passed, len(failures))
	assert.Positive(t, passed)
	for _, f := range failures {
		if slices.Contains(allowed, f.name()) {
			t.Logf("%s is a listed exception", f.name())
			continue
		}
		stock := exec.Command("go", slices.Concat(args, []string{f.Package})...)
		if f.Test != "" {
			stock.Args = append(stock.Args, "-run=^"+f.Test+"$")
		}
		stock.Dir = dir
		underStock, _ := testResults(t, stock)
		if slices.ContainsFunc(underStock, func(e testEvent) bool { return e.name() == f.name() }) {
			t.Logf("%s also fails under the stock compiler", f.name())
		} else {
			t.Errorf("%s failed:\n%.2000s", f.name(), f.Output)
		}
	}
}

type testEvent struct{ Action, Package, Test, Output string }

func (e testEvent) name() string { return e.Package + "." + e.Test }

// testResults runs go test -json. It returns the top-level tests that failed,
// and the packages that crashed or did not build.
func testResults(t *testing.T, cmd *exec.Cmd) (failures []testEvent, passed int) {
	out, _ := cmd.Output()
	outputs := make(map[string]string)
	finished := make(map[string]bool)
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var e testEvent
		require.NoError(t, decoder.Decode(&e))
		top, _, sub := strings.Cut(e.Test, "/")
		e.Test = top
		switch {
		case e.Action == "build-output":
			t.Log(e.Output)
		case e.Action == "output":
			outputs[e.name()] += e.Output
			// The testing package prints this alone on a line if it ran every test.
			finished[e.Package] = finished[e.Package] || e.Output == "FAIL\n"
		case e.Action == "pass" && e.Test != "" && !sub:
			passed++
		case e.Action == "fail" && !sub && (e.Test != "" || !finished[e.Package]):
			e.Output = outputs[e.name()]
			failures = append(failures, e)
		}
	}
	return failures, passed
}

// TestCompilerSuite runs the programs of GOROOT/test that are marked "// run".
func TestCompilerSuite(t *testing.T) {
	allowed := exceptions(t)
	root := cmp.Or(*suite, filepath.Join(goroot(t), "test"))
	var programs []suiteProgram
	for _, dir := range []string{".", "abi", "chan", "fixedbugs", "interface", "ken", "typeparam", "typeparam/mdempsky"} {
		paths, _ := filepath.Glob(filepath.Join(root, dir, "*.go"))
		for _, path := range paths {
			if p, ok := readSuiteProgram(t, root, path); ok {
				programs = append(programs, p)
			}
		}
	}
	require.NotEmpty(t, programs, "this toolchain has no test folder: give -suite")
	eachPolicy(t, func(t *testing.T, policy *Policy) {
		for chunk := range slices.Chunk(programs, *sample) {
			p := chunk[0]
			t.Run(p.name, func(t *testing.T) {
				t.Parallel()
				got, err := p.run(goCommand(t, policy, root, nil, p.args...).Cmd)
				if err == nil {
					return
				}
				if slices.Contains(allowed, "test/"+p.name) {
					t.Skip("a listed exception")
				}
				stock := exec.Command("go", p.args...)
				stock.Dir = root
				if _, err := p.run(stock); err != nil {
					t.Skip("it also fails under the stock compiler")
				}
				t.Errorf("%v:\n%.2000s", err, got)
			})
		}
	})
}

type suiteProgram struct {
	name string
	args []string // of the go command
	env  []string
	want string
}

func readSuiteProgram(t *testing.T, root, path string) (p suiteProgram, ok bool) {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var recipe []string
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, "//go:build") && line != "\n" {
			recipe, _ = toolchain.SplitWords(line)
			break
		}
	}
	if match, _ := build.Default.MatchFile(filepath.Split(path)); !match || len(recipe) < 2 || recipe[1] != "run" {
		return p, false
	}
	p.name, _ = filepath.Rel(root, path)
	p.args = []string{"run"}
	recipe = recipe[2:]
	for ; len(recipe) > 0 && strings.HasPrefix(recipe[0], "-"); recipe = recipe[1:] {
		switch recipe[0] {
		case "-goexperiment", "-godebug":
			p.env = append(p.env, strings.ToUpper(recipe[0][1:])+"="+recipe[1])
			recipe = recipe[1:]
		default:
			p.args = append(p.args, recipe[0])
		}
	}
	p.args = slices.Concat(p.args, []string{p.name}, recipe)
	want, _ := os.ReadFile(strings.TrimSuffix(path, ".go") + ".out") // without one, it must print nothing
	p.want = string(want)
	return p, true
}

func (p suiteProgram) run(cmd *exec.Cmd) (string, error) {
	cmd.Env = append(cmd.Environ(), p.env...)
	out, err := cmd.CombinedOutput()
	if err == nil && string(out) != p.want {
		err = fmt.Errorf("the output is not %.200q", p.want)
	}
	return string(out), err
}
