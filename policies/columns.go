package policies

// This file finds a point's columns in a training log. A log's header lists only names and types, so which column
// is the decision, and which are a model's outputs, follows from the point and from the names that compilers use.

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Decider says what settled a decision. A log holds it in the point's DecidedBy column.
type Decider int

const (
	ByModel   Decider = iota // only then was the model asked
	ByRule                   // a safety rule, which no policy can override
	ByProfile                // a CPU profile
	ByPlan                   // an entry of the user's plan
)

func (d Decider) String() string { return [...]string{"model", "rule", "profile", "plan"}[d] }

// A Column is one of the tensors in a log's rows. The zero Column stands for one that the log lacks.
type Column struct {
	spec.Spec
	Index  int // among the header's features
	Offset int // in a row, in bytes
	end    int
}

// ColumnsOf returns the columns of rows that hold the given features.
func ColumnsOf(features []spec.Spec) []Column {
	columns := make([]Column, len(features))
	offset := 0
	for i, feature := range features {
		columns[i] = Column{feature, i, offset, offset + feature.Size()}
		offset = columns[i].end
	}
	return columns
}

// findColumn returns the last column with the given name,
// because a replay appends its outputs to those that the log had.
func findColumn(features []spec.Spec, name string) Column {
	if name == "" {
		return Column{}
	}
	for _, column := range slices.Backward(ColumnsOf(features)) {
		if column.Name == name {
			return column
		}
	}
	return Column{}
}

// Found reports whether the log has the column.
func (c *Column) Found() bool { return c.Type != 0 }

// Bytes returns the column's part of a row.
func (c *Column) Bytes(row []byte) []byte { return row[c.Offset:c.end] }

// Value returns the column's first element in a row.
func (c *Column) Value(row []byte) float64 { return c.Type.Float(row[c.Offset:], 0) }

// Columns says where one log keeps what belongs to its point.
type Columns struct {
	Point *Point
	// Inputs are the columns that the compiler knew before it decided.
	Inputs []Column
	// Outputs are those that a model wrote: the Answer, and any others such as its logits.
	Outputs []Column
	// Answer is what the model said, on the rows where it was [Columns.Asked].
	// What a compiler sends over a pipe has none.
	Answer Column
	// Outcome is what the compiler did. It is the Answer where the log has no column of its own for that.
	Outcome Column

	all       []Column
	decidedBy Column
	replayed  bool // a later model's Answer follows the one that the compiler got
}

// Columns finds p's columns in a log.
func (p *Point) Columns(header logger.Header) *Columns {
	c := &Columns{
		Point:   p,
		Answer:  findColumn(header.Features, p.Decision.Name),
		Outcome: findColumn(header.Features, p.Outcome),
		all:     ColumnsOf(header.Features),
	}
	decidedBy := findColumn(header.Features, p.DecidedBy)
	if decidedBy.Len() == 1 {
		c.decidedBy = decidedBy
	}
	if !c.Outcome.Found() || c.Outcome.Type != c.Answer.Type || c.Outcome.Len() != c.Answer.Len() {
		c.Outcome = c.Answer
	}
	c.replayed = c.Answer.Found() && c.Answer.Index > header.Index(p.Decision.Name)

	// A log does not mark a model's outputs. But a compiler that writes DecidedBy logs only the point's
	// own features, so in its log every column that the point does not list is an output.
	listsAll := c.decidedBy.Found() && len(p.Features) > 0 && 2*p.Shared(header) >= len(p.Features)
	listed := names(p.Features)
	seen := make(map[string]bool)
	for _, column := range c.all {
		name := column.Name
		switch {
		case name != "" && (name == p.DecidedBy || name == p.Outcome):
			// The compiler wrote it after it decided.
		case name == p.Decision.Name, seen[name], looksLikeOutput(column.Spec), listsAll && !listed[name]:
			c.Outputs = append(c.Outputs, column)
		default:
			c.Inputs = append(c.Inputs, column)
			seen[name] = true
		}
	}
	return c
}

// looksLikeOutput knows the extra outputs of TensorFlow's policies and of classifiers.
func looksLikeOutput(s spec.Spec) bool {
	return s.Port != 0 || strings.HasSuffix(s.Name, "logits") || s.Name == "probabilities" || s.Name == "output_probability"
}

