package clang

// With link-time optimization the compiler writes bitcode, and the linker runs LLVM on it: it inlines once
// more, and allocates the registers. So a link gets the same options as a compilation. The linker then asks
// about one module after another, on a single thread, since threads would share the pipe.

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

type ltoMode int

const (
	noLTO ltoMode = iota
	thinLTO
	fullLTO
)

func (c *command) lto() ltoMode {
	mode := noLTO
	for _, arg := range c.expanded() {
		switch {
		case arg == "-fno-lto":
			mode = noLTO
		case arg == "-flto=thin":
			mode = thinLTO
		case arg == "-flto" || strings.HasPrefix(arg, "-flto="):
			mode = fullLTO
		}
	}
	return mode
}

// stopsEarly lists the flags with which the driver runs no linker.
var stopsEarly = strings.Fields("-c -S -E -M -MM -fsyntax-only --precompile --analyze -emit-ast --compile --assemble --preprocess")

// linksBitcode reports whether the command runs a linker that runs LLVM.
func (c *command) linksBitcode() bool {
	hasInput := false
	for _, arg := range c.expanded() {
		if slices.Contains(stopsEarly, arg) {
			return false
		}
		hasInput = hasInput || arg == stdinName || !strings.HasPrefix(arg, "-")
	}
	if !hasInput || strings.HasSuffix(c.value("-x", "-x"), "-header") {
		return false // an option for the linker would make the driver run one
	}
	// Lld needs no flag to link bitcode.
	return c.lto() != noLTO || c.usesLLD() && slices.ContainsFunc(c.expanded(), isBitcode)
}

func (c *command) usesLLD() bool {
	linker, _ := c.last("-fuse-ld=", "--ld-path=")
	return strings.Contains(linker, "lld")
}

// The targets whose linkers do not take the options of LLVM's plugin for ELF linkers.
var otherLinkers = regexp.MustCompile(`apple|darwin|windows|mingw|wasm|aix|clang-cl`)

func (c *command) linksELF() bool {
	isNativeMac := runtime.GOOS == "darwin" && !c.has("--target=", "-target")
	return !isNativeMac && !otherLinkers.MatchString(c.target())
}

// linkerFlags returns the driver's flags that give the linker some options of LLVM.
func (c *call) linkerFlags(options []string) []string {
	if !c.command.linksBitcode() || !c.command.linksELF() {
		return nil
	}
	words := []string{"-plugin-opt=jobs=1", "-plugin-opt=lto-partitions=1"}
	if c.command.usesLLD() {
		// Written so, the options are part of the key of lld's cache, which then keeps models apart.
		for _, option := range options {
			words = append(words, "-mllvm", option)
		}
		if c.logDir != "" {
			words = append(words, "--thinlto-cache-dir=") // an object from a cache comes with no decisions
		}
	} else {
		for _, option := range options {
			words = append(words, "-plugin-opt="+option)
		}
		if slices.ContainsFunc(c.command.expanded(), linkerCache.MatchString) {
			words = append(words, "-plugin-opt=cache-dir=") // which would take one model's objects for another's
		}
	}
	var flags []string
	for _, word := range words {
		flags = append(flags, "-Xlinker", word)
	}
	return flags
}

var linkerCache = regexp.MustCompile(`(plugin-opt[=,]|thinlto-)cache-dir`)

// warnOfLinker says where a linker has decided without the models. A build links once, so it hears this once.
func (c *call) warnOfLinker() {
	switch {
	case len(c.advisors) == 0 || !c.command.linksBitcode():
	case !c.command.linksELF():
		c.warn("with -flto this target's linker inlines again and allocates the registers, and only an ELF linker can be given a model")
	case c.command.lto() == fullLTO && c.advisor(llvm.Inline) != nil:
		c.warn("with full LTO the linker inlines again by LLVM's heuristic, which cannot be replaced there: use -flto=thin")
	}
}

// isBitcode reports whether path is a bitcode file, or an archive that starts with one.
func isBitcode(path string) bool {
	const bitcodeMagic, archiveMagic = "BC\xc0\xde", "!<arch>\n"
	if !hasExtension(path, []string{".o", ".obj", ".a"}) {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	offset := int64(0)
	if holds(file, 0, archiveMagic) {
		offset = firstMember(file, int64(len(archiveMagic)))
	}
	return holds(file, offset, bitcodeMagic)
}

func holds(file io.ReaderAt, offset int64, text string) bool {
	found := make([]byte, len(text))
	file.ReadAt(found, offset)
	return string(found) == text
}

// firstMember returns the offset of an archive's first member after its tables of symbols and names.
func firstMember(archive io.ReaderAt, offset int64) int64 {
	const headerSize, sizeStart, sizeEnd = 60, 48, 58
	for {
		header := make([]byte, headerSize)
		archive.ReadAt(header, offset)
		offset += headerSize
		size, err := strconv.ParseUint(string(bytes.TrimSpace(header[sizeStart:sizeEnd])), 10, 40)
		isTable := header[0] == '/' && (header[1] == ' ' || header[1] == '/' || header[1] == 'S')
		if err != nil || !isTable {
			return offset
		}
		offset += int64(size + size%2)
	}
}
