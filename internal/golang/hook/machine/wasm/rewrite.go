package wasm

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

// Rewrite returns the body of the function self with some parts in their compact forms.
// It reports false if the function must stay as it is.
func Rewrite(self *Symbol, stock Body, compact [goshape.Parts]bool) (_ Body, ok bool) {
	if !compact[goshape.Encoding] { // the other forms are made from this one
		return Body{}, false
	}
	f, ok := lift(self, stock)
	if !ok {
		return Body{}, false
	}
	f.tidy()
	for _, b := range f.blocks {
		b.simplify()
	}
	f.bypassLocals()
	f.tidy()
	f.shareEpilogue()
	f.unrotateLoops()
	f.lower(compact)
	if !compact[goshape.Moves] {
		f.cacheSP()
	}
	loopEnds := f.findLoops()
	if slices.ContainsFunc(f.entries, func(e entry) bool { return e.pc == noPC }) {
		return Body{}, false
	}
	return f.structure(loopEnds), true
}
