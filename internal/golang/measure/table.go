// This file prints the results in Markdown: a table for each quantity with a row for each program,
// and then a summary with a row for each build.

package main

import (
	"fmt"
	"strings"

	"gonum.org/v1/gonum/stat"
)

// A quantity is something that is measured of each binary.
type quantity struct {
	name    string
	format  string // of stock's figure
	compare func(program) comparison
	noisy   bool // whether its mean needs an interval
}

// A comparison is one program's figure under stock, and each build's ratio to that. Stock's own ratio is the first.
type comparison struct {
	stock  float64
	ratios []float64
}

// byBuild returns a comparison of figures that are taken of each binary alone.
func (e *experiment) byBuild(figure func(build, program) float64) func(program) comparison {
	return func(p program) comparison {
		c := comparison{stock: figure(e.builds[0], p), ratios: []float64{1}}
		for _, b := range e.builds[1:] {
			c.ratios = append(c.ratios, figure(b, p)/c.stock)
		}
		return c
	}
}

// report measures the quantities and prints all the tables.
func (e *experiment) report(quantities []quantity) {
	headings := []string{"Build"}
	summary := make([][]string, len(e.builds)-1)
	for _, q := range quantities {
		headings = append(headings, q.name)
		for i, mean := range e.printTable(q) {
			summary[i] = append(summary[i], mean)
		}
	}
	printHeading(headings...)
	for i, label := range e.labels() {
		printRow(append([]string{label}, summary[i]...)...)
	}
}

// printTable measures a quantity, and returns its means over the programs for the builds after stock.
func (e *experiment) printTable(q quantity) (means []string) {
	printHeading(append([]string{q.name, "Stock"}, e.labels()...)...)
	columns := make([][]float64, len(e.builds)-1)
	for _, p := range e.programs {
		c := q.compare(p)
		cells := []string{p.name, fmt.Sprintf(q.format, c.stock)}
		for i, ratio := range c.ratios[1:] {
			columns[i] = append(columns[i], ratio)
			cells = append(cells, percent(ratio))
		}
		printRow(cells...)
	}
	for _, ratios := range columns {
		mean := percent(stat.GeometricMean(ratios, nil))
		if q.noisy && len(ratios) > 1 {
			low, high := confidenceInterval(ratios)
			mean += fmt.Sprintf(" (%s to %s)", percent(low), percent(high))
		}
		means = append(means, mean)
	}
	printRow(append([]string{"Geometric mean", ""}, means...)...)
	fmt.Println()
	return means
}

// labels names the builds after stock.
func (e *experiment) labels() []string {
	var labels []string
	for _, b := range e.builds[1:] {
		labels = append(labels, "`"+b.name+"`")
	}
	return labels
}

func printRow(cells ...string) { fmt.Printf("| %s |\n", strings.Join(cells, " | ")) }

func printHeading(cells ...string) {
	printRow(cells...)
	fmt.Printf("| ---%s |\n", strings.Repeat(" | ---:", len(cells)-1))
}

// percent writes a ratio as a change. One that rounds to nothing is +0.0%, whichever its sign.
func percent(ratio float64) string {
	return strings.Replace(fmt.Sprintf("%+.1f%%", 100*(ratio-1)), "-0.0%", "+0.0%", 1)
}
