//go:build clang && linux

package host

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

var benchModels = []struct {
	point *policies.Point
	model string
}{
	{llvm.Inline, "../../../testdata/models/inline-clang19"},
	{llvm.Evict, "../../../testdata/models/regalloc-evict"},
	{llvm.Priority, "../../../testdata/models/regalloc-priority"},
}

// forEachHost gives run the words that put a compiler under each host.
// The peer needs a Python with TensorFlow, named by $MLPOLICY_PYTHON.
func forEachHost(b *testing.B, name string, p *policies.Point, model, compiler string, run func(b *testing.B, command ...string)) {
	b.Run(name+"/mlpolicy", func(b *testing.B) { run(b, "mlpolicy", "cc", "--"+p.Name, model, compiler) })
	if python := os.Getenv("MLPOLICY_PYTHON"); python != "" {
		b.Run(name+"/python", func(b *testing.B) {
			run(b, python, "testdata/tflite_host.py", model, compiler, "-mllvm", pipeFlags[p].enable, "-mllvm", pipeFlags[p].channel+"BASE")
		})
	}
}

// install puts the real command on the PATH, with a cache of its own.
func install(b *testing.B) {
	dir := b.TempDir()
	output(b, "go", "build", "-o", dir, "../../../cmd/mlpolicy")
	b.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	b.Setenv("MLPOLICY_CACHE", b.TempDir())
}

func output(b *testing.B, command ...string) (stdout string, cpu time.Duration) {
	var stderr bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(b, err, stderr.String())
	return strings.TrimSpace(string(out)), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// BenchmarkDecision times a question's round trip as the compiler sees it, without the host's start-up.
// The questions come back to back, or with as much work between them as clang's inliner does.
func BenchmarkDecision(b *testing.B) {
	install(b)
	for _, m := range benchModels {
		dir := b.TempDir()
		output(b, "mlpolicy", "cc", "--"+m.point.Name, m.model, "--log", dir, "clang++-19", "-O2", "-c", "../clang/testdata/src/sort.cpp", "-o", os.DevNull)
		log := must(filepath.Glob(dir + "/*.log"))[0]
		for _, work := range []string{"0", "100us"} {
			forEachHost(b, m.point.Name+"/work="+work, m.point, m.model, "replay-clang", func(b *testing.B, command ...string) {
				median, _ := output(b, append(command, "-log", log, "-work", work, "-n", strconv.Itoa(b.N))...)
				b.ReportMetric(must(strconv.ParseFloat(median, 64)), "ns/op")
			})
		}
	}
}

// BenchmarkCompile times whole compilations at -Oz, start-up included.
func BenchmarkCompile(b *testing.B) {
	install(b)
	for _, source := range []string{"mix.c", "sort.cpp"} {
		compile := func(b *testing.B, command ...string) {
			command = slices.Concat(command, []string{"-Oz", "-c", "../clang/testdata/src/" + source, "-o", os.DevNull})
			output(b, command...) // which fills the caches
			var total time.Duration
			for b.Loop() {
				_, cpu := output(b, command...)
				total += cpu
			}
			b.ReportMetric(total.Seconds()*1e3/float64(b.N), "cpu-ms/op")
		}
		b.Run(source+"/plain", func(b *testing.B) { compile(b, "clang-19") })
		forEachHost(b, source, llvm.Inline, benchModels[0].model, "clang-19", compile)
	}
}
