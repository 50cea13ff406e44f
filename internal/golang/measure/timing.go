package main

import (
	"encoding/json"
	"math"
	"os"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// A shared machine's speed drifts over seconds, and now and then a neighbor slows one run by much.
// So a round runs each build once, and a run counts only as a ratio to the others of its round, which cancels the drift.
// Then the highest and lowest quarter of a build's ratios are dropped, which leaves out the disturbed runs.

func (e *experiment) printTimes() {
	t := e.newTable("Stock CPU time", "%.2f s")
	for _, p := range e.programs {
		seconds := e.timeInTurn(p)
		t.addRow(p.name, interquartileMean(seconds[0]), timeRatios(seconds))

		// The single runs are kept, for whoever doubts the statistic.
		byBuild := make(map[string][]float64)
		for i, b := range e.builds {
			byBuild[b.name] = seconds[i]
		}
		exitOn(os.WriteFile(e.path("times", p.name+".json"), must(json.Marshal(byBuild)), 0o666))
	}
	t.finish()
}

// timeInTurn returns CPU times by build and round. Each round starts with the next build, so none gains from its place.
func (e *experiment) timeInTurn(p program) [][]float64 {
	w := p.timed(e)
	want := must(w.run(e.binary(stock, p))).output
	seconds := make([][]float64, len(e.builds))
	for round := range *runs {
		for turn := range e.builds {
			i := (round + turn) % len(e.builds)
			result := must(w.runExpecting(want, e.binary(e.builds[i], p)))
			seconds[i] = append(seconds[i], result.seconds)
		}
	}
	return seconds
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
