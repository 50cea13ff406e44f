// Package exe reads what a Go executable says about its own functions.
//
// It maps the file as a loader would, and finds the runtime's module data in that image. From there it reads
// the tables that the runtime reads, which a stripped binary has too: each function's name, frame, lines and
// inlined calls. The DWARF, if there is any, is a second account of the lines and the inlined calls.
package exe

import (
	"bytes"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"sort"
)

// A File is a Go executable in ELF, Mach-O, PE or WebAssembly form.
type File struct {
	Path  string
	Build *buildinfo.BuildInfo
	// Funcs are in order of address.
	Funcs []*Func
	*image
}

// A Func is one function's machine code, with the runtime's tables for it.
type Func struct {
	Name  string
	Entry uint64
	Code  []byte
	// Calls takes the place of Code in WebAssembly.
	Calls []Call
	// Assembly is set if it was written in assembly, and Wrapper if the compiler made it up.
	Assembly, Wrapper bool
	// Depths says how many bytes it has moved the stack pointer at each instruction, and Frame is the most.
	Depths Table
	Frame  int
	// Lines, Files and Inlining give each instruction a line, a number for [Func.FileName], and an index in Inlined or -1.
	Lines, Files, Inlining Table
	Inlined                []InlinedCall
	// Lookups has the tables that only the runtime reads, by their numbers as PCDATA, and no further than the code goes.
	// StackMaps is how many maps of its variables it has.
	Lookups   []Table
	StackMaps int32

	fileNames fileNames
}

// An InlinedCall is a node of a function's inline tree.
type InlinedCall struct {
	Name string
	// Mark is the offset of an instruction that has the position of the call.
	Mark uint32
}

// A Table gives a value to each offset in a function.
type Table []Run

// A Run holds from the end of the one before it.
type Run struct {
	End   uint32
	Value int32
}

// At returns the value at an offset, or -1 if there is none.
func (t Table) At(offset uint32) int32 {
	i := sort.Search(len(t), func(i int) bool { return t[i].End > offset })
	if i == len(t) {
		return -1
	}
	return t[i].Value
}

// Open reads an executable, but not yet its DWARF.
func Open(path string) (*File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f := &File{Path: path}
	if err := f.read(data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *File) read(data []byte) (err error) {
	f.image, err = load(data)
	if err != nil {
		return err
	}
	if f.wasm != nil {
		f.Build, err = f.wasmBuildInfo()
	} else {
		f.Build, err = buildinfo.Read(bytes.NewReader(data))
	}
	if err != nil {
		return errors.New("it is not a Go program")
	}
	f.Funcs, err = readFuncs(f.image, f.Build.GoVersion)
	return err
}

// Setting returns one of the build's settings, such as GOARCH, or "".
func (f *File) Setting(key string) string {
	for _, setting := range f.Build.Settings {
		if setting.Key == key {
			return setting.Value
		}
	}
	return ""
}
