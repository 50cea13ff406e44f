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

	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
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

// options chooses a policy by the name of a test model, of a bundled one, or "erratic-SEED",
// which tosses a coin at each call. They all run on interp, and so share one compiler.
func options(t testing.TB, name string) Options {
	opts := Options{Model: name, Backend: "interp"}
	if seed, ok := strings.CutPrefix(name, "erratic-"); ok {
		n, err := strconv.ParseUint(seed, 10, 64)
		require.NoError(t, err)
		opts.Model, opts.Explore = "go-always", wire.Explore{Seed: n, Rate: 0.5}
	}
	if strings.HasPrefix(opts.Model, "go-") {
		opts.Model = filepath.Join("../../../testdata/models", opts.Model)
	}
	return opts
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
	only      string // a GOOS, if it runs on no other
}

func (p *program) runsOn(goos string) bool { return p.only == "" || p.only == goos }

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
