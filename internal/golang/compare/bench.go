package compare

import (
	"bytes"
	"fmt"
	"iter"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchmath"
	"gonum.org/v1/gonum/stat"

	"github.com/mlpolicy/mlpolicy/internal/shell"
)

// This file times the builds, by their benchmarks and by the user's shell commands.
//
// The builds run in turn, each round in another order, so that a busy spell on the machine hits all alike.
// A time is compared only with stock's in the same round, and those ratios give the confidence intervals.

// Confidence is that of an [Interval], and MinCount the fewest runs that give one.
const (
	Confidence = 0.95
	MinCount   = 6
)

// An Interval is a median and its confidence interval, which assumes nothing of the distribution.
type Interval struct {
	Median float64 `json:"median"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
}

func interval(values []float64) Interval {
	s := benchmath.AssumeNothing.Summary(benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds), Confidence)
	return Interval{s.Center, s.Lo, s.Hi}
}

// A Benchmark has the time of one operation, and its ratio to the stock build's in the same round.
// For a workload, an operation is one run and the time is the CPU's.
type Benchmark struct {
	Package string           `json:"package"`
	Name    string           `json:"name"`
	Seconds [Builds]Interval `json:"seconds"`
	Ratio   [Builds]Interval `json:"ratio"`
	// Allocs and Bytes are the medians of what one operation allocates. A workload has none.
	Allocs *[Builds]float64 `json:"allocs_per_op,omitempty"`
	Bytes  *[Builds]float64 `json:"bytes_per_op,omitempty"`

	seconds, allocs, bytes runs
}

// runs has a value for each build and round.
type runs [Builds][]float64

// medians returns nil if some build has no values.
func (r runs) medians() *[Builds]float64 {
	var medians [Builds]float64
	for build, values := range r {
		if len(values) == 0 {
			return nil
		}
		medians[build] = interval(values).Median
	}
	return &medians
}

// time runs the benchmarks and the workloads, if there are any.
func (c *comparer) time(r *Result, commands, tested []goPackage) error {
	if c.Bench != "" {
		for _, pkg := range tested {
			if err := c.benchmarkPackage(r, pkg); err != nil {
				return err
			}
		}
		if len(r.Benchmarks) == 0 {
			return fmt.Errorf("no benchmark matches %q", c.Bench)
		}
	}
	for _, command := range c.Workloads {
		if err := c.timeWorkload(r, commands[0], command); err != nil {
			return err
		}
	}
	if len(r.Benchmarks) > 0 {
		r.summarizeTimes(c.Count)
	}
	return nil
}

// summarizeTimes turns the times of count rounds into intervals, for each benchmark and for all together.
func (r *Result) summarizeTimes(count int) {
	r.Time = new([Builds]Interval)
	for build := range Builds {
		rounds := make([][]float64, count) // the ratios of all benchmarks in each
		for i := range r.Benchmarks {
			b := &r.Benchmarks[i]
			ratios := make([]float64, count)
			for round, seconds := range b.seconds[build] {
				ratios[round] = seconds / b.seconds[Stock][round]
				rounds[round] = append(rounds[round], ratios[round])
			}
			b.Seconds[build], b.Ratio[build] = interval(b.seconds[build]), interval(ratios)
			b.Allocs, b.Bytes = b.allocs.medians(), b.bytes.medians()
		}
		var means []float64
		for _, ratios := range rounds {
			means = append(means, stat.GeometricMean(ratios, nil))
		}
		r.Time[build] = interval(means)
	}
}

// turns yields the round and the build of each run. Each round starts with the build after the one that the last did.
func turns(rounds int) iter.Seq2[int, int] {
	return func(yield func(round, build int) bool) {
		for run := range rounds * Builds {
			round := run / Builds
			if !yield(round, (round+run)%Builds) {
				return
			}
		}
	}
}

// benchmarkPackage adds a package's benchmarks to r.
func (c *comparer) benchmarkPackage(r *Result, pkg goPackage) error {
	var benchmarks []Benchmark
	for round, build := range turns(c.Count) {
		binary, err := c.release(build, testVerb, pkg)
		if err != nil {
			return err
		}
		c.Step(fmt.Sprintf("benchmarking %s: round %d of %d", pkg.ImportPath, round+1, c.Count))
		cmd := exec.CommandContext(c.ctx, binary, "-test.run=^$", "-test.benchmem", "-test.bench="+c.Bench, "-test.benchtime="+c.Benchtime)
		cmd.Dir = pkg.Dir
		out, err := cmd.CombinedOutput()
		if err != nil {
			return fmt.Errorf("the benchmarks of %s, built as %s: %v\n%s", pkg.ImportPath, buildNames[build], err, lastLines(out))
		}
		benchmarks = record(benchmarks, pkg, build, out)
		if len(benchmarks) == 0 {
			return nil
		}
	}
	for _, b := range benchmarks {
		if slices.ContainsFunc(b.seconds[:], func(runs []float64) bool { return len(runs) != c.Count }) {
			return fmt.Errorf("the benchmark %s of %s did not give a time in every run", b.Name, pkg.ImportPath)
		}
	}
	r.Benchmarks = append(r.Benchmarks, benchmarks...)
	return nil
}

// record adds the figures in a test binary's output.
func record(benchmarks []Benchmark, pkg goPackage, build int, output []byte) []Benchmark {
	for reader := benchfmt.NewReader(bytes.NewReader(output), pkg.ImportPath); reader.Scan(); {
		result, ok := reader.Result().(*benchfmt.Result)
		if !ok {
			continue
		}
		seconds, ok := result.Value("sec/op")
		if !ok || !(seconds > 0) {
			continue
		}
		name := result.Name.String()
		i := slices.IndexFunc(benchmarks, func(b Benchmark) bool { return b.Name == name })
		if i < 0 {
			i = len(benchmarks)
			benchmarks = append(benchmarks, Benchmark{Package: pkg.ImportPath, Name: name})
		}
		b := &benchmarks[i]
		for unit, runs := range map[string]*runs{"sec/op": &b.seconds, "allocs/op": &b.allocs, "B/op": &b.bytes} {
			if value, ok := result.Value(unit); ok {
				runs[build] = append(runs[build], value)
			}
		}
	}
	return benchmarks
}

// ProgramVariable gives a workload the path of the binary to run. As a variable it needs no quoting by us.
const ProgramVariable = "PROGRAM"

// timeWorkload adds to r the times of a shell command that runs the program in pkg.
func (c *comparer) timeWorkload(r *Result, pkg goPackage, command string) error {
	b := Benchmark{Package: pkg.ImportPath, Name: command}
	// One more round comes first, and warms the file system's cache.
	for round, build := range turns(1 + c.Count) {
		binary, err := c.release(build, buildVerb, pkg)
		if err != nil {
			return err
		}
		c.Step(fmt.Sprintf("round %d of %d: %s", round, c.Count, command))
		seconds, err := c.runWorkload(command, binary)
		if err != nil {
			return fmt.Errorf("%s, with the build %s: %w", command, buildNames[build], err)
		}
		if round > 0 {
			b.seconds[build] = append(b.seconds[build], seconds)
		}
	}
	r.Benchmarks = append(r.Benchmarks, b)
	return nil
}

// runWorkload returns the seconds that a shell command takes.
func (c *comparer) runWorkload(command, binary string) (float64, error) {
	cmd := shell.Command(c.ctx, command)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = append(cmd.Environ(), ProgramVariable+"="+binary), &stderr
	cmd.WaitDelay = time.Second // for a server that the command leaves running
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return 0, fmt.Errorf("%v\n%s", err, lastLines(stderr.Bytes()))
	}
	if runtime.GOOS == "windows" {
		return time.Since(start).Seconds(), nil // there a shell's CPU time leaves out its children's
	}
	return max(cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), time.Microsecond).Seconds(), nil
}
