package main

import (
	"fmt"
	"log"
	"strings"

	"gonum.org/v1/gonum/stat"
)

// A table prints, in Markdown, a figure of each program under stock and its change under each other build.
type table struct {
	stockFormat string
	columns     [][]float64 // the ratios so far, by build
}

func (e *experiment) newTable(stockHeading, stockFormat string) *table {
	headings := []string{"Program", stockHeading}
	for _, b := range e.builds[1:] {
		headings = append(headings, "`"+b.name+"`")
	}
	printHeading(headings...)
	return &table{stockFormat, make([][]float64, len(e.builds))}
}

// addRow takes a ratio for each build, stock's own included.
func (t *table) addRow(program string, stockFigure float64, ratios []float64) {
	cells := []string{program, fmt.Sprintf(t.stockFormat, stockFigure)}
	for i, ratio := range ratios {
		t.columns[i] = append(t.columns[i], ratio)
	}
	for _, ratio := range ratios[1:] {
		cells = append(cells, percent(ratio))
	}
	printRow(cells...)
}

func (t *table) finish() {
	if len(t.columns[0]) == 0 {
		log.Fatal("no program was measured")
	}
	cells := []string{"Geometric mean", ""}
	for _, ratios := range t.columns[1:] {
		cells = append(cells, percent(stat.GeometricMean(ratios, nil)))
	}
	printRow(cells...)
	fmt.Println()
}

func againstFirst(figures []float64) []float64 {
	var ratios []float64
	for _, figure := range figures {
		ratios = append(ratios, figure/figures[0])
	}
	return ratios
}

func printRow(cells ...string) { fmt.Printf("| %s |\n", strings.Join(cells, " | ")) }

func printHeading(cells ...string) {
	printRow(cells...)
	fmt.Printf("| ---%s |\n", strings.Repeat(" | ---:", len(cells)-1))
}

func percent(ratio float64) string { return fmt.Sprintf("%+.1f%%", 100*(ratio-1)) }
