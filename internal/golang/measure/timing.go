// This file measures CPU time. A shared machine's speed drifts over seconds, and now and then a neighbor slows one run
// by much. So a round runs each build once, and a run counts only as a ratio to stock's in its round, which cancels the drift.
// Then the highest and lowest quarter of a build's ratios are dropped, which leaves out the disturbed runs.

package main

import (
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

func (e *experiment) times(p program) comparison {
	seconds := e.timeInTurn(p)
	return comparison{interquartileMean(seconds[0]), timeRatios(seconds)}
}

// timeInTurn returns CPU times by build and round. Each round starts with the next build, so none gains from its place.
// The rounds are saved as they end, and a later run with the same builds adds only those that are missing.
func (e *experiment) timeInTurn(p program) [][]float64 {
	path := e.path("times", digest(fmt.Append(nil, e.builds)), p.name+".json")
	seconds := make([][]float64, len(e.builds))
	if exists(path) {
		exitOn(json.Unmarshal(must(os.ReadFile(path)), &seconds))
		log.Printf("reusing the %d rounds in %s", len(seconds[0]), path)
	}
	w := e.timedWorkload(p)
	want := must(w.run(must(e.binary(e.builds[0], p)))).output
	for round := len(seconds[0]); round < *runs; round++ {
		for turn := range e.builds {
			i := (round + turn) % len(e.builds)
			result, err := w.runExpecting(want, e.freshCopy(e.builds[i], p))
			if err != nil {
				log.Fatalf("under %s: %v", e.builds[i].name, err)
			}
			seconds[i] = append(seconds[i], result.seconds)
		}
		save(path, must(json.Marshal(seconds)))
	}
	return seconds
}

func (e *experiment) timedWorkload(p program) workload {
	w := p.timed(e)
	w.launcher = e.launcher
	return w
}

// canTime reports whether a program's stock binary for another target does its work, and says why if not.
func (e *experiment) canTime(p program) bool {
	w := e.timedWorkload(p)
	if w.server != nil {
		log.Printf("%s is left out, as it cannot listen on %s", p.name, *target)
		return false
	}
	_, err := w.run(must(e.binary(e.builds[0], p)))
	if err != nil {
		log.Printf("%s is left out, as its stock build for %s fails: %v", p.name, *target, err)
	}
	return err == nil
}

// freshCopy returns the path of a new copy of a binary. How a file was written can change its speed by a few percent.
// With a copy for each run, all are written alike, and no build keeps a lucky place in memory.
func (e *experiment) freshCopy(b build, p program) string {
	path := e.path("timed", p.name)
	exitOn(os.RemoveAll(path))
	exitOn(os.WriteFile(path, must(os.ReadFile(must(e.binary(b, p)))), 0o777))
	return path
}

// timeRatios returns each build's time against the first's, from times by build and round.
func timeRatios(seconds [][]float64) []float64 {
	var ratios []float64
	for _, times := range seconds {
		var logRatios []float64
		for round, time := range times {
			logRatios = append(logRatios, math.Log(time/seconds[0][round]))
		}
		ratios = append(ratios, math.Exp(interquartileMean(logRatios)))
	}
	return ratios
}

func interquartileMean(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	quarter := len(sorted) / 4
	return stat.Mean(sorted[quarter:len(sorted)-quarter], nil)
}

// confidenceInterval returns Student's 95% interval for the geometric mean of the ratios of two or more programs.
// Each ratio holds both its program's own effect and the noise of its runs, so their spread accounts for both.
// The runs are not the samples: however many there are, they tell nothing of how another program would fare.
func confidenceInterval(ratios []float64) (low, high float64) {
	const upperQuantile = 0.975
	var logRatios []float64
	for _, ratio := range ratios {
		logRatios = append(logRatios, math.Log(ratio))
	}
	n := float64(len(ratios))
	mean, deviation := stat.MeanStdDev(logRatios, nil)
	distribution := distuv.StudentsT{Sigma: stat.StdErr(deviation, n), Nu: n - 1}
	margin := distribution.Quantile(upperQuantile)
	return math.Exp(mean - margin), math.Exp(mean + margin)
}
