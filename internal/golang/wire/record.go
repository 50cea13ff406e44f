package wire

// This file holds the record of what one decision point decided in one package. The hook attaches it
// to the package's archive, where logs, explanations, tuning and training read it afterwards.
// A large package has a hundred thousand decisions, so each is encoded as soon as it is made.

import (
	"bytes"
	"encoding/gob"
	"errors"
	"io"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/policies"
)

// A Decision is the answer to one yes-or-no question about a function.
type Decision struct {
	// Func is the function being compiled. Subject is what the question is about there: a callee, or a part of the code.
	Func, Subject string
	// File, Line and Column locate the subject. EndLine is set if that is a whole function.
	File                  string
	Line, Column, EndLine int
	// Parent is the index of the decision that raised this question, as inlining does for the calls in a callee, or -1.
	Parent int
	// Step is the last part of the question's name. See [Record.Name].
	Step string

	// Features has one value for each of the point's features.
	Features []int64
	// Answer is what the model said, and Outputs the bytes of its other outputs. Both are zero if it was not asked.
	Answer  bool
	Outputs []byte

	// Default is what the stock compiler would do, and Outcome what the compiler did.
	Default, Outcome bool
	By               policies.Decider
	// Rule names the rule that decided, unless the model did.
	Rule string
	// Failure is the error that the model gave, if any.
	Failure string
}

// Settle lets a rule decide, in place of any answer from the model.
func (d *Decision) Settle(rule string, by policies.Decider, outcome bool) {
	d.Rule, d.By, d.Outcome = rule, by, outcome
	d.Answer, d.Outputs = false, nil
}

// A SharedBody is one package's view of a function that other packages may compile too. Tests check that the views agree.
type SharedBody struct {
	Name string
	Cost int
	// Escapes is the result of escape analysis for its parameters.
	Escapes string
}

// A Call says that one function calls another, or takes it as a value.
type Call struct{ Caller, Callee string }

// A Record is what one point decided in one package.
type Record struct {
	Package   string // the import path, which the driver fills in
	Decisions []Decision
	Shared    []SharedBody
	// Recursive has the calls among the functions that are in a cycle.
	Recursive []Call
}

// Name returns the name by which a plan knows r.Decisions[i]. It is the path of steps that leads there from the function.
func (r *Record) Name(i int) string {
	d := &r.Decisions[i]
	if d.Parent < 0 {
		return symbol.PlainName(d.Func) + symbol.StepSeparator + d.Step
	}
	return r.Name(d.Parent) + symbol.StepSeparator + d.Step
}

// An encoded record is a gob stream of items. Each has a decision, some shared bodies or some calls.
type item struct {
	Decision *Decision
	// SamePlace saves room. It means that Func and File are left out, being those of the decision before.
	SamePlace bool
	Shared    []SharedBody
	Recursive []Call
}

// A Recorder encodes a record. Its zero value is ready to use.
type Recorder struct {
	data    bytes.Buffer
	encoder *gob.Encoder
	count   int
	last    Decision
}

// Add appends a decision and returns its index. The caller may reuse the decision's slices.
func (r *Recorder) Add(d Decision) int {
	samePlace := d.Func == r.last.Func && d.File == r.last.File
	r.last = d
	if samePlace {
		d.Func, d.File = "", ""
	}
	r.encode(item{Decision: &d, SamePlace: samePlace})
	r.count++
	return r.count - 1
}

// AddShared appends the package's views of shared functions.
func (r *Recorder) AddShared(bodies []SharedBody) { r.encode(item{Shared: bodies}) }

// AddRecursive appends calls among recursive functions.
func (r *Recorder) AddRecursive(calls []Call) { r.encode(item{Recursive: calls}) }

func (r *Recorder) encode(it item) {
	if r.encoder == nil {
		r.encoder = gob.NewEncoder(&r.data)
	}
	r.encoder.Encode(it) // plain data and a buffer cannot fail
}

// Bytes returns the record so far, for [DecodeRecord].
func (r *Recorder) Bytes() []byte { return r.data.Bytes() }

// DecodeRecord reads what a [Recorder] wrote.
func DecodeRecord(data []byte) (*Record, error) {
	record, last := new(Record), new(Decision)
	for decoder := gob.NewDecoder(bytes.NewReader(data)); ; {
		var it item
		err := decoder.Decode(&it)
		if err == io.EOF {
			return record, nil
		}
		if err != nil {
			return nil, err
		}
		record.Shared = append(record.Shared, it.Shared...)
		record.Recursive = append(record.Recursive, it.Recursive...)
		d := it.Decision
		if d == nil {
			continue
		}
		if d.Parent >= len(record.Decisions) || d.By < policies.ByModel || d.By > policies.ByPlan {
			return nil, errors.New("the record of decisions is damaged")
		}
		if it.SamePlace {
			d.Func, d.File = last.Func, last.File
		}
		record.Decisions, last = append(record.Decisions, *d), d
	}
}
