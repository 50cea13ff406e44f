package host

// LLVM trusts the answers about evictions. A slot that is out of range or masked crashes it, and a model
// that always evicts can keep it busy for ever. The guard in this file checks each answer, replaces
// a bad one with what the heuristic would roughly do, and counts those for one warning at the end.

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A model that keeps evicting can make every live range evict every other in turn. Clang 19 lets
// it (llvm/llvm-project#122829), and later ones stop at this many evictions of one range. We cannot
// tell ranges apart, so we allow a function this many questions for each. The heuristic needs about one.
const questionsPerRange = 100

// What the guard does once a function has used up its allowance of questions so many times.
const (
	overrule = 1 // answer as the heuristic would
	rotate   = 2 // that leads nowhere either, so try each legal choice in turn
	giveUp   = 3 // fail the compilation
)

// minRanges stands for a function's size until its questions reveal it.
const minRanges = 10

// An evictionGuard replaces the answers that would crash or hang clang's register allocator.
//
// A question has a slot for each register in allocation order, and a last one for the live range
// that wants a register. Choosing that one evicts nothing: the range is split or spilled instead.
type evictionGuard struct {
	slots                          int
	mask, urgent, weight, progress int // offsets in a row

	// Of the current function:
	asked, ranges int // its questions so far, and our estimate of its live ranges
	lastProgress  float64

	// Of the whole call: how many answers were replaced for each reason, and where the first was.
	illegal, endless int
	firstFunction    string

	choices     []int
	replacement [wordSize]byte
}

// bind finds the features that the guard reads, when a compilation begins.
func (g *evictionGuard) bind(header logger.Header) error {
	offsets := header.Offsets()
	find := func(name string, t spec.Type, n int, offset *int) error {
		i := header.Index(name)
		if i < 0 || header.Features[i].Type != t || header.Features[i].Len() != n {
			return fmt.Errorf("they lack %s as %d of %v", name, n, t)
		}
		*offset = offsets[i]
		return nil
	}
	g.nextFunction()
	i := header.Index("mask")
	if i >= 0 {
		g.slots = header.Features[i].Len()
	}
	return cmp.Or(
		find("mask", spec.Int64, g.slots, &g.mask),
		find("nr_urgent", spec.Float32, g.slots, &g.urgent),
		find("use_def_density", spec.Float32, g.slots, &g.weight),
		find("progress", spec.Float32, 1, &g.progress))
}

func (g *evictionGuard) nextFunction() { g.asked, g.ranges, g.lastProgress = 0, minRanges, 0 }

// budgetsSpent counts a question, and returns how many times over the function has used its allowance.
func (g *evictionGuard) budgetsSpent(row []byte) int {
	// Progress is the length of the allocator's queue over the function's
	// number of live ranges, so its smallest step gives that number away.
	progress := spec.Float32.Float(row[g.progress:], 0)
	step := math.Abs(progress - g.lastProgress)
	const roundingError = 1e-7
	if step > roundingError {
		g.ranges = max(g.ranges, int(math.Round(1/step)))
	}
	g.lastProgress = progress
	g.asked++
	return g.asked / (questionsPerRange * g.ranges)
}

// check returns the advice to send: the model's own, unless that is illegal or leads nowhere.
func (g *evictionGuard) check(question *logger.Record, advice []byte) ([]byte, error) {
	row := question.Data
	spent := g.budgetsSpent(row)
	chosen := word(advice, 0)
	switch {
	case spent >= giveUp:
		return nil, fmt.Errorf("clang's register allocator makes no progress in %s, whatever it is told", question.Context)
	case chosen >= uint64(g.slots) || !g.legal(row, int(chosen)):
		g.illegal++
	case spent >= overrule:
		g.endless++
	default:
		return advice, nil
	}
	if g.illegal+g.endless == 1 {
		g.firstFunction = question.Context
	}
	g.rank(row)
	if len(g.choices) == 0 {
		return nil, errors.New("clang offers nothing to evict in " + question.Context)
	}
	slot := g.choices[0]
	if spent >= rotate {
		slot = g.choices[g.asked%len(g.choices)]
	}
	return spec.AppendInt64s(g.replacement[:0], slot), nil
}

func (g *evictionGuard) legal(row []byte, slot int) bool {
	return spec.Int64.Bits(row[g.mask:], slot) != 0
}

// rank lists the legal slots in g.choices, ordered much as clang's heuristic would: the lightest range gives way.
// Urgent evictions come last, as only they break the ordering that makes the allocator finish.
func (g *evictionGuard) rank(row []byte) {
	g.choices = g.choices[:0]
	for slot := range g.slots {
		if g.legal(row, slot) {
			g.choices = append(g.choices, slot)
		}
	}
	value := func(offset, slot int) float64 {
		// Features are divided by their largest value, so a range that cannot be spilled has Inf/Inf.
		x := spec.Float32.Float(row[offset:], slot)
		if !math.IsNaN(x) {
			return x
		}
		return math.Inf(1)
	}
	slices.SortFunc(g.choices, func(a, b int) int {
		return cmp.Or(
			cmp.Compare(value(g.urgent, a), value(g.urgent, b)),
			cmp.Compare(value(g.weight, a), value(g.weight, b)),
			b-a) // on a tie, evict nothing
	})
}

// summary completes a sentence about the model. It is empty if nothing was replaced.
func (g *evictionGuard) summary() string {
	var faults []string
	if g.illegal > 0 {
		faults = append(faults, fmt.Sprintf("%d illegal", g.illegal))
	}
	if g.endless > 0 {
		faults = append(faults, fmt.Sprintf("%d endlessly repeated", g.endless))
	}
	if faults == nil {
		return ""
	}
	return fmt.Sprintf("chose %s eviction(s), first in %s; clang was given legal ones instead", strings.Join(faults, " and "), g.firstFunction)
}
