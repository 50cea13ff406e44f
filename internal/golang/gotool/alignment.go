package gotool

// This file keeps assembly aligned under a policy that packs functions.
//
// The stock linker aligns every function alike. Where a policy packs functions, the linker is told to add
// no alignment of its own, and each function carries what it needs: those in Go get it from the hook, and
// those in assembly get it here. Their authors count on it for speed, and for any data among their instructions.

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/point"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/registry"
)

// linkFlagAttachment has the flag that the linker needs for the policy, or nothing.
// The assembler finds it in its own package's archive, and the linker in that of package main.
const linkFlagAttachment = "link-flag"

// aligningPoint returns the point that aligns functions on the target, if any, and its two alignments.
func aligningPoint() (_ *point.Point, stock, least int64) {
	for _, p := range registry.Points {
		if p.Alignment != nil {
			stock, least = p.Alignment(os.Getenv("GOARCH"))
			return p, stock, least
		}
	}
	return nil, 0, 0
}

func (c *compilation) linkFlag() string {
	p, _, least := aligningPoint()
	if least == 0 || !c.isActive(p) {
		return ""
	}
	return fmt.Sprint("-funcalign=", least)
}

// runAssembler gives the functions that it assembles the alignment that the stock linker would.
func runAssembler(call toolCall) error {
	output := call.flag("o")
	if output == "" || slices.Contains(call.args, "-gensymabis") {
		return call.replaceProcess()
	}
	// The go command has compiled the package's Go files by now, into the same folder. If that archive cannot
	// be read, the build must stop: the assembly could otherwise be packed with no alignment at all.
	flag, err := Package{Export: filepath.Join(filepath.Dir(output), "_pkg_.a")}.optional(linkFlagAttachment)
	if err != nil {
		return fmt.Errorf("cannot tell how to align the functions in %s: %w", call.input(), err)
	}
	if len(flag) == 0 {
		return call.replaceProcess()
	}
	if err := call.run(Run); err != nil {
		return err
	}
	object, err := os.ReadFile(output)
	if err != nil {
		return err
	}
	_, stock, _ := aligningPoint()
	if err := alignFunctions(object, uint32(stock)); err != nil {
		return fmt.Errorf("cannot read the assembler's output %s: %w", output, err)
	}
	return os.WriteFile(output, object, 0o666)
}

// An object file is as package cmd/internal/goobj writes it. After a text header comes the magic, and soon
// a table of the offsets of its blocks. Several blocks in a row hold the symbols that it defines.
// That package cannot be imported, so these are copies of its constants, which a test compares with GOROOT's.
const (
	objectMagic = "\x00go120ld"
	// The places of two entries in that table: the first of those blocks, and the one after the last.
	firstDefinitionsAt, endOfDefinitionsAt = 32, 48

	symbolBytes                     = 21
	symbolKindAt, symbolAlignmentAt = 10, 17
	textKind, fipsTextKind          = 1, 2
)

// alignFunctions raises the alignment of each function in an object file, in place.
func alignFunctions(object []byte, alignment uint32) error {
	start := bytes.Index(object, []byte(objectMagic))
	if start < 0 || len(object)-start < endOfDefinitionsAt+4 {
		return errors.New("it is not an object file of a known version")
	}
	object = object[start:]
	first := binary.LittleEndian.Uint32(object[firstDefinitionsAt:])
	end := binary.LittleEndian.Uint32(object[endOfDefinitionsAt:])
	if first > end || int64(end) > int64(len(object)) || (end-first)%symbolBytes != 0 {
		return errors.New("its table of symbols is damaged")
	}
	for symbol := range slices.Chunk(object[first:end], symbolBytes) {
		if kind := symbol[symbolKindAt]; kind == textKind || kind == fipsTextKind {
			field := symbol[symbolAlignmentAt:]
			binary.LittleEndian.PutUint32(field, max(binary.LittleEndian.Uint32(field), alignment))
		}
	}
	return nil
}
