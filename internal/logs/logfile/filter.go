package logfile

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Filter chooses observations. The zero Filter chooses all.
type Filter struct {
	Rows    Ranges
	Context string
}

// All reports whether f is the zero Filter.
func (f *Filter) All() bool { return f.Rows == nil && f.Context == "" }

// Chooses reports whether f lets through a log's row of the given number and context.
func (f *Filter) Chooses(row int, context string) bool {
	if f.Context != "" && f.Context != context {
		return false
	}
	return f.Rows == nil || slices.ContainsFunc(f.Rows, func(r [2]int) bool { return r[0] <= row && row <= r[1] })
}

// Ranges is a list of inclusive ranges of row numbers. As a flag, it is written "0,5-9,100-".
type Ranges [][2]int

// Set adds the ranges in a flag's value.
func (r *Ranges) Set(text string) error {
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		} else if strings.TrimSpace(to) == "" {
			to = strconv.Itoa(math.MaxInt)
		}
		first, firstErr := strconv.Atoi(strings.TrimSpace(from))
		last, lastErr := strconv.Atoi(strings.TrimSpace(to))
		if firstErr != nil || lastErr != nil || last < first {
			return errors.New("want row numbers and ranges, such as 0,5-9,100-")
		}
		*r = append(*r, [2]int{first, last})
	}
	return nil
}

func (r *Ranges) String() string {
	var parts []string
	for _, span := range *r {
		parts = append(parts, fmt.Sprintf("%d-%d", span[0], span[1]))
	}
	return strings.Join(parts, ",")
}

// Type names the flag's value in help.
func (*Ranges) Type() string { return "LIST" }
