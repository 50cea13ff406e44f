//go:build mlpolicy_hook

package wasm

import (
	"io"

	"cmd/link/internal/ld"
)

// A Segment is data that the host copies into memory.
type Segment = struct {
	Address int
	Data    []byte
}

// PackMemory, if it is set, is given all of memory up to the end of the initialized data. It returns segments in the order
// of their addresses, and the body of a function that the host runs after it has copied them. Together they must give that memory.
var PackMemory func(ctxt *ld.Link, memory []byte) (segments []Segment, start []byte)

var packed []Segment

func addStartFunc(ctxt *ld.Link, fns []*wasmFunc, types *[]*wasmFuncType) []*wasmFunc {
	if PackMemory == nil {
		return fns
	}
	memory := make([]byte, ld.Segdata.Vaddr+ld.Segdata.Filelen)
	for _, section := range dataSects {
		copy(memory[section.sect.Vaddr:], section.data)
	}
	start := &wasmFunc{Name: "wasm_unpack_memory", Type: lookupType(&wasmFuncType{}, types)}
	packed, start.Code = PackMemory(ctxt, memory)
	return append(fns, start)
}

func writeStartSec(ctxt *ld.Link, funcIndex int) {
	if PackMemory == nil {
		return
	}
	sizeOffset := writeSecHeader(ctxt, sectionStart)
	writeUleb128(ctxt.Out, uint64(funcIndex))
	writeSecSize(ctxt, sizeOffset)
}

// packedEnd returns the end of the last page that a segment is in.
func packedEnd(pageSize int64) uint64 {
	if len(packed) == 0 {
		return 0
	}
	last := packed[len(packed)-1]
	return uint64(ld.Rnd(int64(last.Address+len(last.Data)), pageSize))
}

func writePackedDataSec(ctxt *ld.Link) {
	if PackMemory == nil {
		writeDataSec(ctxt)
		return
	}
	const firstMemory, end = 0, 0x0b
	sizeOffset := writeSecHeader(ctxt, sectionData)
	writeUleb128(ctxt.Out, uint64(len(packed)))
	for _, segment := range packed {
		writeUleb128(ctxt.Out, firstMemory)
		writeI32Const(ctxt.Out, int32(segment.Address))
		ctxt.Out.WriteByte(end)
		writeUleb128(ctxt.Out, uint64(len(segment.Data)))
		ctxt.Out.Write(segment.Data)
	}
	writeSecSize(ctxt, sizeOffset)
}

// writeFuncIndex writes the operand of a call. The stock linker leaves room for a sign, which an index does not have.
func writeFuncIndex(w io.ByteWriter, index int64) { writeUleb128(w, uint64(index)) }
