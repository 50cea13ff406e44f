package exe

// This file reads the debugger's account of each function: the line of every instruction, and its inlined calls.

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sort"

	"golang.org/x/sync/errgroup"
)

// Debug is what the DWARF says of one function.
type Debug struct {
	// Rows are in order. Each holds up to the next.
	Rows []Row
	// Inlined has each call after the one that it is in.
	Inlined []DebugCall
}

// A Row is a position in the source, and the offset of the first instruction that has it.
type Row struct {
	Offset uint32
	Line   int32
	File   string
}

// A DebugCall is an inlined call.
type DebugCall struct {
	Name string
	// Parent is the index of the call that it is in, or -1. Line is where that one calls it.
	Parent int
	Line   int32
	// Ranges are the start and end offsets of its instructions.
	Ranges [][2]uint32

	origin dwarf.Offset // of the entry that has the name
}

// ReadDebug returns the DWARF of each of f.Funcs, or nil if the file has none.
func (f *File) ReadDebug() ([]Debug, error) {
	if f.dwarf == nil {
		return nil, nil
	}
	debug, err := f.readDebug()
	if err != nil {
		return nil, fmt.Errorf("%s: its DWARF is damaged: %w", f.Path, err)
	}
	return debug, nil
}

// A unitReader reads one compilation unit. No two units describe the same function, so all can run at once.
type unitReader struct {
	*File
	data  *dwarf.Data
	unit  *dwarf.Entry
	debug []Debug
	names map[dwarf.Offset]string // of the functions that it declares for inlined calls to refer to
}

func (f *File) readDebug() ([]Debug, error) {
	data, err := f.dwarf()
	if err != nil {
		return nil, err
	}
	units, err := goUnits(data)
	if err != nil {
		return nil, err
	}
	debug := make([]Debug, len(f.Funcs))
	var readers []*unitReader
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, unit := range units {
		r := &unitReader{f, data, unit, debug, make(map[dwarf.Offset]string)}
		readers = append(readers, r)
		group.Go(func() error { return cmp.Or(r.readRows(), r.readCalls()) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, d := range debug {
		for i, call := range d.Inlined {
			after := sort.Search(len(units), func(i int) bool { return units[i].Offset > call.origin })
			if after > 0 {
				d.Inlined[i].Name = readers[after-1].names[call.origin]
			}
		}
	}
	return debug, nil
}

// goUnits returns the compilation units that are not those of C.
func goUnits(data *dwarf.Data) (units []*dwarf.Entry, err error) {
	const languageGo = 0x16
	for entries := data.Reader(); ; entries.SkipChildren() {
		unit, err := entries.Next()
		if unit == nil || err != nil {
			return units, err
		}
		if unit.Val(dwarf.AttrLanguage) == int64(languageGo) {
			units = append(units, unit)
		}
	}
}

// FuncAt returns the index of the function that holds an address, or -1.
func (f *File) FuncAt(address uint64) int {
	i := sort.Search(len(f.Funcs), func(i int) bool { return f.Funcs[i].Entry > address }) - 1
	if i < 0 || !f.Funcs[i].Holds(address) {
		return -1
	}
	return i
}

// Holds reports whether an address is in the function's code, or is the entry of one that has none in memory.
func (f *Func) Holds(address uint64) bool { return address-f.Entry < uint64(max(len(f.Code), 1)) }

func (r *unitReader) readRows() error {
	lines, err := r.data.LineReader(r.unit)
	if lines == nil || err != nil {
		return err
	}
	var row dwarf.LineEntry
	for at := -1; ; {
		err := lines.Next(&row)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if at < 0 || !r.Funcs[at].Holds(row.Address) {
			at = r.FuncAt(row.Address)
		}
		if at < 0 || row.EndSequence || row.File == nil {
			continue
		}
		d := &r.debug[at]
		d.Rows = append(d.Rows, Row{uint32(row.Address - r.Funcs[at].Entry), int32(row.Line), row.File.Name})
	}
}

func (r *unitReader) readCalls() error {
	entries := r.data.Reader()
	entries.Seek(r.unit.Offset)
	// For each entry that is still open, the index of the innermost inlined call, or -1.
	var open []int
	for {
		entry, err := entries.Next()
		if entry == nil || err != nil {
			return err
		}
		call := -1
		if len(open) > 0 {
			call = open[len(open)-1]
		}
		switch entry.Tag {
		case 0: // the end of a list of children
			open = slices.Delete(open, max(len(open)-1, 0), len(open))
		case dwarf.TagSubprogram:
			if entry.Val(dwarf.AttrInline) != nil {
				r.names[entry.Offset], _ = entry.Val(dwarf.AttrName).(string)
			}
		case dwarf.TagInlinedSubroutine:
			call, err = r.addCall(entry, call)
			if err != nil {
				return err
			}
		}
		if entry.Children {
			open = append(open, call)
		}
		if len(open) == 0 {
			return nil
		}
	}
}

// addCall returns the index of a new inlined call in its function, or parent if it has no instructions.
func (r *unitReader) addCall(entry *dwarf.Entry, parent int) (int, error) {
	ranges, err := r.data.Ranges(entry)
	if len(ranges) == 0 || err != nil {
		return parent, err
	}
	at := r.FuncAt(ranges[0][0])
	if at < 0 || parent >= len(r.debug[at].Inlined) {
		return 0, fmt.Errorf("the inlined call at %#x is outside its function", ranges[0][0])
	}
	line, _ := entry.Val(dwarf.AttrCallLine).(int64)
	call := DebugCall{Parent: parent, Line: int32(line)}
	call.origin, _ = entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
	for _, span := range ranges {
		entry := r.Funcs[at].Entry
		call.Ranges = append(call.Ranges, [2]uint32{uint32(span[0] - entry), uint32(span[1] - entry)})
	}
	d := &r.debug[at]
	d.Inlined = append(d.Inlined, call)
	return len(d.Inlined) - 1, nil
}
