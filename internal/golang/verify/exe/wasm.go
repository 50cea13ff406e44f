package exe

// This file reads a module of WebAssembly. Its data segments make the memory that holds the runtime's tables.
// Its code is not in that memory, and a PC is no offset in it: it is a function's index above a number for a place.
// A call pushes its return address as a constant, though, so the code does say which place each call is at.

import (
	"bytes"
	"debug/buildinfo"
	"encoding/binary"
	"errors"
	"math"
	"runtime/debug"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/linker/sparse"
)

const wasmMagic = "\x00asm\x01\x00\x00\x00"

const (
	customSection, importSection, startSection, codeSection, dataSection = 0, 2, 8, 10, 11

	placeBits = 16
	// firstFuncAddress is that of the first function that is not imported.
	firstFuncAddress = 0x1000 << placeBits
)

// A wasmModule has what a module keeps outside its memory.
type wasmModule struct {
	goVersion string
	imports   uint64
	bodies    [][]byte
}

// A Call is one that a function of WebAssembly makes by Go's convention.
type Call struct {
	// Offset is its place, which is one before that of its return address.
	Offset uint32
	// Target is the address of the callee, or 0 if the call is indirect.
	Target uint64
}

// A cursor reads the binary format. Past the end it gives zeros and sets short.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) take(n uint64) []byte {
	taken, err := part(c.rest, 0, n)
	if err != nil {
		c.rest, c.short = nil, true
	}
	c.rest = c.rest[len(taken):]
	return taken
}

func (c *cursor) byte() byte {
	if b := c.take(1); b != nil {
		return b[0]
	}
	return 0
}

// number reads one in LEB128. A negative one comes out wrong, but none matters here.
func (c *cursor) number() (n uint64) {
	for shift := 0; ; shift += 7 {
		b := c.byte()
		n |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return n
		}
	}
}

// sized reads a length, and then as many bytes.
func (c *cursor) sized() []byte { return c.take(c.number()) }

// each reads a count, and calls read that often.
func (c *cursor) each(read func()) {
	for n := c.number(); n > 0 && !c.short; n-- {
		read()
	}
}

func loadWasm(data []byte) (*image, error) {
	m := &image{order: binary.LittleEndian, wordSize: 8, wasm: new(wasmModule)}
	file := &cursor{rest: data[len(wasmMagic):]}
	isSparse := false // only the patched linker writes a start function
	for len(file.rest) > 0 {
		id, section := file.byte(), &cursor{rest: file.sized()}
		switch id {
		case customSection:
			if string(section.sized()) == "producers" {
				m.wasm.goVersion = producedBy(section, "Go")
			}
		case importSection:
			m.wasm.imports = section.number() // Go imports only functions
		case startSection:
			isSparse = true
		case codeSection:
			section.each(func() { m.wasm.bodies = append(m.wasm.bodies, section.sized()) })
		case dataSection:
			memory, err := readMemory(section, isSparse)
			if err != nil {
				return nil, err
			}
			m.segments = []segment{{data: memory}}
		}
		if file.short || section.short {
			return nil, errTruncated
		}
	}
	return m, nil
}

// producedBy returns the version of a language or a tool in the section "producers".
func producedBy(section *cursor, name string) (version string) {
	section.each(func() {
		section.sized() // the kind of producer
		section.each(func() {
			if producer, its := section.sized(), section.sized(); string(producer) == name {
				version = string(its)
			}
		})
	})
	return version
}

// readMemory joins the segments, between which the linker leaves out runs of zeros. In a sparse module the last is a stream.
func readMemory(section *cursor, isSparse bool) ([]byte, error) {
	var segments []segment
	var end uint64
	section.each(func() {
		section.take(2) // the memory's index, and i32.const
		address := uint64(uint32(section.number()))
		section.take(1) // end
		s := segment{address: address, data: section.sized()}
		segments, end = append(segments, s), max(end, address+uint64(len(s.data)))
	})
	const lastZeros = 4096
	if end+lastZeros > math.MaxInt32 {
		return nil, errors.New("its data is beyond 2 GB")
	}
	memory := make([]byte, end+lastZeros)
	for i, s := range segments {
		if isSparse && i == len(segments)-1 {
			return memory, sparse.Unpack(memory[:s.address], s.data)
		}
		copy(memory[s.address:], s.data)
	}
	return memory, nil
}

