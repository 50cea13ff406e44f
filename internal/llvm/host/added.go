package host

// This file rewrites each of the inliner's questions, so that it starts with the features that LLVM does not send:
// the callee's (callees.go), the language, and the sum of the costs. The columns that LLVM sent follow them.

import (
	"slices"
	"sync/atomic"

	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
	"github.com/mlpolicy/mlpolicy/spec"
)

// addedVersion goes into clang's command line. Raise it with any change to what cc adds,
// so that a compiler cache drops the objects that were built before.
const addedVersion = 3

// costTerms are the features that LLVM's cost analysis adds up.
// The sum lacks its bonus for a static function's last call, which says nothing of the callee's size.
var costTerms = []string{
	"sroa_losses", "call_penalty", "call_argument_setup", "load_relative_intrinsic", "lowered_call_arg_setup",
	"indirect_call_penalty", "jump_table_penalty", "case_cluster_penalty", "switch_default_dest_penalty",
	"switch_penalty", "unsimplified_common_instructions", "num_loops", "callsite_cost",
}

// addedFeatures puts [llvm.Added] in front of what clang's inliner sends, and [llvm.Callee] if a model reads that.
type addedFeatures struct {
	withCallee bool
	// next holds the callees of a module that has been tagged, until its compilation begins to ask.
	next atomic.Pointer[calleeTable]

	// Of the current compilation:
	callees  *calleeTable // nil if it was not tagged
	isCxx    bool
	features []spec.Spec
	terms    []policies.Column // those named in costTerms
	kept     []policies.Column // those that the model gets
	tagged   policies.Column   // cost_estimate, which holds the callee's tag

	// Of the current question:
	tag     int64
	callee  *callee
	unknown callee // stands for any callee without a tag
	buf     []byte
}

// begin starts a compilation, and returns the features of its rows.
func (f *addedFeatures) begin(sent []spec.Spec, unit Unit) []spec.Spec {
	f.callees, f.isCxx = f.next.Swap(nil), unit.IsCxx
	f.terms, f.kept = nil, nil

	f.features = slices.Clone(llvm.Added)
	if f.withCallee {
		f.features = slices.Concat(llvm.Callee, llvm.Added)
	}
	for _, column := range policies.ColumnsOf(sent) {
		if slices.Contains(costTerms, column.Name) {
			f.terms = append(f.terms, column)
		}
		if column.Name == llvm.CostEstimate {
			f.tagged = column
		}
		if !f.withCallee || !llvm.Displaced(column.Spec) {
			f.kept = append(f.kept, column)
			f.features = append(f.features, column.Spec)
		}
	}
	return f.features
}

// row returns a question with the added features. It is valid until the next call.
func (f *addedFeatures) row(sent []byte) []byte {
	f.callee = &f.unknown
	if f.callees != nil && f.tagged.Found() {
		f.tag = int64(f.tagged.Value(sent))
		found := f.callees.find(f.tag)
		if found != nil {
			f.callee = found
		}
	}
	var cost int64
	for i := range f.terms {
		cost += int64(f.terms[i].Value(sent))
	}

	f.buf = f.buf[:0]
	if f.withCallee {
		f.buf = f.callee.appendFeatures(f.buf)
	}
	f.buf = spec.AppendInt64s(f.buf, spec.Bit(f.isCxx))
	f.buf = spec.AppendInt64s(f.buf, cost)
	for i := range f.kept {
		f.buf = append(f.buf, f.kept[i].Bytes(sent)...)
	}
	return f.buf
}

// wordSize is the size of each of the inliner's features.
const wordSize = 8

// word returns the int64 feature that starts at an offset in a row.
func word(row []byte, offset int) uint64 { return spec.Int64.Bits(row[offset:], 0) }
