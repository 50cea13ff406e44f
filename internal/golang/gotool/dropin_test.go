//go:build safety && linux

package gotool

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/toolchain"
)

// TestScripts runs the mlpolicy command in the builds that compile the standard library all over again.
func TestScripts(t *testing.T) {
	bin := t.TempDir()
	run(t, exec.Command("go", "build", "-o", bin, "../../../cmd/mlpolicy"))
	models, err := filepath.Abs("../../../testdata/models")
	require.NoError(t, err)
	vars, err := Env(exec.Command("go"), "GOCACHE", "GOROOT")
	require.NoError(t, err)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/scripts",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", strings.Join([]string{bin, filepath.Join(vars["GOROOT"], "bin"), env.Getenv("PATH")}, ":"))
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("GOCACHE", vars["GOCACHE"])
			env.Setenv("MLPOLICY_CACHE", os.Getenv("MLPOLICY_CACHE"))
			env.Setenv("ALWAYS", filepath.Join(models, "go-always"))
			env.Setenv("NEVER", filepath.Join(models, "go-never"))
			return nil
		},
	})
}

func TestPortableKernels(t *testing.T) {
	dir := extractCases(t)[0].dir
	build := func(p *Policy) []byte {
		binary := filepath.Join(t.TempDir(), "program")
		run(t, goCommand(t, p, dir, nil, "build", "-a", "-o", binary).Cmd)
		data, err := os.ReadFile(binary)
		require.NoError(t, err)
		return data
	}
	p := prepare(t, "size")
	want := build(p)

	// Put another compiler in the place of this one, in a cache of its own.
	t.Setenv("MLPOLICY_CACHE", t.TempDir())
	p = prepare(t, "size")
	tc := currentToolchain(t)
	compile, err := tc.Patched(t.Context(), toolchain.Compile, p.Variant, "", nil)
	require.NoError(t, err)
	files, err := tc.Overlay(toolchain.Compile, "")
	require.NoError(t, err)
	files["cmd/compile/internal/portable.go"] = "package kernels\n\nfunc init() { useAsm = false }\n"
	require.NoError(t, tc.Build(t.Context(), toolchain.Compile, filepath.Dir(compile), files, nil))
	assert.True(t, bytes.Equal(want, build(p)))
}

// BenchmarkCost builds from an empty cache, and gives each policy's CPU time and peak memory as ratios to the stock compiler's.
func BenchmarkCost(b *testing.B) {
	var src strings.Builder
	src.WriteString("package main\n\ntype T struct{ a, b int; s []string }\n\n")
	src.WriteString("func mk(n int, s string) (t *T) {\n\tt = new(T)\n\tfor i := range n {\n\t\tt.a += i*i + i/3\n\t\tt.s = append(t.s, s)\n\t}\n\treturn t\n}\n\nvar table = []*T{\n")
	for i := range 5000 {
		fmt.Fprintf(&src, "\tmk(%d, \"%[1]d\"),\n", i)
	}
	src.WriteString("}\n\nfunc main() { println(len(table)) }\n")
	dir := b.TempDir()
	require.NoError(b, os.WriteFile(filepath.Join(dir, "table.go"), []byte(src.String()), 0o666))

	src.Reset()
	src.WriteString("package main\n\nvar sink int\n\nfunc main() { println(f0(sink)) }\n\nfunc f5000(x int) int { return x }\n")
	for i := range 5000 {
		fmt.Fprintf(&src, "\nfunc f%d(x int) int {\n\tif x%%7 == %d {\n\t\tsink += x * %[1]d\n\t}\n\tprintln(x)\n\treturn f%[3]d(x+%[1]d) ^ sink\n}\n", i, i%7, i+1)
	}
	require.NoError(b, os.WriteFile(filepath.Join(dir, "chain.go"), []byte(src.String()), 0o666))

	for name, args := range map[string][]string{
		"chain":       {"build", "-o", os.DevNull, "chain.go"},
		"packages":    append([]string{"build"}, strings.Fields(*packages)...),
		"large":       append([]string{"build", "-o", os.DevNull}, strings.Fields(*large)...),
		"initializer": {"build", "-o", os.DevNull, "table.go"},
	} {
		for policy := range strings.SplitSeq(*policies, ",") {
			b.Run(name+"/"+policy, func(b *testing.B) {
				opts := options(b, policy)
				opts.Backend = ""
				p, err := Prepare(opts)
				require.NoError(b, err)
				var cpu, memory [2]float64
				for b.Loop() {
					stock := exec.Command("go", args...)
					stock.Dir = dir
					// Side by side, the two suffer alike from whatever else the machine is doing.
					cmds := []*exec.Cmd{stock, goCommand(b, p, dir, nil, args...).Cmd}
					for _, cmd := range cmds {
						cmd.Env = append(cmd.Environ(), "GOCACHE="+b.TempDir())
						require.NoError(b, cmd.Start())
					}
					for i, cmd := range cmds {
						require.NoError(b, cmd.Wait())
						cpu[i] += (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
						memory[i] += float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
					}
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(cpu[0]/float64(b.N), "stock-cpu-s")
				b.ReportMetric(cpu[1]/cpu[0], "cpu/stock")
				b.ReportMetric(memory[1]/memory[0], "memory/stock")
			})
		}
	}
}
