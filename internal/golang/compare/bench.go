package compare

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchmath"
	"gonum.org/v1/gonum/stat"
)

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
type Benchmark struct {
	Package string           `json:"package"`
	Name    string           `json:"name"`
	Seconds [Builds]Interval `json:"seconds"`
	Ratio   [Builds]Interval `json:"ratio"`

	runs [Builds][]float64
}

func (c *comparer) benchmark(r *Result, packages []goPackage) error {
	for _, pkg := range packages {
		benchmarks, err := c.benchmarkPackage(pkg)
		if err != nil {
			return err
		}
		r.Benchmarks = append(r.Benchmarks, benchmarks...)
	}
	if len(r.Benchmarks) == 0 {
		return fmt.Errorf("no benchmark matches %q", c.Bench)
	}
	r.Time = new([Builds]Interval)
	for build := range Builds {
		rounds := make([][]float64, c.Count)
		for i := range r.Benchmarks {
			b, ratios := &r.Benchmarks[i], make([]float64, c.Count)
			for round, seconds := range b.runs[build] {
				ratios[round] = seconds / b.runs[Stock][round]
				rounds[round] = append(rounds[round], ratios[round])
			}
			b.Seconds[build], b.Ratio[build] = interval(b.runs[build]), interval(ratios)
		}
		var means []float64
		for _, ratios := range rounds {
			means = append(means, stat.GeometricMean(ratios, nil))
		}
		r.Time[build] = interval(means)
	}
	return nil
}

// benchmarkPackage runs the builds in turn, each round in another order, so that a busy spell hits all alike.
func (c *comparer) benchmarkPackage(pkg goPackage) (benchmarks []Benchmark, err error) {
	var binaries [Builds]string
	for round := range c.Count {
		for turn := range Builds {
			build := (round + turn) % Builds
			if round == 0 {
				if binaries[build], err = c.link(build, testVerb, pkg, false); err != nil {
					return nil, err
				}
			}
			c.Step(fmt.Sprintf("benchmarking %s: round %d of %d", pkg.ImportPath, round+1, c.Count))
			cmd := exec.CommandContext(c.ctx, binaries[build], "-test.run=^$", "-test.bench="+c.Bench, "-test.benchtime="+c.Benchtime)
			cmd.Dir = pkg.Dir
			out, err := cmd.CombinedOutput()
			if err != nil {
				return nil, fmt.Errorf("the benchmarks of %s, built as %s: %w\n%s", pkg.ImportPath, c.names[build], err, bytes.TrimSpace(out))
			}
			if benchmarks = record(benchmarks, pkg, build, out); len(benchmarks) == 0 {
				return nil, nil
			}
		}
	}
	for _, b := range benchmarks {
		if slices.ContainsFunc(b.runs[:], func(runs []float64) bool { return len(runs) != c.Count }) {
			return nil, fmt.Errorf("the benchmark %s of %s did not give a time in every run", b.Name, pkg.ImportPath)
		}
	}
	return benchmarks, nil
}

// record adds the times in a test binary's output.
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
		i := slices.IndexFunc(benchmarks, func(b Benchmark) bool { return b.Name == result.Name.String() })
		if i < 0 {
			i, benchmarks = len(benchmarks), append(benchmarks, Benchmark{Package: pkg.ImportPath, Name: result.Name.String()})
		}
		benchmarks[i].runs[build] = append(benchmarks[i].runs[build], seconds)
	}
	return benchmarks
}
