package reward

// This file reads the coverage profiles of `go test -covermode=count`, and looks up in them
// how often a call or a function ran. A profile counts blocks of source, so both go by position.

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"golang.org/x/tools/cover"

	"github.com/mlpolicy/mlpolicy/internal/files"
)

// A Workload says how often each block of source ran during some CPU-bound work.
type Workload struct {
	blocks     map[string][]cover.ProfileBlock // by import path and file name, in order
	Statements float64                         // how many ran in all
}

// ReadWorkload reads a coverage profile of the mode count or atomic.
func ReadWorkload(path string) (*Workload, error) {
	text, err := files.ReadText(path)
	if err != nil {
		return nil, err
	}
	w, err := parseWorkload(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not a coverage profile with counts: %w", path, err)
	}
	return w, nil
}

// Package cover refuses blank lines, which an editor or a merge of profiles may leave.
var blankLines = regexp.MustCompile(`(?m)^\s*\n`)

func parseWorkload(text []byte) (*Workload, error) {
	profiles, err := cover.ParseProfilesFromReader(bytes.NewReader(blankLines.ReplaceAll(text, nil)))
	if err != nil {
		return nil, fmt.Errorf("%.200s", err) // it quotes the line, which in a binary file has no end
	}
	w := &Workload{blocks: make(map[string][]cover.ProfileBlock)}
	for _, p := range profiles {
		if p.Mode == "set" {
			return nil, errors.New("record it with -covermode=count")
		}
		w.blocks[p.FileName] = p.Blocks
		for _, b := range p.Blocks {
			w.Statements += float64(b.Count) * float64(b.NumStmt)
		}
	}
	if w.Statements == 0 {
		return nil, errors.New("nothing ran")
	}
	return w, nil
}

// count returns how often the code at a place ran.
func (w *Workload) count(p place) float64 {
	count := 0
	for _, b := range w.blocks[p.file] {
		if b.StartLine > p.line {
			break
		}
		// The header of a loop or a case is in no block of its own. It runs at least as often as the body after it.
		endsBefore := b.EndLine < p.line || b.EndLine == p.line && b.EndCol < p.column
		if !endsBefore {
			count = max(count, b.Count)
		}
	}
	return float64(count)
}

// function returns how often the function between two lines was entered, and how many of its statements ran.
func (w *Workload) function(file string, first, last int) (entered, statements float64) {
	for _, b := range w.blocks[file] {
		if b.StartLine < first || b.EndLine > last {
			continue
		}
		if statements == 0 {
			entered = float64(b.Count)
		}
		statements += float64(b.Count) * float64(b.NumStmt)
	}
	return entered, statements
}
