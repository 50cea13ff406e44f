package rollout

// This file is what one build shows: each function with its size and its decisions, and each program
// with the functions that it kept. Functions refer to one another by name, since each build numbers them anew.

import (
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/point/shape"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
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
	Shapes       []Shape // of the function and each literal
}

// A Shape is what was decided for the parts of one function's code.
type Shape struct {
	File          string
	Line, EndLine int
	Features      []int64 // of the question about its first part
	Forms         []Form
}

// A Form is what was decided for one part.
type Form struct {
	Part goshape.Part
	Rule string // empty if the model decided
}

func newShape(parts []wire.Decision) Shape {
	s := Shape{File: parts[0].File, Line: parts[0].Line, EndLine: parts[0].EndLine, Features: parts[0].Features}
	for _, d := range parts {
		s.Forms = append(s.Forms, Form{shape.PartOf(&d), d.Rule})
	}
	return s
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
	var sizes []train.Size
	for _, p := range r.Programs {
		sizes = append(sizes, train.Size{Program: p.Name, Bytes: p.Bytes})
	}
	return train.WriteResult(dir, sizes, r)
}

// Read returns the result of the rollout in dir.
func Read(dir string) (*Result, error) {
	r := new(Result)
	if _, err := train.ReadResult(dir, r); err != nil {
		return nil, err
	}
	if !r.isSound() {
		return nil, fmt.Errorf("the result in %s is damaged, or comes from another version of mlpolicy; remove it to run that rollout again", dir)
	}
	return r, nil
}

// isSound reports whether every index in r is in range, so that its readers need not check.
func (r *Result) isSound() bool {
	for _, f := range r.Funcs {
		for i, s := range f.Sites {
			if s.Parent < -1 || s.Parent >= i || len(s.Features) != len(goinline.Point.Features) {
				return false
			}
		}
	}
	for _, p := range r.Programs {
		isOutside := func(i int) bool { return i < 0 || i >= len(r.Funcs) }
		if p.Bytes <= 0 && len(p.Kept) > 0 || slices.ContainsFunc(p.Kept, isOutside) {
			return false
		}
	}
	return true
}
