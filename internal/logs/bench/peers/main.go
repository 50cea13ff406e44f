// Peers prints the table of docs/performance.md. scripts/peers.sh builds its harnesses and runs it.
//
//	peers HARNESSES MODEL_FOLDER...
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/klauspost/cpuid/v2"

	"github.com/mlpolicy/mlpolicy/internal/logs/bench"
	"github.com/mlpolicy/mlpolicy/internal/logs/inspect"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Each side is timed briefly and often, in turn, so that each meets the machine's quiet moments. The fastest counts.
const (
	rounds       = 6
	milliseconds = 15
	minPasses    = 25 // over the rows, for a slow runtime, most of whose passes are interrupted
)

// A column of the table is the widest vectors that may be used. XLA compiles for each kind up to those, and
// GODEBUG holds mlpolicy to them. The other runtimes choose for themselves, and may use AVX-512 in both columns.
type column struct{ vectors, godebug string }

func main() {
	log.SetFlags(0)
	columns := []column{{"AVX2", "cpu.avx512f=off"}}
	if cpuid.CPU.Supports(cpuid.AVX512VBMI2) {
		columns = append(columns, column{"AVX-512", ""})
	}
	fmt.Println("| Model | Vectors | Fastest other runtime | Its ns | `aot` ns | Ratio | `interp` ns | Ratio |")
	fmt.Println("| --- | --- | --- | ---: | ---: | ---: | ---: | ---: |")
	for _, dir := range os.Args[2:] {
		times := newTrial(os.Args[1], dir).run(columns)
		for _, c := range columns {
			best, least := "none", math.Inf(1)
			for _, name := range []string{"TFLite", "XNNPACK", "ONNX Runtime", "XLA"} {
				if time := times[entry{name, c}]; time < least {
					best, least = name, time
				}
			}
			aot, interp := times[entry{"aot", c}], times[entry{"interp", c}]
			fmt.Printf("| `%s` | %s | %s | %.0f | %.0f | %.1f | %.0f | %.1f |\n",
				filepath.Base(dir), c.vectors, best, least, aot, least/aot, interp, least/interp)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

// A trial is a model and its golden.log, which has the model's inputs and then its outputs.
type trial struct {
	harnesses, dir string
	bench.Sample
	inputs, outputs []policies.Column
	decision        spec.Named
	sampled         bool // the decision is drawn at random, so there is no right one
}

func newTrial(harnesses, dir string) *trial {
	g := must(must(model.Load(dir)).Graph())
	t := &trial{
		harnesses: harnesses,
		dir:       dir,
		Sample:    must(bench.Read(filepath.Join(dir, "golden.log"))),
		decision:  g.Outputs[0].Named,
		sampled:   slices.Contains(inspect.Sampled(g), 0),
	}
	columns := policies.ColumnsOf(t.Features)
	t.inputs, t.outputs = columns[:len(g.Inputs)], columns[len(g.Inputs):]
	must(0, os.WriteFile(filepath.Join(harnesses, "rows"), bytes.Join(t.Rows, nil), 0o666))
	return t
}

// An entry is a runtime, or one of our backends, in one column.
type entry struct {
	runtime string
	column
}

// run returns the nanoseconds of each entry.
func (t *trial) run(columns []column) map[entry]float64 {
	times := make(map[entry]float64)
	record := func(e entry, time float64) {
		if least, ok := times[e]; !ok || time < least {
			times[e] = time
		}
	}
	for range rounds {
		for name, harness := range map[string]string{"TFLite": "tflite", "XNNPACK": "xnnpack", "ONNX Runtime": "onnx"} {
			if math.IsInf(times[entry{name, columns[0]}], 1) {
				continue
			}
			output := fmt.Sprintf("%s:%d", t.decision.Spec.Name, t.decision.Spec.Port)
			time := t.peer(harness, output, times[entry{name, columns[0]}])
			for _, c := range columns {
				record(entry{name, c}, time)
			}
		}
		for i, c := range columns {
			time := t.peer("xla-"+c.vectors+"-"+filepath.Base(t.dir), t.decision.Name, times[entry{"XLA", c}])
			for _, wider := range columns[i:] {
				record(entry{"XLA", wider}, time)
			}
			for backend, time := range t.ours(c) {
				record(entry{backend, c}, time)
			}
		}
	}
	return times
}

// peer returns infinity if a harness does not run the model, or decides wrongly on finite inputs.
// Output is the harness's name for the decision, and earlier its time so far, if any.
func (t *trial) peer(harness, output string, earlier float64) float64 {
	s, answers := t.decision.Spec, filepath.Join(t.harnesses, "answers")
	args := []string{t.dir, filepath.Join(t.harnesses, "rows"), strconv.Itoa(len(t.Rows[0])), answers, output, strconv.Itoa(s.Size())}
	for _, f := range t.inputs {
		args = append(args, f.Name, strconv.Itoa(f.Port), strconv.Itoa(f.Offset), strconv.Itoa(f.Size()))
	}
	cmd := exec.Command(filepath.Join(t.harnesses, harness), args...)
	duration := milliseconds
	if !math.IsInf(earlier, 1) {
		duration = max(duration, int(minPasses*earlier*float64(len(t.Rows))/1e6))
	}
	cmd.Env = append(cmd.Environ(), fmt.Sprint("MILLISECONDS=", duration))
	out, err := cmd.Output()
	if err != nil {
		return math.Inf(1)
	}
	column := t.outputs[slices.IndexFunc(t.outputs, func(c policies.Column) bool { return c.Name == s.Name && c.Port == s.Port })]
	got := must(os.ReadFile(answers))
	for i, row := range t.Rows {
		if !t.sampled && logfile.AllFinite(t.inputs, row) && !logfile.Match(s.Type, column.Bytes(row), got[i*s.Size():][:s.Size()]) {
			return math.Inf(1)
		}
	}
	return must(strconv.ParseFloat(string(bytes.TrimSpace(out)), 64))
}

// ours returns the nanoseconds of each backend.
func (t *trial) ours(c column) map[string]float64 {
	cmd := exec.Command(filepath.Join(t.harnesses, "mlpolicy"), "bench", "--json", "--time", fmt.Sprint(milliseconds, "ms"),
		"--model", t.dir, filepath.Join(t.dir, "golden.log"))
	cmd.Env = append(cmd.Environ(), "GODEBUG="+c.godebug)
	times := make(map[string]float64)
	for line := range bytes.Lines(must(cmd.Output())) {
		var result struct {
			Backend string
			bench.Result
		}
		must(0, json.Unmarshal(line, &result))
		times[result.Backend] = result.Decision
	}
	return times
}
