//go:build mlpolicy_hook

package linker

// This file writes two of the runtime's tables in fewer bytes: the record of each function, and its tables of
// values by instruction. Their format, which is in runtime/symtab.go, stays as it is.
//
// Profilers, scanners and debug/gosym read the tables of stack depths, files, lines and inlined calls, and some read them
// to the end. So those keep their ends. Only the runtime reads the others, and only to look up one instruction.

import (
	"encoding/binary"
	"internal/abi"

	"cmd/link/internal/ld"
	"cmd/link/internal/loader"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/linker/pack"
)

// A record is what goes into one runtime._func.
type record struct {
	fn   loader.Sym
	info loader.FuncInfo
	// The tables of values, by their numbers in a pack.Tables.
	depths, files, lines int
	pcdata               []int
	funcdata             []loader.Sym
}

// The sizes of the fixed part of a record, and of each offset after it. An index of two offsets for each function, and one more, comes first.
const recordBytes, offsetBytes = 44, 4

func installTables() {
	ld.WriteTables = func(t *ld.Tables) {
		shareInlineTrees(t)
		var values pack.Tables
		records, starts := make([]record, len(t.Funcs)), make([]uint32, len(t.Funcs))
		size := (2*len(t.Funcs) + 1) * offsetBytes
		for i, fn := range t.Funcs {
			r := newRecord(t, fn, &values)
			alignFuncdata(t.Link, r.funcdata)
			records[i], starts[i] = r, uint32(size)
			size += recordBytes + (len(r.pcdata)+len(r.funcdata))*offsetBytes
		}
		data, offsets := values.Layout()
		t.SetValues(data)
		t.SetRecords(int64(size), starts, func(i int) []byte { return records[i].encode(t, offsets) })
	}
}

// shareInlineTrees gives one tree to all the functions whose trees are equal, as those of generic instances often are.
func shareInlineTrees(t *ld.Tables) {
	first := make(map[string]loader.Sym)
	for _, fn := range t.Funcs {
		tree, ok := t.InlineTrees[fn]
		if !ok {
			continue
		}
		nodes := t.Link.Symbols().Data(tree)
		if equal, ok := first[string(nodes)]; ok {
			t.InlineTrees[fn] = equal
		} else {
			first[string(nodes)] = tree
		}
	}
}

// alignFuncdata drops the padding between maps of the stack, on the architectures that load a word from any address.
func alignFuncdata(ctxt *ld.Link, funcdata []loader.Sym) {
	ldr := ctxt.Symbols()
	for kind, s := range funcdata {
		switch {
		case s == 0:
		case kind == abi.FUNCDATA_StackObjects:
			ldr.SetSymAlign(s, int32(ctxt.Arch.PtrSize))
		case kind <= abi.FUNCDATA_LocalsPointerMaps && (ctxt.IsAMD64() || ctxt.IsARM64() || ctxt.IsWasm()):
			ldr.SetSymAlign(s, 1)
		}
	}
}

// newRecord describes a function, and adds its tables to values.
func newRecord(t *ld.Tables, fn loader.Sym, values *pack.Tables) record {
	ldr := t.Link.Symbols()
	r := record{fn: fn, info: ldr.FuncInfo(fn)}
	if !r.info.Valid() { // it is in C, or only a mark in the text
		return r
	}
	r.info.Preload()
	add := func(table loader.Sym, use pack.Use) int {
		if table == 0 {
			return pack.NoTable
		}
		return values.Add(ldr.Data(table), use, int(ldr.SymSize(fn))/t.Link.Arch.MinLC)
	}
	depths, files, lines, inlining, pcdata := ldr.PcdataAuxs(fn, nil)
	r.depths, r.files, r.lines = add(depths, pack.Exact), add(files, pack.Walked), add(lines, pack.Exact)
	if r.info.NumInlTree() > 0 {
		pcdata = append(pcdata, make([]loader.Sym, max(0, abi.PCDATA_InlTreeIndex+1-len(pcdata)))...)
		pcdata[abi.PCDATA_InlTreeIndex] = inlining
	}
	for kind, table := range pcdata {
		r.pcdata = append(r.pcdata, add(table, useOf(kind)))
	}
	r.pcdata, r.funcdata = trimZeros(r.pcdata), trimZeros(t.Funcdata(fn, r.info))
	return r
}

// useOf tells how a kind of PCDATA is read.
func useOf(kind int) pack.Use {
	switch kind {
	case abi.PCDATA_InlTreeIndex:
		return pack.Walked
	case abi.PCDATA_StackMapIndex:
		return pack.LookedUpFromZero
	case abi.PCDATA_UnsafePoint, abi.PCDATA_ArgLiveIndex, abi.PCDATA_PanicBounds:
		return pack.LookedUp
	}
	return pack.Exact
}

// trimZeros drops the absent entries at the end of a list, which readers take to be absent anyway.
func trimZeros[T ~int | ~uint32](list []T) []T {
	for len(list) > 0 && list[len(list)-1] == 0 {
		list = list[:len(list)-1]
	}
	return list
}

// encode returns a runtime._func and the offsets that follow it. Offsets has those of the tables of values.
func (r *record) encode(t *ld.Tables, offsets []uint32) []byte {
	const absent = ^uint32(0)
	ldr, order := t.Link.Symbols(), t.Link.Arch.ByteOrder.(binary.AppendByteOrder)
	var arguments, startLine uint32
	var id, flags byte
	if r.info.Valid() {
		arguments, startLine = uint32(r.info.Args()), uint32(r.info.StartLine())
		id, flags = byte(r.info.FuncID()), byte(r.info.FuncFlag())
	}
	unitOffset := absent
	if unit := ldr.SymUnit(r.fn); unit != nil {
		unitOffset = t.UnitOffsets[unit.PclnIndex]
	}

	data := make([]byte, 0, recordBytes+(len(r.pcdata)+len(r.funcdata))*offsetBytes)
	put := func(words ...uint32) {
		for _, word := range words {
			data = order.AppendUint32(data, word)
		}
	}
	put(t.EntryOffset(r.fn), t.NameOffsets[r.fn], arguments, t.DeferReturn(r.fn))
	put(offsets[r.depths], offsets[r.files], offsets[r.lines], uint32(len(r.pcdata)), unitOffset, startLine)
	data = append(data, id, flags, 0, byte(len(r.funcdata)))
	for _, table := range r.pcdata {
		put(offsets[table])
	}
	for _, s := range r.funcdata {
		if s == 0 {
			put(absent)
		} else {
			put(uint32(ldr.SymValue(s)))
		}
	}
	return data
}
