// Package form holds what the compact forms of all architectures share: the terms in which
// they state their costs, and the edits that need no knowledge of an instruction set.
package form

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/policies/goshape"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Alignment has the number of bytes to which the start of a function is aligned, in each form.
type Alignment struct{ Fast, Compact int64 }

// Costs has an entry for each part of a function that has a compact form.
type Costs map[goshape.Part]Cost

// A Cost says what the compact form of one part saves, and how much time it adds.
type Cost struct {
	// Bytes is what it saves in any function, in instructions and in the runtime's tables.
	Bytes float64
	// These are the bytes that it also saves for each instruction, and for each that touches the frame.
	PerInstruction, PerStackAccess float64
	// These are the bytes that it also saves for each return and each word of arguments, after the first.
	PerExtraReturn, PerExtraArgWord float64

	// PerCall is the time that it adds to each call of the function, in instructions.
	PerCall float64
	// PerBody is the share that it adds to the time of the function's own code.
	PerBody float64
}

// Free reports whether the compact form is as fast as the other.
func (c Cost) Free() bool { return c.PerCall == 0 && c.PerBody == 0 }

// Saves returns the bytes that the form saves in a function, given a value for each of [goshape.Point]'s features.
func (c Cost) Saves(features []int64) float64 {
	count := func(name string) float64 {
		i := slices.IndexFunc(goshape.Point.Features, func(s spec.Spec) bool { return s.Name == name })
		return float64(features[i])
	}
	bytes := c.Bytes
	bytes += c.PerInstruction * count("func_instructions")
	bytes += c.PerStackAccess * count("func_stack_accesses")
	bytes += c.PerExtraReturn * max(0, count("func_returns")-1)
	bytes += c.PerExtraArgWord * max(0, count("func_arg_words")-1)
	return bytes
}
