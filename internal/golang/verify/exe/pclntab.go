package exe

// This file reads the runtime's tables. Their layout is in runtime/symtab.go, runtime/symtabinl.go and
// internal/abi/symtab.go. Package debug/gosym reads only some of them, and neither frames nor inline trees.

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"regexp"
	"runtime"
)

// The header of the tables is a magic number, four single bytes, and then words.
const (
	tableMagic       = 0xfffffff1
	headerQuantumAt  = 6 // the size of the smallest instruction
	headerWordsAt    = 8
	headerFuncCount  = 0
	headerFuncNames  = 3
	headerUnits      = 4
	headerFileNames  = 5
	headerValues     = 6
	headerFuncs      = 7
	headerWordsCount = 8
)

// A moduleLayout has the places, in words, of the fields of runtime.moduledata that move between versions of Go.
type moduleLayout struct{ funcData, textSections int }

var moduleLayouts = map[string]moduleLayout{
	"go1.26": {funcData: 40, textSections: 42},
	"go1.27": {funcData: 43, textSections: 45},
}

// The places of the fields that do not.
const moduleHeader, moduleFuncNames, moduleText = 0, 1, 22

// The offsets of the fields of runtime._func. The offsets of its other tables, and then of its other data, follow it.
const (
	funcEntryAt      = 0
	funcNameAt       = 4
	funcStackAt      = 16
	funcFilesAt      = 20
	funcLinesAt      = 24
	funcTableCountAt = 28
	funcUnitAt       = 32
	funcIDAt         = 40
	funcFlagsAt      = 41
	funcDataCountAt  = 43
	funcBytes        = 44

	localMapsData  = 1
	inliningTable  = 2
	inlineTreeData = 3
	maxTables      = 16 // far more than Go has
	absentData     = math.MaxUint32
	assemblyFlag   = 1 << 2
	wrapperID      = 23
)

// The offsets of the fields of runtime.inlinedCall.
const inlinedNameAt, inlinedMarkAt, inlinedBytes = 4, 8, 16

// tables are the parts of the runtime's tables. Each runs to the end of its segment.
type tables struct {
	*image
	module                                     []byte
	layout                                     moduleLayout
	quantum                                    uint32
	funcNames, units, fileNames, values, funcs []byte
	funcData                                   []byte
	names                                      map[uint32]string // by offset in funcNames
}

var goRelease = regexp.MustCompile(`go1\.\d+`)

func readFuncs(m *image, goVersion string) (funcs []*Func, err error) {
	layout, ok := moduleLayouts[goRelease.FindString(goVersion)]
	if !ok {
		return nil, fmt.Errorf("it was built by %s, whose tables this version of mlpolicy cannot read", goVersion)
	}
	// The tables are made of offsets into each other. As in debug/gosym, the bounds checks of slices validate them.
	defer func() {
		if problem := recover(); problem != nil {
			funcs, err = nil, fmt.Errorf("its tables of functions are damaged: %w", problem.(runtime.Error))
		}
	}()
	module := m.findModule()
	if module == nil {
		return nil, errors.New("it lacks the Go runtime's tables of functions")
	}
	header := m.from(m.pointer(module, moduleHeader))
	field := func(index int) uint64 { return m.word(header[headerWordsAt:], index) }
	t := &tables{
		image: m, module: module, layout: layout,
		quantum:   uint32(header[headerQuantumAt]),
		funcNames: header[field(headerFuncNames):],
		units:     header[field(headerUnits):],
		fileNames: header[field(headerFileNames):],
		values:    header[field(headerValues):],
		funcs:     header[field(headerFuncs):],
		funcData:  m.from(m.pointer(module, layout.funcData)),
		names:     make(map[uint32]string),
	}
	// The functions start with an index: pairs of an entry and the offset of its record, and then the end of the last.
	const pairBytes, recordAt = 8, 4
	for i := range field(headerFuncCount) {
		pair := t.funcs[i*pairBytes:]
		room := t.order.Uint32(pair[pairBytes:]) - t.order.Uint32(pair)
		record := t.funcs[t.order.Uint32(pair[recordAt:]):]
		// A function of C, or a mark that the linker puts in the text, has no tables.
		if t.order.Uint32(record[funcStackAt:]) != 0 {
			funcs = append(funcs, t.readFunc(record, room))
		}
	}
	if m.wasm != nil {
		m.wasm.findCalls(funcs)
	}
	return funcs, nil
}

// findModule returns the runtime's module data, for which a stripped binary has no symbol.
// It starts with a pointer to the header of the tables, and a pointer to where that header says the names are.
func (m *image) findModule() []byte {
	for address, pointer := range m.DataPointers() {
		header := m.from(pointer)
		if len(header) < headerWordsAt+headerWordsCount*m.wordSize || m.order.Uint32(header) != tableMagic {
			continue
		}
		module := m.from(address)
		if m.pointer(module, moduleFuncNames) == pointer+m.word(header[headerWordsAt:], headerFuncNames) {
			return module
		}
	}
	return nil
}

