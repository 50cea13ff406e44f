package compare

// This file holds a result to the user's limits, so that CI can fail a change that makes a program larger or slower.

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/files"
)

// A Gate holds the policy's build to some limits, for CI. Percentages are against stock, or against the baseline.
type Gate struct {
	// MaxSize is for each program. With a baseline and no limit, none may grow.
	MaxSize Limit
	// MaxSlowdown is for the median of all times together, and for each one that is past it with [Confidence].
	// With a baseline and no limit, only a time that is slower with that confidence fails.
	MaxSlowdown Limit
	Baseline    *Result
}

// A Limit is a flag's value: a percentage such as -10%, or bytes such as 12MB.
type Limit struct {
	text string
	// One of these is set, unless there is no limit.
	Ratio float64
	Bytes int64
}

var (
	limitSyntax = regexp.MustCompile(`^([-+]?\d*\.?\d+) ?([%a-z]*)$`)
	byteUnits   = map[string]float64{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}
)

// Set implements the interface of a flag's value, with String and Type.
func (l *Limit) Set(text string) error {
	// A smaller number with no unit is most likely a percentage without its sign.
	const leastBytes, mostBytes = 1000, 1 << 50
	m := limitSyntax.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if m != nil {
		number, _ := strconv.ParseFloat(m[1], 64)
		bytes := number * byteUnits[m[2]]
		switch {
		case m[2] == "%" && number > -100:
			*l = Limit{text: text, Ratio: 1 + number/100}
			return nil
		case leastBytes <= bytes && bytes <= mostBytes:
			*l = Limit{text: text, Bytes: int64(math.Round(bytes))}
			return nil
		}
	}
	return fmt.Errorf("want a percentage such as 2%% or -10%%, or a size such as 12MB")
}

func (l *Limit) String() string { return l.text }
func (l *Limit) Type() string   { return "limit" }

// ReadResult reads a result that was saved as JSON.
func ReadResult(path string) (*Result, error) {
	text, err := files.ReadText(path)
	if err != nil {
		return nil, err
	}
	r := new(Result)
	err = json.Unmarshal(text, r)
	switch {
	case r.Version > Version:
		return nil, fmt.Errorf("%s has version %d, and this mlpolicy reads version %d", path, r.Version, Version)
	case err != nil:
		return nil, fmt.Errorf("%s is not what compare --json prints: %w", path, err)
	case len(r.Programs) == 0:
		return nil, fmt.Errorf("%s is not what compare --json prints: it has no programs", path)
	}
	return r, nil
}

// Failures says how a result is past the limits. It is empty if the result passes.
func (g Gate) Failures(r *Result) (failures []string) {
	for _, p := range r.Programs {
		failures = append(failures, g.checkSize(p)...)
	}
	return append(failures, g.checkTimes(r)...)
}

// reference names what percentages are against.
func (g Gate) reference() string {
	if g.Baseline != nil {
		return "the baseline"
	}
	return "stock"
}

func (g Gate) checkSize(p Program) []string {
	size, before, limit := p.Bytes[Policy], p.Bytes[Stock], g.MaxSize
	if limit.Bytes > 0 && size > limit.Bytes {
		return []string{fmt.Sprintf("%s has %d bytes, past the limit of %s", p.Name, size, limit.text)}
	}
	if g.Baseline != nil {
		i := slices.IndexFunc(g.Baseline.Programs, func(saved Program) bool { return saved.Name == p.Name })
		if i < 0 {
			return []string{p.Name + " is not in the baseline"}
		}
		before = g.Baseline.Programs[i].Bytes[Policy]
		if limit.text == "" {
			limit = Limit{text: "0%", Ratio: 1}
		}
	}
	if limit.Ratio > 0 && float64(size) > limit.Ratio*float64(before) {
		return []string{fmt.Sprintf("%s has %d bytes, %+.2f%% against %s, past the limit of %s",
			p.Name, size, 100*(float64(size)/float64(before)-1), g.reference(), limit.text)}
	}
	return nil
}

// checkTimes compares ratios to stock, and not seconds, so that a baseline can come from another machine.
func (g Gate) checkTimes(r *Result) (failures []string) {
	limit, limited := g.MaxSlowdown, g.MaxSlowdown.Ratio > 0
	switch {
	case r.Time == nil || !limited && (g.Baseline == nil || g.Baseline.Time == nil):
		return nil
	case g.Baseline != nil && g.Baseline.Time == nil:
		return []string{"the baseline has no times"}
	case !limited:
		limit = Limit{text: "0%", Ratio: 1}
	}
	fail := func(name string, now, before Interval) {
		failures = append(failures, fmt.Sprintf("%s takes %+.1f%% against %s, past the limit of %s",
			name, 100*(now.Median/before.Median-1), g.reference(), limit.text))
	}
	same := Interval{1, 1, 1}
	for _, b := range r.Benchmarks {
		before := same
		if g.Baseline != nil {
			i := b.indexIn(g.Baseline.Benchmarks)
			if i < 0 {
				continue
			}
			before = g.Baseline.Benchmarks[i].Ratio[Policy]
		}
		if b.Ratio[Policy].Low > limit.Ratio*before.High {
			fail(b.Name, b.Ratio[Policy], before)
		}
	}
	before := same
	if g.Baseline != nil {
		before = g.Baseline.Time[Policy]
	}
	if limited && r.Time[Policy].Median > limit.Ratio*before.Median {
		fail("everything together", r.Time[Policy], before)
	}
	return failures
}

// procsSuffix is what package testing adds to a benchmark's name for the machine's number of CPUs.
var procsSuffix = regexp.MustCompile(`-\d+$`)

// indexIn finds b among saved benchmarks, which may be from a machine with another number of CPUs. It returns -1 if it is new.
func (b Benchmark) indexIn(saved []Benchmark) int {
	find := func(name func(string) string) int {
		return slices.IndexFunc(saved, func(s Benchmark) bool { return s.Package == b.Package && name(s.Name) == name(b.Name) })
	}
	if i := find(strings.Clone); i >= 0 {
		return i
	}
	return find(func(name string) string { return procsSuffix.ReplaceAllString(name, "") })
}
