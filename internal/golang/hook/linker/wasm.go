//go:build mlpolicy_hook

package linker

// This file has the savings that apply only to WebAssembly.

import (
	"cmp"
	"encoding/binary"
	"internal/abi"
	"slices"

	"cmd/internal/objabi"
	"cmd/link/internal/ld"
	"cmd/link/internal/loader"
	"cmd/link/internal/wasm"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/linker/sparse"
)

// installCallOrder numbers the functions from the most called to the least, since a smaller number takes fewer bytes in a call.
// Their order means nothing else: they have no addresses, and the host compiles each on its own.
func installCallOrder() {
	ld.BeforeText.Add(func(ctxt *ld.Link) {
		if !ctxt.IsWasm() {
			return
		}
		calls := make(map[loader.Sym]int)
		for _, fn := range ctxt.Textp {
			for _, r := range relocations(ctxt.Symbols(), fn) {
				if r.Type() == objabi.R_CALL {
					calls[r.Sym()]++
				}
			}
		}
		// The first stays, because the runtime cannot name it. The rest keep their order within each length of number,
		// since neighbours resemble each other, and so compress well.
		const oneByte, twoBytes = 1 << 7, 1 << 14
		const imports = 32 // about as many as come before the first function
		movable := ctxt.Textp[1:]
		ranked := slices.Clone(movable)
		slices.SortStableFunc(ranked, func(a, b loader.Sym) int { return cmp.Compare(calls[b], calls[a]) })
		class := make(map[loader.Sym]int)
		for rank, fn := range ranked {
			class[fn] = min(rank, oneByte)
			if rank >= twoBytes-imports {
				class[fn] = twoBytes
			}
		}
		slices.SortStableFunc(movable, func(a, b loader.Sym) int { return cmp.Compare(class[a], class[b]) })
	})
}

// installSparseMemory leaves the zeros in memory out of the file, and has the module work out runtime.findfunctab.
func installSparseMemory() {
	wasm.PackMemory = func(ctxt *ld.Link, memory []byte) ([]wasm.Segment, []byte) {
		return sparse.Pack(memory, takeFindFuncTable(ctxt, memory))
	}
}

// takeFindFuncTable clears runtime.findfunctab, and returns what the runtime reads of it.
//
// The table has a bucket for every 4 KB of text, and each function pretends to take 64 KB. But findfunc drops the offset
// within the function, so it reads only the first of its 16 buckets, and that holds just the function's number.
func takeFindFuncTable(ctxt *ld.Link, memory []byte) sparse.Counter {
	const funcBytes, bucketBytes = 1 << 16, 20
	ldr := ctxt.Symbols()
	s := ldr.Lookup("runtime.findfunctab", 0)
	counter := sparse.Counter{Address: int(ldr.SymValue(s)), Stride: funcBytes / abi.FuncTabBucketSize * bucketBytes, Count: len(ctxt.Textp)}
	table := memory[counter.Address:][:ldr.SymSize(s)]
	for i := range counter.Count {
		bucket := table[i*counter.Stride:]
		if int(binary.LittleEndian.Uint32(bucket)) != i || bucket[4] != 0 { // the first of its finer parts
			return sparse.Counter{}
		}
	}
	clear(table)
	return counter
}
