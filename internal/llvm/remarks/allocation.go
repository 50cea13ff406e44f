package remarks

// This file scores a function's register allocation as MLGO does. LLVM reports the loads, stores and copies that
// the allocator has left in it, each weighted by how often its block runs for one call of the function.

import "io"

// Allocator is the name of the pass whose remarks [Allocations] reads.
const Allocator = "regalloc"

// These are MLGO's weights.
const (
	loadWeight  = 4
	storeWeight = 1
	copyWeight  = 0.2
)

// An Allocation is what the register allocator made of one function.
type Allocation struct {
	Function string
	Score    float64 // lower is better
	Spills   bool    // whether any value goes through the stack
	Calls    float64 // how often the build's profile saw the function entered, or 0 without one
}

// Allocations returns those in a record, in the order of compiling. LLVM leaves out a function whose score is 0.
func Allocations(record io.Reader) (allocations []Allocation, err error) {
	err = Read(record, func(r Remark) {
		if r["Name"] != "SpillReloadCopies" { // Each loop has a remark of its own, which this one includes.
			return
		}
		loads := r.Number("TotalReloadsCost") + r.Number("TotalFoldedReloadsCost")
		stores := r.Number("TotalSpillsCost") + r.Number("TotalFoldedSpillsCost")
		allocations = append(allocations, Allocation{
			Function: r["Function"],
			Score:    loadWeight*loads + storeWeight*stores + copyWeight*r.Number("TotalCopiesCost"),
			Spills:   loads+stores > 0,
			Calls:    r.Number("Hotness"),
		})
	})
	return allocations, err
}
