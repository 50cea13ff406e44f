package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
)

// toStdout runs print on a buffer. It returns print's error, or else that of writing.
func toStdout(print func(w io.Writer) error) error {
	w := bufio.NewWriter(os.Stdout)
	err := print(w)
	return cmp.Or(err, w.Flush())
}

// printResult prints a result as one line of JSON, or as text.
func printResult[R any](result R, asJSON bool, printText func(io.Writer, R)) error {
	return toStdout(func(w io.Writer) error {
		if asJSON {
			return json.NewEncoder(w).Encode(result)
		}
		printText(w, result)
		return nil
	})
}

// printTable prints a blank line and a row for each item, with their tabs aligned. For no items it prints nothing.
func printTable[T any](w io.Writer, heading string, items []T, row func(T) string) {
	if len(items) == 0 {
		return
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s\n", heading)
	for _, item := range items {
		fmt.Fprintln(table, row(item))
	}
	table.Flush()
	for line := range strings.Lines(text.String()) {
		fmt.Fprintln(w, strings.TrimRight(line, " \n"))
	}
}

// briefElements is how many of a tensor's elements a report shows: all of an eviction's candidates.
const briefElements = 33

// printValues prints "name=value" pairs after a label, on as many lines as they need.
func printValues(w io.Writer, label string, values []logfile.Value, elements int) {
	const width = 100
	line := "  " + label
	indent := strings.Repeat(" ", len(line))
	for i, v := range values {
		pair := " " + logfile.Printable(v.Name) + "=" + v.Text(elements)
		if i > 0 && utf8.RuneCountInString(line+pair) > width {
			fmt.Fprintln(w, line)
			line = indent
		}
		line += pair
	}
	fmt.Fprintln(w, line)
}

// agreement says how many agree. It never rounds up, so 100% means all.
func agreement(agree, compared int, what string) string {
	if compared == 0 {
		return "no " + what + " to compare"
	}
	hundredths := math.Floor(100 * 100 * float64(agree) / float64(compared)) // of a percent
	return fmt.Sprintf("%d of %d %s agree (%v%%)", agree, compared, what, hundredths/100)
}

func printNotAsked(w io.Writer, rows int) {
	if rows > 0 {
		fmt.Fprintf(w, "skipped %s where the model was not asked\n", counted(rows, "row"))
	}
}

// counted returns "1 row" or "2 rows".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
