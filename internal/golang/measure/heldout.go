package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/mlpolicy/mlpolicy/internal/golang/environment"
	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/profile"
	"github.com/mlpolicy/mlpolicy/internal/train"
)

// A workload runs one of the corpus's tools.
type workload struct {
	program      string
	timed, other input // profiles are taken on the other
}

type input struct {
	args  []string
	stdin []byte
}

func workloads() []workload {
	repeat := func(n int, format string) (text []byte) {
		for i := range n {
			text = fmt.Appendf(text, format, i, i*7919%n)
		}
		return text
	}
	read := func(name string, times int) []byte { return bytes.Repeat(must(os.ReadFile(goSource(name))), times) }
	on := func(stdin []byte, args ...string) input { return input{args, stdin} }
	lint := []string{"-shellcheck=", "-pyflakes=", "-"}
	workflow := func(n int, job string) []byte { return append([]byte("on: push\njobs:\n"), repeat(n, job)...) }
	return []workload{
		{"actionlint",
			on(workflow(20000, "  j%d:\n    runs-on: ubuntu-latest\n    if: github.run_attempt < %d && !cancelled()\n    steps:\n    - run: echo ${{ runner.os }}\n"), lint...),
			on(workflow(20000, "  test%d:\n    runs-on: ${{ matrix.os }}\n    strategy:\n      matrix: {os: [macos-latest], seed: [%d]}\n    steps: [{run: make}]\n"), lint...)},
		{"asmfmt", on(read("crypto/internal/fips140/nistec/p256_asm_amd64.s", 150)), on(read("runtime/asm_arm64.s", 300))},
		{"json2yaml",
			on(repeat(150000, `{"id":%d,"name":"item %d","tags":["a","no"],"at":{"x":1.5,"y":null}}`)),
			on(repeat(150000, `[%d, "line one\nline %d", {"ok": true, "when": "2020-01-02"}]`))},
		{"misspell", on(read("net/http/server.go", 80)), on(read("../doc/go_spec.html", 40))},
		{"otto", on(nil, "heldout/work.js"), on(nil, "heldout/other.js")},
	}
}

// run returns the CPU time in seconds, and the output with its lines in order.
func (w input) run(program string) (float64, []byte) {
	cmd := exec.Command(program, w.args...)
	// With one thread, the collector cannot spend idle cores' time.
	cmd.Stdin, cmd.Stderr, cmd.Env = bytes.NewReader(w.stdin), os.Stderr, append(os.Environ(), "GOMAXPROCS=1")
	lines := slices.SortedFunc(bytes.Lines(must(cmd.Output())), bytes.Compare)
	return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), bytes.Join(lines, nil)
}

// build builds packages into dir for release, unless dir is there already. With no options it uses plain Go.
func build(dir string, opts *gotool.Options, args ...string) string {
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	partial := dir + ".partial"
	args = slices.Concat([]string{"build", "-trimpath", "-ldflags=-s -w", "-o", partial + "/"}, args)
	cmd := exec.Command("go", args...)
	if opts != nil {
		cmd = must(must(gotool.Prepare(*opts)).Build(context.Background(), "", args...)).Cmd
	}
	cmd.Stderr = os.Stderr
	must(0, cmd.Run())
	return must(dir, os.Rename(partial, dir))
}

func measureHeldOut(dir string) {
	simple := filepath.Join(dir, "simple-rule")
	must(0, train.WriteModel(simple, environment.SimpleRule()))
	builds := []string{
		build(filepath.Join(dir, "stock"), nil, "tool"),
		build(filepath.Join(dir, "l"), nil, "-gcflags=all=-l", "tool"),
		build(filepath.Join(dir, "simple"), &gotool.Options{Model: simple}, "tool"),
		build(filepath.Join(dir, "policy"), &gotool.Options{Model: *policy}, "tool"),
		"", // each program's own, under its profile
	}
	profiles, tools := takeProfiles(dir), strings.Fields(string(must(exec.Command("go", "list", "tool").Output())))
	columns := []string{"`-l`", "Simple rule", "Policy", "With a profile"}
	printHeading(slices.Concat([]string{"Program", "Stock size"}, columns, []string{"Stock CPU time"}, columns)...)
	sizeRatios, timeRatios := make([][]float64, len(builds)), make([][]float64, len(builds))
	for _, w := range workloads() {
		tool := tools[slices.IndexFunc(tools, func(tool string) bool { return path.Base(tool) == w.program })]
		opts := &gotool.Options{Model: *policy, Profile: must(profile.Read([]string{filepath.Join(profiles, w.program+".pprof")}))}
		builds[len(builds)-1] = build(filepath.Join(dir, "profile-"+w.program), opts, tool)

		times := make([][]float64, len(builds))
		_, want := w.timed.run(filepath.Join(builds[0], w.program))
		for range *runs { // in turn, so that a busy spell hits all alike
			for i, dir := range builds {
				seconds, got := w.timed.run(filepath.Join(dir, w.program))
				if times[i] = append(times[i], seconds); !bytes.Equal(got, want) {
					log.Fatalf("%s in %s gives other output than stock", w.program, dir)
				}
			}
		}
		size := func(i int) float64 { return float64(must(os.Stat(filepath.Join(builds[i], w.program))).Size()) }
		sizes, speeds := []string{fmt.Sprintf("%.2f MB", size(0)/1e6)}, []string{fmt.Sprintf("%.2f s", median(times[0]))}
		for i := 1; i < len(builds); i++ {
			for run := range times[i] {
				times[i][run] /= times[0][run]
			}
			sizeRatios[i], timeRatios[i] = append(sizeRatios[i], size(i)/size(0)), append(timeRatios[i], median(times[i]))
			sizes, speeds = append(sizes, percent(size(i)/size(0))), append(speeds, percent(median(times[i])))
		}
		printRow(slices.Concat([]string{w.program}, sizes, speeds)...)
	}
	means := []string{"Geometric mean"}
	for _, ratios := range [][][]float64{sizeRatios, timeRatios} {
		means = append(means, "")
		for _, r := range ratios[1:] {
			means = append(means, percent(stat.GeometricMean(r, nil)))
		}
	}
	printRow(means...)
}

func median(x []float64) float64 { return slices.Sorted(slices.Values(x))[len(x)/2] }