// Shared counts the columns of a log that are features of p.
func (p *Point) Shared(header logger.Header) int {
	listed := names(p.Features)
	shared := 0
	for _, column := range header.Features {
		// LLVM's training builds log a feature under the name of the model's input.
		if listed[strings.TrimPrefix(column.Name, "action_")] {
			shared++
		}
	}
	return shared
}

// names returns the set of the features' names.
func names(features []spec.Spec) map[string]bool {
	set := make(map[string]bool, len(features))
	for _, feature := range features {
		set[feature.Name] = true
	}
	return set
}

// Decider returns what settled a row. A value that is no Decider counts as a rule.
func (c *Columns) Decider(row []byte) Decider {
	if !c.decidedBy.Found() {
		return ByModel
	}
	value := c.decidedBy.Value(row)
	for d := ByModel; d <= ByPlan; d++ {
		if value == float64(d) {
			return d
		}
	}
	return ByRule
}

// Asked reports whether the model was asked. If not, its outputs in that row mean nothing.
func (c *Columns) Asked(row []byte) bool { return c.Decider(row) == ByModel }

// Decided returns the decision that stands in a row: what the compiler did,
// or in a replay, what it would have done with the replayed model.
func (c *Columns) Decided(row []byte) []byte {
	if c.replayed && c.Asked(row) {
		return c.Answer.Bytes(row)
	}
	return c.Outcome.Bytes(row)
}

// Label returns the column that a new model should imitate, which is the Outcome if name is empty.
// Usable reports whether a row has anything to teach. A row that a rule settled teaches nothing,
// and the Answer means something only where the model was asked.
func (c *Columns) Label(name string) (label Column, usable func(row []byte) bool, err error) {
	i := slices.IndexFunc(c.all, func(column Column) bool { return column.Name == name })
	switch {
	case name == "" && !c.Outcome.Found():
		return Column{}, nil, fmt.Errorf("the log holds the compiler's questions but not the answers, %q: record it with `mlpolicy cc --log`, or name another column with --label", c.Point.Decision.Name)
	case name == "":
		label = c.Outcome
	case i < 0:
		return Column{}, nil, fmt.Errorf("the log has no column %q", name)
	case name == c.Answer.Name:
		label = c.Answer
	default:
		label = c.all[i]
	}
	if label.Name == c.Answer.Name {
		return label, c.Asked, nil
	}
	return label, func(row []byte) bool { return c.Decider(row) != ByRule }, nil
}

// A user's pass gives a column its meaning by using the name that clang or the Go compiler does.
const (
	maskName      = "mask"
	decidedByName = "decided_by"
)

// FromHeader derives the point of a user's own pass from its log.
//
// The decision is the column named label. Without one it is the advice that the header asks for,
// or else the last column. It is a [Choice] if there are choices, a [Candidate] if it is an integer
// and a feature named "mask" has several elements, a Choice of any value if it is another integer,
// and otherwise an [Amount]. A column named "decided_by" holds a [Decider].
func FromHeader(header logger.Header, label string, choices []int64) (*Point, error) {
	p := &Point{Choices: choices}
	columns := header.Features
	i := header.Index(decidedByName)
	if i >= 0 && label != decidedByName {
		p.DecidedBy = decidedByName
		columns = slices.Delete(slices.Clone(columns), i, i+1)
	}
	labelled := findColumn(columns, label)
	switch {
	case labelled.Found():
		p.Decision = labelled.Spec
	case label != "":
		return nil, fmt.Errorf("the log has no column %q", label)
	case header.Advice != nil:
		p.Decision = *header.Advice
	case len(columns) > 0:
		p.Decision = columns[len(columns)-1]
	default:
		return nil, errors.New("the log has no columns")
	}
	p.Name, p.Title = p.Decision.Name, p.Decision.Name
	for _, input := range p.Columns(header).Inputs {
		p.Features = append(p.Features, input.Spec)
	}

	mask := findColumn(p.Features, maskName)
	switch {
	case len(choices) > 0 && p.Decision.Len() != 1:
		return nil, fmt.Errorf("a choice is one number, but %v has %d", p.Decision, p.Decision.Len())
	case len(choices) > 0:
		p.Kind = Choice
	case p.Decision.Type.IsFloat() || p.Decision.Len() != 1:
		p.Kind = Amount
	case mask.Found() && mask.Len() > 1:
		p.Kind, p.Mask = Candidate, maskName
	default:
		p.Kind = Choice
	}
	return p, nil
}