// readFunc reads a runtime._func. The next function starts within room bytes.
func (t *tables) readFunc(record []byte, room uint32) *Func {
	field := func(at uint32) uint32 { return t.order.Uint32(record[at:]) }
	f := &Func{
		Name:      t.funcName(field(funcNameAt)),
		Entry:     t.textAddress(field(funcEntryAt)),
		Assembly:  record[funcFlagsAt]&assemblyFlag != 0,
		Wrapper:   record[funcIDAt] == wrapperID,
		Depths:    t.table(field(funcStackAt)),
		Lines:     t.table(field(funcLinesAt)),
		Files:     t.table(field(funcFilesAt)),
		fileNames: fileNames{t, field(funcUnitAt)},
	}
	var size uint32
	for _, run := range f.Depths {
		f.Frame = max(f.Frame, int(run.Value))
		size = min(run.End, room)
	}
	if t.wasm == nil {
		f.Code = t.from(f.Entry)[:size]
	}

	tableCount := field(funcTableCountAt)
	f.Lookups = make([]Table, min(tableCount, maxTables))
	for i := range uint32(len(f.Lookups)) {
		if i != inliningTable {
			f.Lookups[i] = t.tableUpTo(field(funcBytes+4*i), uint32(len(f.Code)))
		}
	}
	if record[funcDataCountAt] > localMapsData {
		if at := field(funcBytes + 4*(tableCount+localMapsData)); at != absentData {
			f.StackMaps = int32(t.order.Uint32(t.funcData[at:]))
		}
	}
	if tableCount <= inliningTable || record[funcDataCountAt] <= inlineTreeData {
		return f
	}
	// Nothing stores the length of a tree. Like a scanner, read up to the last node that an instruction is in.
	f.Inlining = t.table(field(funcBytes + 4*inliningTable))
	treeAt := field(funcBytes + 4*(tableCount+inlineTreeData))
	for _, run := range f.Inlining {
		for int(run.Value) >= len(f.Inlined) {
			node := t.funcData[treeAt:][len(f.Inlined)*inlinedBytes:]
			f.Inlined = append(f.Inlined, InlinedCall{t.funcName(t.order.Uint32(node[inlinedNameAt:])), t.order.Uint32(node[inlinedMarkAt:])})
		}
	}
	return f
}

// textAddress returns the address of an offset in the text, which a large program has in several sections.
func (t *tables) textAddress(offset uint32) uint64 {
	if t.wasm != nil { // where the offset is a function's index
		return t.pointer(t.module, moduleText) + uint64(offset)<<placeBits
	}
	const start, end, address, words = 0, 1, 2, 3 // of a runtime.textsect
	sections := t.from(t.pointer(t.module, t.layout.textSections))
	count := int(t.word(t.module, t.layout.textSections+1))
	for i := 1; i < count; i++ {
		section := sections[i*words*t.wordSize:]
		if uint64(offset) >= t.word(section, start) && uint64(offset) < t.word(section, end) {
			return t.pointer(section, address) + uint64(offset) - t.word(section, start)
		}
	}
	return t.pointer(t.module, moduleText) + uint64(offset)
}

// table decodes pairs of varints, a change of value and a length. After the first pair, no change means the end.
func (t *tables) table(offset uint32) Table { return t.tableUpTo(offset, math.MaxUint32) }

// tableUpTo stops at the run that reaches an end. The patched linker gives no other to a table that is only looked up.
func (t *tables) tableUpTo(offset, end uint32) (table Table) {
	if offset == 0 {
		return nil
	}
	run := Run{Value: -1}
	for data := t.values[offset:]; run.End < end && (data[0] != 0 || table == nil); {
		change, n := binary.Varint(data)
		length, m := binary.Uvarint(data[n:])
		data = data[n:][max(m, 1):]
		run.Value += int32(change)
		run.End += uint32(length) * t.quantum
		table = append(table, run)
	}
	return table
}

func (t *tables) funcName(offset uint32) string {
	name, ok := t.names[offset]
	if !ok {
		name = cString(t.funcNames[offset:])
		t.names[offset] = name
	}
	return name
}

func cString(data []byte) string {
	text, _, _ := bytes.Cut(data, []byte{0})
	return string(text)
}

// fileNames are those of one compilation unit.
type fileNames struct {
	*tables
	first uint32 // in units
}

// FileName returns the name that goes with a number in f.Files, or "?".
func (f *Func) FileName(number int32) string {
	t := f.fileNames
	entry, err := part(t.units, 4*(uint64(t.first)+uint64(number)), 4)
	if number < 0 || err != nil || uint64(t.order.Uint32(entry)) >= uint64(len(t.tables.fileNames)) {
		return "?"
	}
	return cString(t.tables.fileNames[t.order.Uint32(entry):])
}
