package episode

// This file says which column of a log is the decision, which ones a new model may read, and which rows
// are worth learning from. The log's decision point knows most of that, and the user may say the rest.

import (
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/known"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// Columns is what a user has said of a log's columns. All of it is optional.
type Columns struct {
	Label   string   // the column that holds the decision
	Choices []int64  // the values that the decision may take
	Ignore  []string // columns that a new model must not read
}

// A Schema says what the columns of a log mean for training.
type Schema struct {
	Header logger.Header
	Point  *policies.Point
	// Label holds the decision to learn from.
	Label policies.Column
	// Inputs are what a new model may read. They include Mask, which is found only for a choice among candidates.
	Inputs []policies.Column
	Mask   policies.Column

	columns *policies.Columns
	usable  func(row []byte) bool
}

// NewSchema asks a log's decision point what its columns mean.
func NewSchema(header logger.Header, user Columns) (*Schema, error) {
	point, err := known.ForLog(header, user.Label, user.Choices)
	if err != nil {
		return nil, err
	}
	s := &Schema{Header: header, Point: point, columns: point.Columns(header)}
	s.Label, s.usable, err = s.columns.Label(user.Label)
	if err != nil {
		return nil, err
	}
	if s.Label.Len() != 1 {
		return nil, fmt.Errorf("a decision is one number, but %v has %d: name the decision with --label", s.Label.Spec, s.Label.Len())
	}

	for _, name := range user.Ignore {
		if header.Index(name) < 0 {
			return nil, fmt.Errorf("the log has no column %q to ignore", name)
		}
	}
	hidden := slices.Concat(user.Ignore, []string{s.Label.Name, "reward"})
	if point.DecidedBy == "" {
		hidden = append(hidden, llvm.InliningDefault) // clang sends it only on request, and clang 19 at a price
	}
	for _, input := range s.columns.Inputs {
		if input.Len() == 0 || slices.Contains(hidden, input.Name) {
			continue
		}
		s.Inputs = append(s.Inputs, input)
		if input.Name == point.Mask {
			s.Mask = input
		}
	}
	return s, nil
}

// Read calls visit for each observation in some logs, which must all have the schema's header.
func (s *Schema) Read(paths []string, visit func(*logfile.Row) error) error {
	for log, err := range logfile.Each(paths) {
		if err != nil {
			return err
		}
		if err := s.Header.Compare(log.Header()); err != nil {
			return log.Blame(fmt.Errorf("its header is not the one that training began with: %w", err))
		}
		if err := log.Rows(logfile.Filter{}, visit); err != nil {
			return err
		}
	}
	return nil
}

// Usable reports whether a row holds a decision to learn from, as opposed to one that no model could have changed.
func (s *Schema) Usable(row []byte) bool { return s.usable(row) && learn.IsFinite(s.Label.Value(row)) }

// UseEveryRow makes rows usable whatever decided them, and reports whether it could.
// It cannot if the label is the model's own answer, which means nothing where the model was not asked.
func (s *Schema) UseEveryRow() bool {
	if s.Label.Index == s.columns.Answer.Index {
		return false
	}
	s.usable = func([]byte) bool { return true }
	return true
}

// Reward returns the reward in an observation's score, which is 0 if it has none.
func (s *Schema) Reward(score []byte) float64 {
	if len(score) == 0 {
		return 0
	}
	return s.Header.Score.Type.Float(score, 0)
}
