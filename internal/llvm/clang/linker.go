package clang

// With link-time optimization the compiler writes bitcode, and the linker runs LLVM on it: it inlines once
// more, and allocates the registers. So a link gets the same options as a compilation. The linker then asks
// about one module after another, on a single thread, since threads would share the pipe.

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/llvm/host"
	"github.com/mlpolicy/mlpolicy/internal/llvm/remarks"
)

// stopsEarly lists the options with which the driver runs no linker.
var stopsEarly = strings.Fields("-c -S -E -M -MM -fsyntax-only --precompile --analyze -emit-ast -extract-api -module-file-info -verify-pch -rewrite-objc")

// linkerWords returns what the command hands to the linker: inputs other than headers, libraries, and the words of -Wl and -Xlinker.
func (c *Command) linkerWords() (words []string) {
	for _, input := range c.Inputs {
		if !input.isHeader() {
			words = append(words, input.Path)
		}
	}
	for _, arg := range c.effective {
		switch {
		case arg.Is("-Wl,"):
			words = append(words, strings.Split(arg.Value, ",")...)
		case arg.Is("-Xlinker"):
			words = append(words, arg.Value)
		case strings.HasPrefix(arg.Option, "-l"):
			words = append(words, arg.Words...)
		}
	}
	return words
}

// links reports whether the command runs a linker.
func (c *Command) links() bool { return len(c.linkerWords()) > 0 && !c.Has(stopsEarly...) }

// linksBitcode reports whether the command runs a linker that runs LLVM.
// It must not say so of a command with nothing to link, since our arguments for the linker would make the driver run one.
func (c *Command) linksBitcode() bool {
	if !c.links() {
		return false
	}
	// Lld needs no option to link bitcode.
	namesBitcode := func(word string) bool { return isBitcode(Resolve(c.Dir, word)) }
	return c.LTO() != NoLTO || c.usesLLD() && slices.ContainsFunc(c.linkerWords(), namesBitcode)
}

// lldTargets matches the targets for which clang runs lld unless it is told otherwise.
var lldTargets = regexp.MustCompile(`none-eabi|-elf$|android|fuchsia|freebsd`)

func (c *Command) usesLLD() bool {
	linker := c.last("-fuse-ld", "--ld-path").Value
	return strings.Contains(linker, "lld") || linker == "" && lldTargets.MatchString(c.Target())
}

// otherLinkers matches the targets whose linkers do not take the options of LLVM's plugin for ELF linkers.
var otherLinkers = regexp.MustCompile(`apple|darwin|windows|mingw|wasm|aix|clang-cl`)

func (c *Command) linksELF() bool {
	isNativeMac := runtime.GOOS == "darwin" && !c.Has("--target")
	return !isNativeMac && !otherLinkers.MatchString(c.Target())
}

// linkerArguments returns the driver's arguments that give the linker some options of LLVM.
func (c *call) linkerArguments(options []string) []string {
	if !c.linksBitcode() || !c.linksELF() {
		return nil
	}
	words := []string{"-plugin-opt=jobs=1", "-plugin-opt=lto-partitions=1"}
	if c.link != nil {
		words = append(words, "--lto-newpm-passes="+c.link.Passes(c.foldsCode()))
	}
	if c.record != "" {
		words = append(words, remarks.LinkerOptions(remarks.Allocator, c.record)...)
	}
	if c.replacesInliner {
		options = append(slices.Clip(options), "-enable-module-inliner") // The usual one of full LTO never asks.
	}
	if c.usesLLD() {
		// Written so, the options are part of the key of lld's cache, which then keeps models apart.
		for _, option := range options {
			words = append(words, "-mllvm", option)
		}
		if c.bypassesCaches {
			words = append(words, "--thinlto-cache-dir=")
		}
	} else {
		for _, option := range options {
			words = append(words, "-plugin-opt="+option)
		}
		if slices.ContainsFunc(c.linkerWords(), linkerCache.MatchString) {
			words = append(words, "-plugin-opt=cache-dir=") // its cache would take one model's objects for another's
		}
	}
	var flags []string
	for _, word := range words {
		flags = append(flags, "-Xlinker", word)
	}
	return flags
}

// linkerCache matches an option that turns on the plugin's ThinLTO cache.
var linkerCache = regexp.MustCompile(`(^|plugin-opt=|thinlto-)cache-dir`)

// warnOfLinker says where a linker has decided without the models. A build links once, so it hears this once.
func (c *call) warnOfLinker(s *host.Session) {
	if !s.Idle() && c.linksBitcode() && !c.linksELF() {
		c.warn("with -flto this target's linker inlines again and allocates the registers, and only an ELF linker can be given a model")
	}
}

var foldingOption = regexp.MustCompile(`^--?icf=`)

// foldsCode reports whether the linker is told to fold all identical functions.
func (c *Command) foldsCode() bool {
	for _, word := range slices.Backward(c.linkerWords()) {
		if foldingOption.MatchString(word) {
			return strings.HasSuffix(word, "=all")
		}
	}
	return false
}

// ownPasses matches the linker's options that choose other passes than its usual ones, or stop it before it makes code.
var ownPasses = regexp.MustCompile(`^--?(lto-|plugin-opt=)(O[013]|newpm-passes|emit-|sample-profile|cs-profile)|^--?(plugin-opt=)?thinlto-(index-only|distributor)|^(-r|--relocatable)$|^(-mllvm=|-plugin-opt=)?` + printsModules)

// whyNotOurPasses returns the reason why the command's linker cannot run the passes of package lto, or "" if it can.
func (c *Command) whyNotOurPasses() string {
	hasSources := slices.ContainsFunc(c.Inputs, Input.IsSource)
	switch {
	case !c.linksBitcode():
		return "it does not link with -flto"
	case !c.linksELF():
		return "only the linker for ELF files can be given passes"
	case !c.usesLLD():
		return "only lld can be given passes, so add -fuse-ld=lld"
	case !c.isForSize() && (hasSources || c.Has("-O")):
		return "its level is not -Oz or -Os"
	case c.Has("-r") || c.passesOn(changesPasses) || slices.ContainsFunc(c.linkerWords(), ownPasses.MatchString):
		return "its options choose other passes than the usual ones"
	}
	return ""
}

var changesPasses = regexp.MustCompile(`^(` + usesProfile + `|` + printsModules + `|-fthinlto-distributor)`)

// isBitcode reports whether path is a bitcode file, or an archive that starts with one.
func isBitcode(path string) bool {
	const bitcodeMagic, archiveMagic = "BC\xc0\xde", "!<arch>\n"
	if !slices.Contains([]string{".o", ".obj", ".a"}, strings.ToLower(filepath.Ext(path))) {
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

// holds reports whether a file has a text at an offset.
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
		// The tables are named "/", "//" and "/SYM64/".
		isTable := header[0] == '/' && (header[1] == ' ' || header[1] == '/' || header[1] == 'S')
		if err != nil || !isTable {
			return offset
		}
		offset += int64(size + size%2)
	}
}
