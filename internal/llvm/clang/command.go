package clang

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// A command is a call of clang as the user wrote it. Clang gets its words untouched:
// we look into them only to see what kind of call it is.
type command struct {
	prefix []string // the compiler, after any launchers such as ccache and their arguments
	args   []string

	expandedArgs []string // set by expanded
	sourceUnits  []unit   // set by sources
}

var compilerName = regexp.MustCompile(`clang|(^|-)(cc|c\+\+|gcc|g\+\+)(-[0-9.]+)?$`)

// SplitCommand separates the compiler, with any launchers before it, from its arguments.
//
// The compiler is the first program that is named like one. Failing that, it is the last program before any flag.
func SplitCommand(words []string) (compiler, args []string) {
	last, sawFlag := 0, false
	for i, word := range words {
		sawFlag = sawFlag || strings.HasPrefix(word, "-")
		namedLikeOne := compilerName.MatchString(filepath.Base(word))
		switch {
		case namedLikeOne && i == 0:
			return words[:1], words[1:]
		case i == 0, IsSource(word), words[i-1] == "-o", !namedLikeOne && sawFlag, !isProgram(word):
		case namedLikeOne:
			return words[:i+1], words[i+1:]
		default:
			last = i
		}
	}
	return words[:last+1], words[last+1:]
}

func parseCommand(words []string) *command {
	prefix, args := SplitCommand(words)
	c := &command{prefix: prefix, args: args}
	c.sources() // now, since the advisors share the result
	return c
}

func isProgram(word string) bool {
	_, err := exec.LookPath(word)
	return err == nil
}

func (c *command) compiler() string { return c.prefix[len(c.prefix)-1] }

// expanded returns the arguments with response files read, well enough for their names and flags.
func (c *command) expanded() []string {
	if c.expandedArgs == nil {
		c.expandedArgs = ExpandResponseFiles("", c.args)
	}
	return c.expandedArgs
}

// ExpandResponseFiles replaces each @FILE, which is relative to dir, by the words in it.
func ExpandResponseFiles(dir string, args []string) []string {
	const maxDepth = 8 // a file may name itself, which clang reports
	return expand([]string{}, dir, args, maxDepth)
}

func expand(expanded []string, dir string, args []string, depth int) []string {
	for _, arg := range args {
		path, isFile := strings.CutPrefix(arg, "@")
		if !isFile {
			expanded = append(expanded, arg)
			continue
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || depth == 0 { // a pipe can be read only once
			continue
		}
		text, _ := files.ReadText(path) // clang reports the error
		expanded = expand(expanded, dir, SplitWords(string(text)), depth-1)
	}
	return expanded
}

var quotedWord = regexp.MustCompile(`(?s)(?:[^\s"'\\]|\\.|"(?:[^"\\]|\\.)*"|'[^']*')+`)

// SplitWords splits a command line or a response file at its spaces, and takes off quotes and backslashes. It expands nothing.
func SplitWords(line string) []string {
	words := quotedWord.FindAllString(line, -1)
	for i, word := range words {
		var plain []byte
		var quote byte
		for j := 0; j < len(word); j++ {
			switch letter := word[j]; {
			case letter == '\\' && quote != '\'':
				j++
				plain = append(plain, word[j])
			case letter == quote:
				quote = 0
			case quote == 0 && (letter == '"' || letter == '\''):
				quote = letter
			default:
				plain = append(plain, letter)
			}
		}
		words[i] = string(plain)
	}
	return words
}

// has reports whether any argument starts with one of the prefixes.
func (c *command) has(prefixes ...string) bool {
	_, found := c.last(prefixes...)
	return found
}

// last returns the last argument that starts with one of the prefixes.
func (c *command) last(prefixes ...string) (arg string, found bool) {
	for _, arg := range slices.Backward(c.expanded()) {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(arg, prefix) }) {
			return arg, true
		}
	}
	return "", false
}

// value returns the value of an option that is written as one word after joined, or as the word after separate.
func (c *command) value(joined, separate string) string {
	value, previous := "", ""
	for _, arg := range c.expanded() {
		rest, ok := strings.CutPrefix(arg, joined)
		if ok && rest != "" {
			value = rest
		} else if previous == separate {
			value = arg
		}
		previous = arg
	}
	return value
}

// target returns the triple that the command names, or the compiler's name, which starts with it for a cross compiler.
func (c *command) target() string {
	return cmp.Or(c.value("--target=", "-target"), filepath.Base(c.compiler()))
}

// A unit is what one compilation compiles.
type unit struct {
	name  string // the source as the command names it, or for a part of a link, the output and a number
	isCxx bool
}

const stdinName = "-"

