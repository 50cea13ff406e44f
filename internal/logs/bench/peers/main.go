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

	"github.com/mlpolicy/mlpolicy/internal/logs/bench"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
)

// rounds is how often each side is timed, in turn. The fastest counts.
const rounds = 3

func main() {
	log.SetFlags(0)
	fmt.Println("| Model | Best peer | Its ns | `aot` ns | Ratio | `interp` ns | Ratio |\n| --- | --- | ---: | ---: | ---: | ---: | ---: |")
	for _, dir := range os.Args[2:] {
		t := newTrial(os.Args[1], dir)
		best, ours := struct {
			name string
			time float64
		}{"none", math.Inf(1)}, map[string]float64{"aot": math.Inf(1), "interp": math.Inf(1)}
		for range rounds {
			for name, harness := range map[string]string{"TFLite": "tflite", "XNNPACK": "xnnpack", "ONNX Runtime": "onnx", "XLA AOT": filepath.Base(dir) + "/xla"} {
				if time := t.peer(harness); time < best.time {
					best.name, best.time = name, time
				}
			}
			for backend, time := range t.ours() {
				ours[backend] = min(ours[backend], time)
			}
		}
		fmt.Printf("| `%s` | %s | %.0f | %.0f | %.1f | %.0f | %.1f |\n", filepath.Base(dir), best.name, best.time,
			ours["aot"], best.time/ours["aot"], ours["interp"], best.time/ours["interp"])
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
	offsets  []int
	inputs   int
	decision spec.Named
}

func newTrial(harnesses, dir string) *trial {
	g := must(must(model.Load(dir)).Graph())
	t := &trial{harnesses: harnesses, dir: dir, Sample: must(bench.Read(filepath.Join(dir, "golden.log"))), inputs: len(g.Inputs), decision: g.Outputs[0].Named}
	t.offsets = logger.Header{Features: t.Features}.Offsets()
	must(0, os.WriteFile(filepath.Join(harnesses, "rows"), bytes.Join(t.Rows, nil), 0o666))
	return t
}

// peer returns infinity if a harness does not run the model, or decides wrongly on finite inputs.
func (t *trial) peer(harness string) float64 {
	s, answers := t.decision.Spec, filepath.Join(t.harnesses, "answers")
	name := fmt.Sprintf("%s:%d", s.Name, s.Port)
	if filepath.Base(harness) == "xla" {
		name = t.decision.Name
	}
	args := []string{t.dir, filepath.Join(t.harnesses, "rows"), strconv.Itoa(len(t.Rows[0])), answers, name, strconv.Itoa(s.Size())}
	for i, f := range t.Features[:t.inputs] {
		args = append(args, f.Name, strconv.Itoa(f.Port), strconv.Itoa(t.offsets[i]), strconv.Itoa(f.Size()))
	}
	out, err := exec.Command(filepath.Join(t.harnesses, harness), args...).Output()
	if err != nil {
		return math.Inf(1)
	}
	column := t.inputs + slices.IndexFunc(t.Features[t.inputs:], func(f spec.Spec) bool { return f.Name == s.Name && f.Port == s.Port })
	got := must(os.ReadFile(answers))
	for i, row := range t.Rows {
		if t.finite(row) && !logfile.Match(s.Type, row[t.offsets[column]:][:s.Size()], got[i*s.Size():][:s.Size()]) {
			return math.Inf(1)
		}
	}
	return must(strconv.ParseFloat(string(bytes.TrimSpace(out)), 64))
}

func (t *trial) finite(row []byte) bool {
	for i, f := range t.Features[:t.inputs] {
		for j := range f.Len() {
			if !logfile.IsFinite(f.Type.Float(row[t.offsets[i]:], j)) {
				return false
			}
		}
	}
	return true
}

func (t *trial) ours() map[string]float64 {
	times := make(map[string]float64)
	cmd := exec.Command(filepath.Join(t.harnesses, "mlpolicy"), "bench", "--json", "--model", t.dir, filepath.Join(t.dir, "golden.log"))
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
