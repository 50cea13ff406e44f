package wire

import (
	"encoding/binary"
	"errors"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/policies"
)

// The members that the hook adds to a package's archive.
// The linker skips a member whose name is short and has no extension.
const (
	RecordMember = "mlpolicy_record"
	// MatchedMember is a JSON list of the IDs in the plan and the profile that name something in the package.
	MatchedMember = "mlpolicy_match"
)

// A Decision is what happened at one call.
type Decision struct {
	Caller, Callee string
	// File, Line and Column locate the call, which lies in the caller or in a function inlined there.
	File         string
	Line, Column int
	// Parent is the index of the decision that inlined that function, or -1.
	Parent int
	// Step is the last part of the call's name.
	Step string

	// Features has one value for each of the inliner's features.
	Features []int64
	// Answer is the model's, and Outputs the bytes of its other outputs.
	Answer  bool
	Outputs []byte

	// Default is the stock compiler's decision.
	Default, Inlined bool
	By               policies.Decider
	// Rule names the rule that settled the call, unless the model did.
	Rule string
}

// A SharedBody is one package's view of a function that others may compile too.
type SharedBody struct {
	Name string
	Cost int
	// Escapes is the result of escape analysis for its parameters.
	Escapes string
}

// A Record is what a policy did to one package. Its encoding lives only in Go's
// build cache, under a key that covers this code, and so has no version.
type Record struct {
	Decisions []Decision
	Shared    []SharedBody
	// Failure is the first error that a model gave, if any. The compiler made the stock decision there.
	Failure string
}

// The kinds of item in an encoded record.
const (
	decisionItem = iota
	sharedItem
	failureItem
)

// A Recorder encodes a record as varints. A string is spelled out once, and then goes by its number.
type Recorder struct {
	data      []byte
	strings   map[string]int
	decisions int
	failed    bool
}

func (w *Recorder) int(values ...int) {
	for _, v := range values {
		w.data = binary.AppendVarint(w.data, int64(v))
	}
}

func (w *Recorder) bytes(b []byte) {
	w.int(len(b))
	w.data = append(w.data, b...)
}

func (w *Recorder) string(values ...string) {
	if w.strings == nil {
		w.strings = make(map[string]int)
	}
	for _, s := range values {
		if n, ok := w.strings[s]; ok {
			w.int(n)
			continue
		}
		w.int(len(w.strings))
		w.strings[s] = len(w.strings)
		w.bytes([]byte(s))
	}
}

// Add appends a decision and returns its index.
func (w *Recorder) Add(d *Decision) int {
	w.int(decisionItem)
	w.string(d.Caller, d.Callee, d.File, d.Rule, d.Step)
	w.int(d.Line, d.Column, d.Parent, bit(d.Answer), bit(d.Default), bit(d.Inlined), int(d.By), len(d.Features))
	for _, v := range d.Features {
		w.data = binary.AppendVarint(w.data, v)
	}
	w.bytes(d.Outputs)
	w.decisions++
	return w.decisions - 1
}

// Fail notes an error of the model, unless it has failed before.
func (w *Recorder) Fail(err error) {
	if !w.failed {
		w.failed = true
		w.int(failureItem)
		w.string(err.Error())
	}
}

// Finish returns the encoded record of the package.
func (w *Recorder) Finish(shared []SharedBody) []byte {
	for _, body := range shared {
		w.int(sharedItem, body.Cost)
		w.string(body.Name, body.Escapes)
	}
	return w.data
}

// DecodeRecord reads what [Recorder.Finish] returned. The record shares data's memory.
func DecodeRecord(data []byte) (*Record, error) {
	r := recordReader{data: data}
	record := new(Record)
	for len(r.data) > 0 {
		switch r.int() {
		case decisionItem:
			d := Decision{
				Caller: r.string(), Callee: r.string(), File: r.string(), Rule: r.string(), Step: r.string(),
				Line: r.int(), Column: r.int(), Parent: r.int(),
				Answer: r.int() != 0, Default: r.int() != 0, Inlined: r.int() != 0, By: policies.Decider(r.int()),
				Features: make([]int64, max(0, min(r.int(), len(r.data)))),
			}
			for i := range d.Features {
				d.Features[i] = int64(r.int())
			}
			d.Outputs = r.bytes()
			if d.Parent >= len(record.Decisions) || d.By < policies.ByModel || d.By > policies.ByPlan {
				r.fail()
			}
			record.Decisions = append(record.Decisions, d)
		case sharedItem:
			record.Shared = append(record.Shared, SharedBody{Cost: r.int(), Name: r.string(), Escapes: r.string()})
		case failureItem:
			record.Failure = r.string()
		default:
			r.fail()
		}
	}
	return record, r.err
}

// A recordReader returns zeros after the first error.
type recordReader struct {
	data    []byte
	strings []string
	err     error
}

func (r *recordReader) fail() {
	r.data, r.err = nil, errors.New("corrupt record of inlining decisions")
}

func (r *recordReader) int() int {
	v, n := binary.Varint(r.data)
	if n <= 0 {
		r.fail()
		return 0
	}
	r.data = r.data[n:]
	return int(v)
}

func (r *recordReader) bytes() (b []byte) {
	switch n := r.int(); {
	case n < 0 || n > len(r.data):
		r.fail()
	case n > 0:
		b, r.data = r.data[:n:n], r.data[n:]
	}
	return b
}

func (r *recordReader) string() string {
	n := r.int()
	if n == len(r.strings) {
		r.strings = append(r.strings, string(r.bytes()))
	} else if n < 0 || n > len(r.strings) {
		r.fail()
		return ""
	}
	return r.strings[n]
}

// CallName returns the name of the call that r.Decisions[i] decided.
func (r *Record) CallName(i int) string {
	d := &r.Decisions[i]
	if d.Parent < 0 {
		return symbol.PlainName(d.Caller) + symbol.StepSeparator + d.Step
	}
	return r.CallName(d.Parent) + symbol.StepSeparator + d.Step
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