var (
	cExtensions     = strings.Fields(".c .i .m .cl .ll .bc")
	cxxExtensions   = strings.Fields(".C .cc .cp .cpp .cxx .c++ .cppm .ii .mm .cu .hip")
	cxxLanguageName = regexp.MustCompile(`c\+\+|cuda|hip`)
	// These flags take a word that may look like a source.
	valueFlags = strings.Fields("-o -MF -MT -MQ -MJ -include -imacros -Xclang -Xlinker")
)

func hasExtension(word string, extensions []string) bool {
	extension := filepath.Ext(word)
	return slices.Contains(extensions, extension) || slices.Contains(extensions, strings.ToLower(extension))
}

// IsSource reports whether a word names a file that clang would optimize.
func IsSource(word string) bool {
	return !strings.HasPrefix(word, "-") && (hasExtension(word, cExtensions) || hasExtension(word, cxxExtensions))
}

// isCxxDriver reports whether the compiler is clang++, which takes even a C file for C++.
func (c *command) isCxxDriver() bool {
	mode, ok := c.last("--driver-mode=")
	if ok {
		return strings.HasSuffix(mode, "++")
	}
	return strings.Contains(filepath.Base(c.compiler()), "++")
}

// sources returns the files that the command compiles, in order.
func (c *command) sources() []unit {
	if c.sourceUnits != nil {
		return c.sourceUnits
	}
	c.sourceUnits = []unit{}
	isCxxDriver := c.isCxxDriver()
	previous, language := "", ""
	for _, arg := range c.expanded() {
		isCxx := isCxxDriver || hasExtension(arg, cxxExtensions)
		if language != "" && language != "none" && language != "ir" {
			isCxx = cxxLanguageName.MatchString(language)
		}
		switch {
		case slices.Contains(valueFlags, previous):
		case previous == "-x":
			language = arg
		case strings.HasPrefix(arg, "-x"):
			language = arg[len("-x"):]
		case arg == stdinName || arg == "/dev/stdin":
			c.sourceUnits = append(c.sourceUnits, unit{stdinName, isCxx})
		case IsSource(arg):
			c.sourceUnits = append(c.sourceUnits, unit{arg, isCxx})
		}
		previous = arg
	}
	return c.sourceUnits
}

// IsCxx reports whether a command compiles its first source as C++.
func IsCxx(words []string) bool { return parseCommand(words).unit(llvm.Inline, 0).isCxx }

// hasCxx reports whether the command compiles any C++. One with no source goes by its driver.
func (c *command) hasCxx() bool {
	return c.unit(llvm.Inline, 0).isCxx || slices.ContainsFunc(c.sources(), func(u unit) bool { return u.isCxx })
}

// askingSources returns the sources whose compilations ask at a point, before any linker does.
func (c *command) askingSources(point *policies.Point) []unit {
	if point != llvm.Inline && c.lto() != noLTO && !c.has("-ffat-lto-objects") {
		return nil // they get no registers yet
	}
	return c.sources()
}

// unit returns what the i-th compilation that asks at a point compiles. Clang does not say, so it goes by their order.
func (c *command) unit(point *policies.Point, i int) unit {
	sources := c.askingSources(point)
	if i < len(sources) {
		return sources[i]
	}
	output := cmp.Or(c.value("--output=", "-o"), "a.out")
	isCxx := c.isCxxDriver() || cxxLanguageName.MatchString(c.value("-x", "-x"))
	return unit{fmt.Sprint(output, ".", i-len(sources)+1), isCxx}
}

// allowsTags reports whether the command may have its functions tagged, as callees.go describes.
// A tag must not reach any heuristic, which would take it for a cost.
func (c *command) allowsTags() bool {
	keepsBitcode := c.lto() != noLTO || c.has("-emit-llvm", "-fembed-bitcode", "-fgpu-rdc", "--offload", "-fopenmp-targets", "--hip-link")
	// With a profile, more inliners run. For speed, the cost also says which functions to specialize.
	inlinesElsewhere := c.has("-fprofile-generate", "-fprofile-use", "-fprofile-instr-use", "-fcs-profile-", "-fprofile-sample-use", "-fauto-profile")
	level, _ := c.last("-O")
	isForSize := level == "-Oz" || level == "-Os"

	comparesFunctions := c.has("-fmerge-functions") // no two would be alike
	usesOurOptions := slices.ContainsFunc(c.expanded(), debuggingOption.MatchString)
	isForGPU := gpuTarget.MatchString(c.target()) || slices.ContainsFunc(c.sources(), func(u unit) bool {
		return hasExtension(u.name, []string{".cu", ".hip"})
	})
	return isForSize && !keepsBitcode && !inlinesElsewhere && !comparesFunctions && !usesOurOptions && !isForGPU
}

var (
	debuggingOption = regexp.MustCompile(`(^|=)--?(print-(before|after|changed)|filter-print-funcs|ir-dump-directory|forceattrs-csv-path)`)
	gpuTarget       = regexp.MustCompile(`^(amdgcn|r600|nvptx|spir)`)
)
