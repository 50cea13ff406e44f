package gotool

import (
	"bytes"
	"debug/elf"
	"debug/gosym"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

// A machineProgram is what a linux/amd64 binary shows of its functions. It owes nothing to the hook.
type machineProgram struct {
	bytes int64
	table *gosym.Table
	funcs map[string]*machineFunc
}

type machineFunc struct {
	entry, end uint64
	frame      int             // in bytes, with the return address
	calls      map[string]bool // but for those into the runtime
	indirect   bool            // it may call through a register
	heap       map[string]bool // the lines at which it calls an allocator
}

var allocator = regexp.MustCompile(`^runtime\.(newobject|mallocgc|makeslice|makemap|convT|moveSlice)`)

// The command line and the environment that give a binary for readMachineProgram.
var (
	machineBuild = []string{"build", "-trimpath", "-ldflags=-s -w"}
	machineEnv   = []string{"GOOS=linux", "GOARCH=amd64", "CGO_ENABLED=0"}
)

func readMachineProgram(t *testing.T, path string) *machineProgram {
	file, err := elf.Open(path)
	require.NoError(t, err)
	defer file.Close()
	start := file.Section(".text").Addr
	text, err := file.Section(".text").Data()
	require.NoError(t, err)
	pclntab, err := file.Section(".gopclntab").Data()
	require.NoError(t, err)
	table, err := gosym.NewTable(nil, gosym.NewLineTable(pclntab, start))
	require.NoError(t, err)

	info, err := os.Stat(path)
	require.NoError(t, err)
	p := &machineProgram{info.Size(), table, make(map[string]*machineFunc)}
	entries := make(map[uint64]string)
	for _, fn := range table.Funcs {
		entries[fn.Entry] = fn.Name
	}
	for _, fn := range table.Funcs {
		code := text[fn.Entry-start : min(fn.End-start, uint64(len(text)))]
		f := &machineFunc{entry: fn.Entry, end: fn.End, frame: frameSize(code), calls: map[string]bool{}, heap: map[string]bool{}}
		// Other bytes that look like a call are all but sure to miss the entry of a function.
		const callOpcode, callSize = 0xe8, 5
		for i := 0; i+callSize <= len(code); i++ {
			pc := fn.Entry + uint64(i)
			f.indirect = f.indirect || code[i] == 0xff && code[i+1]&0xf8 == 0xd0
			if code[i] != callOpcode {
				continue
			}
			callee := entries[pc+callSize+uint64(int32(binary.LittleEndian.Uint32(code[i+1:])))]
			if allocator.MatchString(callee) {
				f.heap[p.line(pc)] = true
			} else if callee != "" && !inRuntime.MatchString(callee) {
				f.calls[callee] = true
			}
		}
		// A wrapper between the two ABIs has the name of the larger function that it calls.
		if other := p.funcs[fn.Name]; other == nil || other.end-other.entry < fn.End-fn.Entry {
			p.funcs[fn.Name] = f
		}
	}
	return p
}

var inRuntime = regexp.MustCompile(`^(runtime\.|internal/runtime/|gcWriteBarrier)`)

// frameSize reads a prologue: PUSHQ BP, MOVQ SP, BP, and any SUBQ from SP.
func frameSize(code []byte) int {
	const returnAddress, framePointer, longestCheck = 8, 8, 160
	_, rest, found := bytes.Cut(code[:min(len(code), longestCheck)], []byte{0x55, 0x48, 0x89, 0xe5})
	size := returnAddress + framePointer
	switch {
	case !found:
		return returnAddress
	case bytes.HasPrefix(rest, []byte{0x48, 0x83, 0xec}):
		return size + int(rest[3])
	case bytes.HasPrefix(rest, []byte{0x48, 0x83, 0xc4, 0x80}): // ADDQ $-128
		return size + 128
	case bytes.HasPrefix(rest, []byte{0x48, 0x81, 0xec}):
		return size + int(binary.LittleEndian.Uint32(rest[3:]))
	}
	return size
}

// line returns the innermost source position of an instruction.
func (p *machineProgram) line(pc uint64) string {
	file, line, _ := p.table.PCToLine(pc)
	return fmt.Sprintf("%s:%d", symbol.PortablePath(file), line)
}

// allocates returns the lines at which any of the functions calls an allocator.
func (p *machineProgram) allocates(names []string) map[string]bool {
	lines := make(map[string]bool)
	for _, name := range names {
		if f := p.funcs[name]; f != nil {
			maps.Copy(lines, f.heap)
		}
	}
	return lines
}

// hasCode reports whether any of the functions has an instruction for a line.
func (p *machineProgram) hasCode(names []string, line string) bool {
	for _, name := range names {
		f := p.funcs[name]
		if f == nil {
			continue
		}
		for pc := f.entry; pc < f.end; pc++ {
			if p.line(pc) == line {
				return true
			}
		}
	}
	return false
}
