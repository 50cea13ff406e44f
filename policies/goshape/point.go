// Package goshape is a decision point in the Go compiler's back end: the shape of each function's code.
//
// Several parts of a function have a fast form, which the stock compiler always uses, and a compact one.
// Nearly all functions are cold, so the model is asked, for each function and each [Part], whether to
// make it compact. Either form is right in any function. The package is linked into cmd/compile.
package goshape

import (
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Part is something in a function's code that has two forms.
type Part int

const (
	// Alignment pads the function's start to 32 bytes on amd64, or 16 on arm64. Compact, it does not.
	Alignment Part = iota
	// JumpPadding keeps jumps off 32-byte boundaries, for an erratum of Intel's Skylake CPUs. Compact, it does not.
	JumpPadding
	// Epilogue is repeated at each return. Compact, the returns jump to one copy.
	Epilogue
	// StackLayout reaches every slot from the stack pointer. Compact, the slots that are used most come
	// nearest to the two ends of the frame, and each is reached from the end that gives the shorter instruction.
	StackLayout
	// StackCheck jumps to the function's end if the stack must grow. Compact, it has that code at the start, and jumps over it.
	StackCheck
	// LineTable is the runtime's tables of files and of stack maps, which end with the function. Compact, they run on past
	// its end, so that the linker can merge those that differ only in length. An instruction that no stack trace shows may then have a neighbour's line.
	LineTable
	// ArgumentSaves is the code that saves and reloads the arguments while the stack grows. Compact, it is in shared routines.
	ArgumentSaves
	// Prologue checks the stack and sets up the frame in each function. Compact, it calls a routine that does so.
	Prologue
	// Encoding has the stock compiler's instructions. Compact, it has shorter ones that do the same in no more time.
	Encoding
	// Moves are the loads and stores of the frame and of fields, and those that set up a call. Compact, shared routines make them.
	Moves
	// BlockOrder has the likely path run straight on. Compact, a short detour comes next to its branch.
	BlockOrder

	// Parts is their number.
	Parts = iota
)

func (p Part) String() string {
	return [Parts]string{"alignment", "jump-padding", "epilogue", "stack-layout", "stack-check", "line-table", "argument-saves", "prologue", "encoding", "moves", "block-order"}[p]
}

// A Feature is one input that a model may ask for: an int64 tensor of shape [1].
type Feature = policies.Feature

// PartFeature is the index of the feature that says which part a question is about.
const PartFeature = 0

// PartBytes names the feature that has what a compact form saves. Only a model that reads it is asked about [Prologue] and the parts after that.
const PartBytes = "part_bytes"

// The columns that follow the features in a log.
const (
	CompactName   = "compact"        // 1 if the part was made compact
	DecidedByName = "decided_by"     // the model, a rule, a profile or a plan
	DecisionName  = "shape_decision" // the model's answer, or 0 if it was not asked
)

// Point is the back end's question: whether to make one part of one function compact.
var Point = &policies.Point{
	Name:      "shape",
	Title:     "Go code shape",
	Use:       "mlpolicy go --policy, from the subfolder shape",
	Features:  policies.Specs(Features),
	Kind:      policies.YesNo,
	Decision:  spec.Of[int64](DecisionName, 1),
	DecidedBy: DecidedByName,
	Outcome:   CompactName,
}
