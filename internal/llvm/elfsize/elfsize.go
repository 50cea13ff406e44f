// Package elfsize measures ELF objects and programs. A function costs more than its code: it also has
// exception tables, jump tables and an entry for unwinding, all of which go away with it.
package elfsize

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"
)

// A File is what an object or a linked program defines and needs.
type File struct {
	Functions []Function
	Exported  []string // what a library would offer: strong symbols that are not hidden
	Strong    []string
	Undefined []string
	Loadable  int // the bytes of code and data, without symbols and debug information
}

// A Function's Bytes are all that goes away with it, which in an object is a few sections and an entry in .eh_frame.
type Function struct {
	Name  string
	Bytes int
}

// Read measures a file.
func Read(path string) (*File, error) {
	file, err := elf.Open(path)
	if err != nil {
		return nil, fmt.Errorf("measuring needs a target with ELF files, such as Linux: %w", err)
	}
	defer file.Close()
	table, err := file.Symbols()
	if err != nil && err != elf.ErrNoSymbols {
		return nil, err
	}
	frames, err := frameSizes(file, table)
	if err != nil {
		return nil, err
	}

	s := new(File)
	tables := make(map[string]int) // by the name of their function
	for _, section := range file.Sections {
		if section.Flags&elf.SHF_ALLOC != 0 && section.Type != elf.SHT_NOBITS {
			s.Loadable += int(section.Size)
		}
		for _, prefix := range []string{".gcc_except_table.", ".rodata.", ".ARM.exidx.text.", ".ARM.extab.text."} {
			name, ok := strings.CutPrefix(section.Name, prefix)
			if ok {
				tables[name] += int(section.Size)
			}
		}
	}
	for _, symbol := range table {
		if symbol.Section == elf.SHN_UNDEF {
			s.Undefined = append(s.Undefined, symbol.Name)
			continue
		}
		if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC {
			s.Functions = append(s.Functions, Function{symbol.Name, int(symbol.Size) + tables[symbol.Name] + frames[symbol.Section]})
		}
		if elf.ST_BIND(symbol.Info) == elf.STB_GLOBAL {
			s.Strong = append(s.Strong, symbol.Name)
			if elf.ST_VISIBILITY(symbol.Other) != elf.STV_HIDDEN {
				s.Exported = append(s.Exported, symbol.Name)
			}
		}
	}
	return s, nil
}

// frameSizes returns the bytes that a function in each section of an object's code takes in the tables for unwinding.
// That is a mean where several share a section, as the initializers of global variables do.
//
// An entry of .eh_frame starts with its length, a pointer to a common entry, and the address of its function.
// That address is relocated, which gives away the section.
func frameSizes(file *elf.File, table []elf.Symbol) (map[elf.SectionIndex]int, error) {
	const lengthSize, addressOffset, indexEntrySize = 4, 8, 8 // the linker adds an index, .eh_frame_hdr

	i := slices.IndexFunc(file.Sections, func(s *elf.Section) bool { return s.Name == ".rela.eh_frame" || s.Name == ".rel.eh_frame" })
	if i < 0 {
		return nil, nil
	}
	relocations, err := file.Sections[i].Data()
	if err != nil {
		return nil, err
	}
	frames, err := file.Section(".eh_frame").Data()
	if err != nil {
		return nil, err
	}

	entrySizes := make(map[uint64]int) // by the offset of the address
	for offset := 0; offset+addressOffset < len(frames); {
		size := lengthSize + int(file.ByteOrder.Uint32(frames[offset:]))
		entrySizes[uint64(offset+addressOffset)] = size + indexEntrySize
		offset += size
	}
	sizes, entries := make(map[elf.SectionIndex]int), make(map[elf.SectionIndex]int)
	for relocation := range slices.Chunk(relocations, int(file.Sections[i].Entsize)) {
		offset, symbol := decodeRelocation(file, relocation)
		if entrySizes[offset] > 0 && symbol > 0 && symbol <= len(table) {
			section := table[symbol-1].Section // the table lacks symbol 0
			sizes[section] += entrySizes[offset]
			entries[section]++
		}
	}
	for section, count := range entries {
		sizes[section] /= count
	}
	return sizes, nil
}

func decodeRelocation(file *elf.File, relocation []byte) (offset uint64, symbol int) {
	order := file.ByteOrder
	if file.Class == elf.ELFCLASS32 {
		return uint64(order.Uint32(relocation)), int(elf.R_SYM32(order.Uint32(relocation[4:])))
	}
	return order.Uint64(relocation), int(elf.R_SYM64(order.Uint64(relocation[8:])))
}
