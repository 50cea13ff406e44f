package exe

// This file lays out each kind of executable in memory, so that the rest of the package sees only addresses.

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
)

// An image is the initialized memory of a program that is loaded at the address it was linked for.
type image struct {
	segments []segment
	order    binary.ByteOrder
	wordSize int
	// untag turns a pointer as the file stores it into an address. It is nil if they are the same.
	untag func(uint64) uint64
	// dwarf is nil if the file has none.
	dwarf func() (*dwarf.Data, error)
	// wasm is nil but for a module of WebAssembly.
	wasm *wasmModule
}

type segment struct {
	address    uint64
	data       []byte
	executable bool
}

var errTruncated = errors.New("the file is cut short")

func load(data []byte) (*image, error) {
	var loader func([]byte) (*image, error)
	switch {
	case bytes.HasPrefix(data, []byte(elf.ELFMAG)):
		loader = loadELF
	case bytes.HasPrefix(data, binary.LittleEndian.AppendUint32(nil, macho.Magic64)):
		loader = loadMachO
	case bytes.HasPrefix(data, []byte("MZ")):
		loader = loadPE
	case bytes.HasPrefix(data, []byte(wasmMagic)):
		loader = loadWasm
	default:
		return nil, errors.New("it is not an executable in ELF, Mach-O, PE or WebAssembly form")
	}
	m, err := loader(data)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, errTruncated) {
		return nil, errTruncated
	}
	if err != nil {
		return nil, fmt.Errorf("the file is damaged or cut short: %w", err)
	}
	return m, nil
}

// part returns some bytes of a file.
func part(data []byte, offset, size uint64) ([]byte, error) {
	if offset > uint64(len(data)) || size > uint64(len(data))-offset {
		return nil, errTruncated
	}
	return data[offset : offset+size : offset+size], nil
}

func loadELF(data []byte) (*image, error) {
	file, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	m := &image{order: file.ByteOrder, wordSize: 8}
	if file.Class == elf.ELFCLASS32 {
		m.wordSize = 4
	}
	for _, s := range file.Sections {
		if s.Type == elf.SHT_NOBITS {
			continue
		}
		contents, err := part(data, s.Offset, s.FileSize)
		if err != nil {
			return nil, err
		}
		if s.Flags&elf.SHF_ALLOC != 0 {
			m.segments = append(m.segments, segment{s.Addr, contents, s.Flags&elf.SHF_EXECINSTR != 0})
		}
	}
	if file.Section(".debug_info") != nil || file.Section(".zdebug_info") != nil {
		m.dwarf = file.DWARF
	}
	return m, m.relocate(file)
}

// relativeRelocations has the type of relocation that gives a pointer its value in a position-independent executable.
// The 32-bit targets keep that value in the pointer itself.
var relativeRelocations = map[elf.Machine]uint32{
	elf.EM_X86_64:    uint32(elf.R_X86_64_RELATIVE),
	elf.EM_AARCH64:   uint32(elf.R_AARCH64_RELATIVE),
	elf.EM_PPC64:     uint32(elf.R_PPC64_RELATIVE),
	elf.EM_RISCV:     uint32(elf.R_RISCV_RELATIVE),
	elf.EM_LOONGARCH: uint32(elf.R_LARCH_RELATIVE),
	elf.EM_S390:      uint32(elf.R_390_RELATIVE),
}

// relocate fills in the pointers that a linker may leave to the loader.
func (m *image) relocate(file *elf.File) error {
	relative, ok := relativeRelocations[file.Machine]
	if !ok {
		return nil
	}
	for _, s := range file.Sections {
		if s.Type != elf.SHT_RELA || s.Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		relocations := make([]elf.Rela64, s.FileSize/uint64(binary.Size(elf.Rela64{})))
		if err := binary.Read(s.Open(), m.order, relocations); err != nil {
			return err
		}
		for _, r := range relocations {
			if pointer := m.from(r.Off); elf.R_TYPE64(r.Info) == relative && len(pointer) >= m.wordSize {
				m.order.PutUint64(pointer, uint64(r.Addend))
			}
		}
	}
	return nil
}

