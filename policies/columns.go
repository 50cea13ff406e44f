package policies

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
}

// ColumnsOf returns the columns of rows that hold the given features.
func ColumnsOf(features []spec.Spec) []Column {
	columns := make([]Column, len(features))
	offset := 0
	for i, feature := range features {
		columns[i] = Column{feature, i, offset}
		offset += feature.Size()
	}
	return columns
}

// findColumn returns the last column with the given name,
// because a replay appends its outputs to those that the log had.
func findColumn(features []spec.Spec, name string) Column {
	for _, column := range slices.Backward(ColumnsOf(features)) {
		if name != "" && column.Name == name {
			return column
		}
	}
	return Column{}
}

// Found reports whether the log has the column.
func (c *Column) Found() bool { return c.Type != 0 }

// Bytes returns the column's part of a row.
func (c *Column) Bytes(row []byte) []byte { return row[c.Offset:][:c.Size()] }

// Value returns the column's first element in a row.
func (c *Column) Value(row []byte) float64 { return c.Type.Float(row[c.Offset:], 0) }

// Columns says where one log keeps what belongs to its point.
type Columns struct {
	Point *Point
	// Inputs are the columns that the compiler knew before it decided.
	Inputs []Column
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
	if by := findColumn(header.Features, p.DecidedBy); by.Found() && by.Len() == 1 {
		c.decidedBy = by
	}
	if !c.Outcome.Found() || c.Outcome.Type != c.Answer.Type || c.Outcome.Len() != c.Answer.Len() {
		c.Outcome = c.Answer
	}
	c.replayed = c.Answer.Index > header.Index(p.Decision.Name)

	taken := map[string]bool{p.Decision.Name: true, p.Outcome: true, p.DecidedBy: true}
	for _, column := range c.all {
		// A log also holds the other outputs of the model that wrote it.
		isOutput := column.Port != 0 || strings.HasSuffix(column.Name, "logits")
		if !isOutput && !taken[column.Name] {
			c.Inputs = append(c.Inputs, column)
			taken[column.Name] = true
		}
	}
	return c
}

// Decider returns what settled a row.
func (c *Columns) Decider(row []byte) Decider {
	if !c.decidedBy.Found() {
		return ByModel
	}
	return Decider(c.decidedBy.Value(row))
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
// Usable reports whether a row has anything to teach. One that a rule settled has not,
// and the Answer is of use only where the model was asked.
func (c *Columns) Label(name string) (label Column, usable func(row []byte) bool, err error) {
	switch i := slices.IndexFunc(c.all, func(column Column) bool { return column.Name == name }); {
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

// maskName is what LLVM calls the mask of its candidates. A user's pass says the same by using that name.
const maskName = "mask"

// FromHeader derives the point of a user's own pass from its log.
//
// The decision is the column named label. Without one it is the advice that the header asks for,
// or else the last column. It is a [Choice] if there are choices, a [Candidate] if it is an integer
// and a feature named "mask" has several elements, a Choice of any value if it is another integer,
// and otherwise an [Amount].
func FromHeader(header logger.Header, label string, choices []int64) (*Point, error) {
	p := &Point{Choices: choices}
	switch labelled := findColumn(header.Features, label); {
	case labelled.Found():
		p.Decision = labelled.Spec
	case label != "":
		return nil, fmt.Errorf("the log has no column %q", label)
	case header.Advice != nil:
		p.Decision = *header.Advice
	case len(header.Features) > 0:
		p.Decision = header.Features[len(header.Features)-1]
	default:
		return nil, errors.New("the log has no columns")
	}
	p.Name, p.Title = p.Decision.Name, p.Decision.Name
	for _, input := range p.Columns(header).Inputs {
		p.Features = append(p.Features, input.Spec)
	}

	switch mask := findColumn(p.Features, maskName); {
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
