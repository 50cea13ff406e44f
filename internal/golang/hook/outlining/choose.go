//go:build mlpolicy_hook

package outlining

// This file chooses what to outline. It searches twice: first all blocks, to learn which of them
// have anything to gain and how much, and then only those that the policy allows.

import (
	"slices"

	"cmd/internal/obj"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
)

// A text is the pieces of several functions, one after another.
type text struct {
	funcs  []*function
	firsts []int32 // the index of each function's first unit
	units  []form.Unit
}

func newText(funcs []*function) *text {
	t := &text{funcs: funcs}
	tokens := make(map[form.Instruction]int32)
	var repeated []form.Instruction
	var repeatedTokens, counts []int32
	for _, f := range funcs {
		t.firsts = append(t.firsts, int32(len(t.units)))
		for i := range f.pieces {
			piece := &f.pieces[i]
			token, seen := tokens[piece.Instruction]
			if !seen {
				token = int32(len(counts))
				tokens[piece.Instruction], counts = token, append(counts, 0)
			}
			if counts[token]++; counts[token] == 2 {
				repeated, repeatedTokens = append(repeated, piece.Instruction), append(repeatedTokens, token)
			}
			t.units = append(t.units, form.Unit{Token: token, Reach: piece.Reach, IsCall: piece.As == obj.ACALL})
		}
	}

	// An instruction that occurs once is in no repeat, so its size does not matter.
	bytes := make([]uint8, len(counts))
	for i, size := range form.Sizes(repeated) {
		bytes[repeatedTokens[i]] = size
	}
	for i := range t.units {
		t.units[i].Bytes = bytes[t.units[i].Token]
	}
	return t
}

// at returns the sequence of some length that starts at a unit, and its function.
func (t *text) at(start int32, length int) (*function, []form.Piece) {
	after, _ := slices.BinarySearch(t.firsts, start+1)
	f := t.funcs[after-1]
	return f, f.pieces[start-t.firsts[after-1]:][:length]
}

// outline asks the policy about some functions' blocks, and edits those that it allows.
func (p *point) outline(funcs []*function) {
	t, sizes := newText(funcs), p.arch.CallBytes()
	for _, repeat := range form.FindRepeats(t.units, sizes) {
		for i, start := range repeat.Starts {
			f, sequence := t.at(start, repeat.Length)
			b := &f.blocks[sequence[0].Block.Number]
			b.Sites++
			b.Saving += (repeat.Saving + i) / len(repeat.Starts) // the shares add up to the whole
		}
	}

	for i, f := range funcs {
		var last *callsite.Block
		allowed := false
		for j := range f.pieces {
			if b := &f.blocks[f.pieces[j].Block.Number]; b != last {
				last, allowed = b, b.Sites > 0 && p.policy.Decide(locate(b, f.pieces[j].Block))
			}
			if !allowed {
				t.units[int(t.firsts[i])+j].Reach = 0
			}
		}
	}

	for _, repeat := range form.FindRepeats(t.units, sizes) {
		_, example := t.at(repeat.Starts[0], repeat.Length)
		routine := form.Routine(p.arch, example)
		for _, start := range repeat.Starts {
			f, sequence := t.at(start, repeat.Length)
			f.absorb(sequence)
			form.CallRoutine(f.ir.LSym, sequence, routine)
		}
	}
}

// absorb notes what lies within a sequence, for the debug information.
func (f *function) absorb(sequence []form.Piece) {
	if f.absorbed == nil {
		f.absorbed = make(map[*obj.Prog]*obj.Prog)
	}
	call := sequence[len(sequence)-1].Prog
	for p := sequence[0].Prog; p != call; p = p.Link {
		f.absorbed[p.Link] = call
	}
}