// The go command puts its account of a build between these marks, in a string of the runtime's.
const (
	buildInfoStart = "\x30\x77\xaf\x0c\x92\x74\x08\x02\x41\xe1\xc1\x07\xe6\xd6\x18\xe6"
	buildInfoEnd   = "\xf9\x32\x43\x31\x86\x18\x20\x72\x00\x82\x42\x10\x41\x16\xd8\xf2"
)

// wasmBuildInfo does what package debug/buildinfo does for the other formats.
func (m *image) wasmBuildInfo() (*buildinfo.BuildInfo, error) {
	for after := range bytes.SplitSeq(m.from(0), []byte(buildInfoStart)) {
		text, _, found := bytes.Cut(after, []byte(buildInfoEnd))
		// A program may hold the marks themselves, or another target's binary.
		if found && bytes.HasPrefix(text, []byte("path\t")) && bytes.Contains(text, []byte("\tGOARCH=wasm\n")) {
			info, err := debug.ParseBuildInfo(string(text))
			if err == nil {
				info.GoVersion = m.wasm.goVersion
			}
			return info, err
		}
	}
	return nil, errors.New("it has no account of its build")
}

// The opcodes that tell a call's place, and the routines of compact code that push one.
const (
	opCall, opCallIndirect   = 0x10, 0x11
	opI64Store, opI32Store16 = 0x37, 0x3b
	opI32Const, opI64Const   = 0x41, 0x42

	pushRoutine, restampRoutine = "go:push", "go:restamp"
)

// findCalls fills in the calls of each function. The nil checks are left out, because compact code has one call for all of them.
func (w *wasmModule) findCalls(funcs []*Func) {
	names := make(map[uint64]string)
	for _, f := range funcs {
		names[f.Entry] = f.Name
	}
	for _, f := range funcs {
		f.Calls = w.calls(f.Entry, names)
	}
}

// calls returns those of the function at an address, in the order of its code, or nil if that has an unknown instruction.
func (w *wasmModule) calls(entry uint64, names map[uint64]string) (calls []Call) {
	code := &cursor{rest: w.bodies[(entry-firstFuncAddress)>>placeBits]}
	code.each(func() { code.number(); code.byte() }) // the locals
	var last byte
	var constant, pushed uint64 // the operand of the last instruction, and the place of the return address
	for len(code.rest) > 0 {
		op, operand, ok := code.instruction()
		if !ok {
			return nil
		}
		var target uint64
		if op == opCall {
			target = firstFuncAddress + (operand-w.imports)<<placeBits
		}
		switch callee := names[target]; {
		case last == opI64Const && (op == opI64Store || strings.HasPrefix(callee, pushRoutine)) && constant>>placeBits == entry>>placeBits:
			pushed = constant - entry
		case last == opI32Const && (op == opI32Store16 || strings.HasPrefix(callee, restampRoutine)):
			pushed = constant
		case op == opCallIndirect, op == opCall && !isRoutine(callee):
			if pushed > 0 && callee != "runtime.sigpanic" {
				calls = append(calls, Call{uint32(pushed - 1), target})
			}
			pushed = 0
		}
		last, constant = op, operand
	}
	return calls
}

// isRoutine tells those of compact code from the wrappers that the compiler also names with "go:".
func isRoutine(name string) bool {
	return strings.HasPrefix(name, "go:") && !strings.Contains(name, ".")
}

// instruction reads one, and returns its opcode and its first number. It knows all but those for vectors.
func (c *cursor) instruction() (op byte, operand uint64, ok bool) {
	const (
		block, ifOp, br, brIf, brTable = 0x02, 0x04, 0x0c, 0x0d, 0x0e
		localGet, globalSet            = 0x20, 0x24
		firstLoad, lastStore           = 0x28, 0x3e
		f32Const, f64Const, lastPlain  = 0x43, 0x44, 0xc4
		prefix, memoryCopy, memoryFill = 0xfc, 10, 11
	)
	switch op = c.byte(); {
	case op == brTable:
		c.each(func() { c.number() })
		c.number()
	case op == opCallIndirect, firstLoad <= op && op <= lastStore:
		c.number()
		c.number()
	case block <= op && op <= ifOp, op == br, op == brIf, op == opCall, localGet <= op && op <= globalSet, lastStore < op && op <= opI64Const:
		operand = c.number()
	case op == f32Const:
		c.take(4)
	case op == f64Const:
		c.take(8)
	case op == prefix:
		c.take(map[uint64]uint64{memoryCopy: 2, memoryFill: 1}[c.number()])
	case op > lastPlain:
		return op, 0, false
	}
	return op, operand, !c.short
}
