package rollout

// This file is what one build shows: each function with its size and its decisions, and each program
// with the functions that it kept. Functions refer to one another by name, since each build numbers them anew.

import (
	"errors"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
	"github.com/mlpolicy/mlpolicy/policies/gooutline"
)

// A Result is what a build made.
type Result struct {
	GOARCH   string
	Funcs    []Func
	Programs []Program
}

// A Func is a compiled function, together with its function literals.
type Func struct {
	Name         string
	Bytes, Slack int // as in a [wire.Size]
	Sites        []Site
	// Shapes has, for the function and for each literal, the decisions on the parts of its code.
	Shapes [][]wire.Decision
	// Blocks has the decisions of outlining in the function and its literals.
	Blocks []wire.Decision
}

// A Site is one decision.
type Site struct {
	Name         string // in a plan; a rollout leaves it out, to save room
	Callee       string
	File         string
	Line, Column int
	Parent       int     // the index of the earlier site that inlined this one, or -1
	Features     []int64 // those of [goinline.Point]
	Default      bool    // the stock compiler would inline it
	Inlined      bool
	Rule         string // empty if the model decided
}

// A Program is a linked command.
type Program struct {
	Name  string
	Bytes int
	Kept  []int // the indices of the Funcs that the linker kept
}

// write makes r the result of the rollout in dir.
func (r *Result) write(dir string) error {
	// Only a plan needs the names of the calls, and they would be most of the file.
	for _, f := range r.Funcs {
		for i := range f.Sites {
			f.Sites[i].Name = ""
		}
	}
	var sizes []train.Cost
	for _, p := range r.Programs {
		sizes = append(sizes, train.Cost{Program: p.Name, Value: float64(p.Bytes)})
	}
	return train.WriteResult(dir, sizes, *r)
}

// Check returns an error unless every index in r is in range, as it may not be in a file. Its readers then need not look.
func (r *Result) Check() error {
	damaged := errors.New("a rollout's result is damaged, or comes from another version of mlpolicy")
	for _, f := range r.Funcs {
		for i, s := range f.Sites {
			if s.Parent < -1 || s.Parent >= i || len(s.Features) != len(goinline.Point.Features) {
				return damaged
			}
		}
		if slices.ContainsFunc(f.Blocks, func(d wire.Decision) bool { return len(d.Features) != len(gooutline.Features) }) {
			return damaged
		}
	}
	for _, p := range r.Programs {
		isOutside := func(i int) bool { return i < 0 || i >= len(r.Funcs) }
		if p.Bytes <= 0 && len(p.Kept) > 0 || slices.ContainsFunc(p.Kept, isOutside) {
			return damaged
		}
	}
	return nil
}
