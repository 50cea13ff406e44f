package host

// This file writes the logs of `cc --log`: one for each compilation and decision point. They stay hidden
// until the whole call has succeeded, so that a failed build leaves nothing for training to read.

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/llvm/remarks"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A logSet holds one decision point's logs until the call succeeds. A nil one logs nothing.
type logSet struct {
	dir, key string // as in a Session
	point    *policies.Point
	units    Units
	pending  []*files.Output

	// These are for the rewards of register allocation (rewards.go).
	hasRewards    bool
	functions     []loggedFunction
	hasNewOutcome bool

	// Of the current compilation:
	unit   Unit
	writer *logger.Writer
	extras []evaluator.Port // the model's outputs besides the decision
	tail   int              // the bytes of features that follow those
	row    []byte
}

// begin starts a compilation's log. Its columns are in the order of LLVM's development mode:
// the features, the model's extra outputs, inlining_default, and the decision, which comes from outputs[deciding].
func (l *logSet) begin(unit Unit, features []spec.Spec, outputs []evaluator.Port, deciding int) error {
	if l == nil {
		return nil
	}
	if err := os.MkdirAll(l.dir, 0o777); err != nil {
		return err
	}
	if err := l.endFunction(); err != nil {
		return err
	}
	l.unit = unit
	l.extras = slices.Delete(slices.Clone(outputs), deciding, deciding+1)

	split := len(features)
	l.tail = 0
	if split > 0 && features[split-1].Name == l.point.Default {
		split, l.tail = split-1, wordSize
	}
	columns := slices.Clone(features[:split])
	for _, extra := range l.extras {
		column := extra.LogSpec()
		column.Port = max(column.Port, 1) // no feature has a port, so training will not take it for one
		columns = append(columns, column)
	}
	columns = append(columns, features[split:]...)
	columns = append(columns, l.point.Decision)

	out, err := files.Create(l.path(len(l.pending), unit.Name), files.Log)
	if err != nil {
		return err
	}
	l.pending = append(l.pending, out)
	header := logger.Header{Features: columns}
	if l.hasRewards {
		header.Score = &rewardSpec
	}
	l.writer, err = logger.NewWriter(out, header)
	return err
}

// path names the log of the call's i-th compilation. The hash keeps apart sources of the
// same name, and lets the same command replace its own log.
func (l *logSet) path(i int, source string) string {
	const maxName = 56 // characters of up to 4 bytes, so that the whole name stays within 255 bytes
	const hashBytes = 5
	name := strings.TrimLeft(filepath.Base(source), ".-/") // such a start would hide the file, or read as a flag
	if name == "" {
		name = "stdin"
	}
	hash := sha256.Sum256(fmt.Appendf(nil, "%s %d", l.key, i))
	return filepath.Join(l.dir, fmt.Sprintf("%.*s-%x.%s.log", maxName, name, hash[:hashBytes], l.point.Name))
}

// context starts one of clang's contexts. The register allocator's are functions. The inliner's one has no name, and gets the source's path.
func (l *logSet) context(name string) (err error) {
	if l == nil {
		return nil
	}
	if name == "" {
		name, err = filepath.Abs(l.unit.Name)
		if err != nil {
			return err
		}
	}
	if l.hasRewards {
		if err := l.endFunction(); err != nil {
			return err
		}
		l.functions = append(l.functions, loggedFunction{name: name, log: l.pending[len(l.pending)-1]})
	}
	return l.writer.Context(name)
}

// observe logs a question and the model's decision, with its other outputs in between.
func (l *logSet) observe(features, decision []byte) error {
	if l == nil {
		return nil
	}
	split := len(features) - l.tail
	l.row = append(l.row[:0], features[:split]...)
	for _, extra := range l.extras {
		l.row = append(l.row, extra.Bytes()...)
	}
	l.row = append(l.row, features[split:]...)
	l.row = append(l.row, decision...)
	if err := l.writer.Observe(l.row); err != nil || !l.hasRewards {
		return err
	}
	l.hasNewOutcome = true
	return l.writer.Outcome(noReward)
}

// commit gives the logs their rewards and their names.
func (l *logSet) commit(allocations []remarks.Allocation) error {
	if l == nil || l.writer == nil {
		return nil
	}
	if err := l.endFunction(); err != nil {
		return err
	}
	if err := l.reward(allocations); err != nil {
		return err
	}
	// We match logs to sources by their order. If some source sent no log, that
	// may be wrong, so the logs get numbers instead of the sources' names.
	unsure := len(l.pending) < len(l.units.Sources)
	for i, out := range l.pending {
		if err := out.Commit(); err != nil {
			return err
		}
		if !unsure {
			continue
		}
		guessed := l.units.at(i).Name
		if err := os.Rename(l.path(i, guessed), l.path(i, fmt.Sprint("unit", i+1))); err != nil {
			return err
		}
	}
	return nil
}

// discard removes the logs that have not been committed.
func (l *logSet) discard() {
	if l == nil {
		return
	}
	for _, out := range l.pending {
		out.Discard()
	}
}