func loadMachO(data []byte) (*image, error) {
	file, err := macho.NewFile(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	m := &image{order: file.ByteOrder, wordSize: 8}
	for _, command := range file.Loads {
		s, ok := command.(*macho.Segment)
		if !ok {
			continue
		}
		contents, err := part(data, s.Offset, s.Filesz)
		if err != nil {
			return nil, err
		}
		const executable = 4
		if s.Memsz > 0 && s.Name != "__LINKEDIT" {
			m.segments = append(m.segments, segment{s.Addr, contents, s.Prot&executable != 0})
		}
		if s.Name == "__TEXT" {
			m.untag = func(pointer uint64) uint64 { return unchain(pointer, s.Addr) }
		}
	}
	if file.Section("__debug_info") != nil || file.Section("__zdebug_info") != nil {
		m.dwarf = file.DWARF
	}
	return m, nil
}

// unchain undoes Apple's chained fixups, in which a pointer's low bits are an address or an offset from the
// image's base, and its high bits lead to the next pointer. It leaves a plain pointer as it is.
func unchain(pointer, base uint64) uint64 {
	const targetBits = 36
	target := pointer & (1<<targetBits - 1)
	if target < base {
		return base + target
	}
	return target
}

func loadPE(data []byte) (*image, error) {
	file, err := pe.NewFile(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	m := &image{order: binary.LittleEndian}
	var base uint64
	switch header := file.OptionalHeader.(type) {
	case *pe.OptionalHeader32:
		base, m.wordSize = uint64(header.ImageBase), 4
	case *pe.OptionalHeader64:
		base, m.wordSize = header.ImageBase, 8
	default:
		return nil, errors.New("it has no optional header")
	}
	for _, s := range file.Sections {
		contents, err := part(data, uint64(s.Offset), uint64(s.Size))
		if err != nil {
			return nil, err
		}
		if s.Characteristics&pe.IMAGE_SCN_MEM_DISCARDABLE == 0 {
			m.segments = append(m.segments, segment{base + uint64(s.VirtualAddress), contents, s.Characteristics&pe.IMAGE_SCN_MEM_EXECUTE != 0})
		}
	}
	if file.Section(".debug_info") != nil || file.Section(".zdebug_info") != nil {
		m.dwarf = file.DWARF
	}
	return m, nil
}

// from returns the memory from an address to the end of its segment, or nil.
func (m *image) from(address uint64) []byte {
	for _, s := range m.segments {
		if address >= s.address && address-s.address < uint64(len(s.data)) {
			return s.data[address-s.address:]
		}
	}
	return nil
}

// word returns the word at an index in some memory.
func (m *image) word(memory []byte, index int) uint64 {
	if m.wordSize == 4 {
		return uint64(m.order.Uint32(memory[4*index:]))
	}
	return m.order.Uint64(memory[8*index:])
}

// pointer returns the address that is stored at an index in some memory.
func (m *image) pointer(memory []byte, index int) uint64 {
	if m.untag != nil {
		return m.untag(m.word(memory, index))
	}
	return m.word(memory, index)
}

// Pointers yields the address of each word from start to the end of its segment, and the word as a pointer.
func (m *image) Pointers(start uint64) iter.Seq2[uint64, uint64] {
	return func(yield func(uint64, uint64) bool) {
		memory := m.from(start)
		for i := range len(memory) / m.wordSize {
			if !yield(start+uint64(i*m.wordSize), m.pointer(memory, i)) {
				return
			}
		}
	}
}

// DataPointers is [File.Pointers] for all of the program's data. It starts with the last segment, which holds the variables.
func (m *image) DataPointers() iter.Seq2[uint64, uint64] {
	return func(yield func(uint64, uint64) bool) {
		for _, s := range slices.Backward(m.segments) {
			if s.executable {
				continue
			}
			for address, pointer := range m.Pointers(s.address) {
				if !yield(address, pointer) {
					return
				}
			}
		}
	}
}
