package gotool

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"text/template"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/point/outline"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/shape"
	"github.com/mlpolicy/mlpolicy/internal/golang/toolchain"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/policies/gooutline"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
	"github.com/mlpolicy/mlpolicy/spec"
)

func TestMain(m *testing.M) {
	RunShim()
	dir, err := os.MkdirTemp("", "gotool")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	os.Setenv("MLPOLICY_CACHE", dir)
	m.Run()
}

// options chooses a policy by the name of a test model, of a bundled one, or "erratic-SEED", which tosses
// a coin at each call, at each part of a function's shape and at each block that could be outlined.
// They all run on interp, and so share one compiler.
func options(t testing.TB, name string) Options {
	const fixtures = "../../../testdata/models"
	opts := Options{Model: name, Backend: "interp"}
	if strings.HasPrefix(name, "go-") {
		opts.Model = filepath.Join(fixtures, name)
	}
	if seed, ok := strings.CutPrefix(name, "erratic-"); ok {
		n, err := strconv.ParseUint(seed, 10, 64)
		require.NoError(t, err)
		opts.Model, opts.Explore = filepath.Join(t.TempDir(), name), wire.Explore{Seed: n, Rate: 0.5}
		require.NoError(t, os.CopyFS(opts.Model, os.DirFS(filepath.Join(fixtures, "go-always"))))
		shapes := erraticModel(n, goshape.DecisionName, "part", "func_instructions", "func_lines", goshape.PartBytes)
		require.NoError(t, train.WriteModel(filepath.Join(opts.Model, shape.Point.Folder), shapes))
		blocks := erraticModel(n, gooutline.DecisionName, "block_instructions", "holder_instructions", "block_saving")
		require.NoError(t, train.WriteModel(filepath.Join(opts.Model, outline.Point.Folder), blocks))
	}
	return opts
}

// erraticModel returns a model that answers with one bit of a hash: the product of one feature and the sum of some others.
func erraticModel(seed uint64, decision, factor string, terms ...string) *graph.Graph {
	g := new(graph.Graph)
	feature := func(name string) *graph.Node {
		return graph.Cast(learn.AddInput(g, spec.Of[int64](name, 1)), spec.Float32)
	}
	x := feature(factor)
	sum := x.Scalar(float64(seed))
	for _, term := range terms {
		sum = graph.Add(sum, feature(term))
	}
	x = graph.Mul(graph.Add(x, x.Scalar(1)), sum)
	const goldenRatio = 0.618034 // whose multiples spread most evenly
	x = graph.Mul(x, x.Scalar(goldenRatio))
	learn.AddOutput(g, decision, graph.Sub(x, graph.Unary(graph.OpFloor, x)))
	return g
}

func prepare(t testing.TB, name string) *Policy {
	p, err := Prepare(options(t, name))
	require.NoError(t, err)
	return p
}

// goCommand returns a build in dir, with more variables in its environment.
func goCommand(t testing.TB, p *Policy, dir string, env []string, args ...string) *Build {
	b, err := p.Build(t.Context(), dir, args...)
	require.NoError(t, err)
	b.Cmd.Env = append(b.Cmd.Environ(), env...)
	return b
}

func currentToolchain(t *testing.T) *toolchain.Toolchain {
	env, err := Env(exec.Command("go"), "GOTOOLDIR")
	require.NoError(t, err)
	tc, err := toolchain.Find(env["GOTOOLDIR"])
	require.NoError(t, err)
	return tc
}

// run returns the output of a command that must succeed.
func run(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%.2000s", out)
	return string(out)
}

// A program is one of testdata/cases: a module, and what it must print.
type program struct {
	name, dir string
	flags     []string
	want      string
	only      string // a GOOS or GOOS/GOARCH, if it runs on no other
}

func (p *program) runsOn(goos, goarch string) bool {
	return p.only == "" || p.only == goos || p.only == goos+"/"+goarch
}

// extractCases writes out each case. Its files are templates, so that a case
// can repeat a call until an erratic policy is sure to get it wrong somewhere.
func extractCases(t *testing.T) []program {
	paths, err := filepath.Glob("testdata/cases/*.txtar")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	var programs []program
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		require.NoError(t, err)
		p := program{name: strings.TrimSuffix(filepath.Base(path), ".txtar"), dir: t.TempDir()}
		for i, file := range archive.Files {
			var text strings.Builder
			require.NoError(t, template.Must(template.New(path).Parse(string(file.Data))).Execute(&text, nil))
			archive.Files[i].Data = []byte(text.String())
			switch file.Name {
			case "want":
				p.want = text.String()
			case "only":
				p.only = strings.TrimSpace(text.String())
			case "flags":
				p.flags = strings.Fields(text.String())
			}
		}
		archive.Files = append(archive.Files, txtar.File{Name: "go.mod", Data: []byte("module example\n\ngo 1.26\n")})
		require.NoError(t, txtar.Write(archive, p.dir))
		programs = append(programs, p)
	}
	return programs
}
