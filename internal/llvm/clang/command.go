package clang

// This file has the one parser of clang's command line, for both cc and train. It works in the driver's order:
//
//  1. It finds the compiler, after any launchers.
//  2. It reads the response files and the configuration files (files.go).
//  3. It splits the words into options and inputs (options.go).
//  4. It gives each input its language.
//
// The methods then say what the options come to. Where several of a kind are given, the last one counts.

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A Command is a call of clang's driver. Reading one never fails: what is wrong with it is for clang to say.
type Command struct {
	Dir    string   // where it runs, or empty for the current folder
	Prefix []string // the compiler, after any launchers such as ccache and their arguments
	Args   []Arg    // those of the command line and of its response files
	Inputs []Input

	written   []string // the words after the compiler, as the user wrote them
	expanded  []string // the same with the response files read
	effective []Arg    // Args, after those of the configuration files
}

// Parse reads a command that runs in dir. There must be at least one word.
func Parse(dir string, words []string) *Command {
	c := &Command{Dir: dir}
	c.Prefix, c.written = splitPrefix(dir, words)
	c.expanded = expander{dir: dir}.expand(c.written)
	c.Args = splitArgs(c.expanded)
	c.effective = c.Args // configWords looks there for --config
	c.effective = append(splitArgs(c.configWords()), c.Args...)

	language := ""
	for _, arg := range c.effective {
		switch arg.Option {
		case "-x":
			language = arg.Value
		case "":
			c.Inputs = append(c.Inputs, c.newInput(arg.Value, language))
		}
	}
	return c
}

var compilerName = regexp.MustCompile(`clang|(^|-)(cc|c\+\+|gcc|g\+\+)(-[0-9.]+)?$`)

// splitPrefix separates the compiler, with any launchers before it, from its arguments.
// It resolves the programs' relative paths against dir, unless that is empty.
//
// Any program can be a launcher, so we cannot know their arguments. The compiler is the first
// program that is named like one. Failing that, it is the last program before any option.
func splitPrefix(dir string, words []string) (prefix, args []string) {
	programs := slices.Clone(words)
	compiler, sawOption := 0, false
	for i, word := range words {
		sawOption = sawOption || strings.HasPrefix(word, "-")
		namedLikeOne := compilerName.MatchString(filepath.Base(word))
		if dir != "" && strings.ContainsRune(word, filepath.Separator) {
			word = Resolve(dir, word)
		}
		if i > 0 {
			isFile := languages[filepath.Ext(word)] != "" || words[i-1] == "-o"
			if isFile || sawOption && !namedLikeOne || !isProgram(word) {
				continue
			}
		}
		compiler, programs[i] = i, word
		if namedLikeOne {
			break
		}
	}
	return slices.Clip(programs[:compiler+1]), words[compiler+1:]
}

var flagOfCC = regexp.MustCompile(`^--(inline|evict|priority|log|plan)(=|$)`)

// WithoutCC takes `mlpolicy cc` and its flags out of a command. Meson and make record all of CXX.
func WithoutCC(words []string) []string {
	for i := 1; i+1 < len(words); i++ {
		if words[i] != "cc" || !flagOfCC.MatchString(words[i+1]) {
			continue
		}
		rest := words[i+1:]
		for len(rest) > 1 && flagOfCC.MatchString(rest[0]) {
			if !strings.Contains(rest[0], "=") {
				rest = rest[1:]
			}
			rest = rest[1:]
		}
		return slices.Concat(words[:i-1], rest)
	}
	return words
}

func isProgram(word string) bool {
	_, err := exec.LookPath(word)
	return err == nil
}

// Compiler returns the last word of the prefix.
func (c *Command) Compiler() string { return c.Prefix[len(c.Prefix)-1] }

// last returns the last of the given options, or the zero Arg.
func (c *Command) last(options ...string) Arg {
	for _, arg := range slices.Backward(c.effective) {
		if arg.Is(options...) {
			return arg
		}
	}
	return Arg{}
}

// Has reports whether the command has any of the given options.
func (c *Command) Has(options ...string) bool { return c.last(options...).Option != "" }

// Output returns the file that -o names, or else the one that a link would write.
func (c *Command) Output() string { return cmp.Or(c.last("-o").Value, "a.out") }

// Level returns what follows the -O that counts, such as "2" or "z". It is empty for a plain -O, or without any.
func (c *Command) Level() string { return c.last("-O").Value }

// isForSize reports whether the compiler runs at -Oz or -Os.
func (c *Command) isForSize() bool {
	level := c.Level()
	for _, arg := range c.effective {
		passed, isLevel := strings.CutPrefix(arg.Value, "-O")
		if isLevel && arg.isPassedOn() {
			level = passed
		}
	}
	return level == "z" || level == "s"
}

// DisablesExceptions reports whether the command says that C++ code never throws.
func (c *Command) DisablesExceptions() bool {
	last := c.last("-fexceptions", "-fno-exceptions", "-fcxx-exceptions", "-fno-cxx-exceptions")
	return last.Is("-fno-exceptions", "-fno-cxx-exceptions") || c.Has("-fignore-exceptions")
}

// Target returns the triple that the command names, or else the compiler's name, which starts with it for a cross compiler.
func (c *Command) Target() string {
	return cmp.Or(c.last("--target").Value, filepath.Base(c.Compiler()))
}

// An LTO is a kind of link-time optimization.
type LTO int

const (
	NoLTO LTO = iota
	ThinLTO
	FullLTO
)

// LTO returns the kind that the command asks for.
func (c *Command) LTO() LTO {
	arg := c.last("-flto", "-fno-lto")
	switch {
	case !arg.Is("-flto"):
		return NoLTO
	case arg.Value == "thin":
		return ThinLTO
	}
	return FullLTO
}

// isCxxDriver reports whether the compiler is clang++, which takes even a C file for C++.
func (c *Command) isCxxDriver() bool {
	return strings.Contains(cmp.Or(c.last("--driver-mode").Value, filepath.Base(c.Compiler())), "++")
}

// An Input is a file that a command reads.
type Input struct {
	Path     string // as the command names it
	Language string // as -x names it, or empty for a file that goes straight to the linker
	IsCxx    bool   // C++, or a language that extends it
}

const stdinName = "-"

// languages gives the language of each extension that the driver compiles or assembles.
var languages = func() map[string]string {
	byExtension := make(map[string]string)
	for language, extensions := range map[string]string{
		"c": ".c", "cpp-output": ".i", "c-header": ".h",
		"c++": ".C .cc .CC .cp .cpp .CPP .cxx .CXX .c++ .C++", "c++-cpp-output": ".ii", "c++-header": ".H .hh .hpp .hxx",
		"c++-module": ".ccm .cppm .cxxm .c++m", "c++-module-cpp-output": ".iim", "pcm": ".pcm",
		"objective-c": ".m", "objective-c-cpp-output": ".mi", "objective-c++": ".M .mm", "objective-c++-cpp-output": ".mii",
		"cl": ".cl", "clcpp": ".clcpp", "cuda": ".cu", "cuda-cpp-output": ".cui", "hip": ".hip", "hip-cpp-output": ".hipi",
		"ir": ".ll .bc", "assembler": ".s .asm", "assembler-with-cpp": ".S",
	} {
		for extension := range strings.FieldsSeq(extensions) {
			byExtension[extension] = language
		}
	}
	return byExtension
}()

// asCxx gives the language that clang++ reads in place of each kind of C.
var asCxx = map[string]string{"c": "c++", "cpp-output": "c++-cpp-output", "c-header": "c++-header"}

var cxxLanguage = regexp.MustCompile(`c\+\+|clcpp|cuda|hip|pcm`)

// newInput describes an input. Language is the value of the last -x before it.
func (c *Command) newInput(path, language string) Input {
	if language == "" || language == "none" {
		language = languages[filepath.Ext(path)]
		if path == stdinName {
			language = "c" // clang allows that only with -E
		}
		if c.isCxxDriver() {
			language = cmp.Or(asCxx[language], language)
		}
	}
	// LLVM's IR does not say what it was compiled from, so there the driver decides.
	isCxx := cxxLanguage.MatchString(language) || language == "ir" && c.isCxxDriver()
	return Input{Path: path, Language: language, IsCxx: isCxx}
}

func (in Input) isHeader() bool { return strings.Contains(in.Language, "header") }

// IsSource reports whether clang would optimize the input, as it does not a header, assembly or an object.
func (in Input) IsSource() bool {
	return in.Language != "" && !in.isHeader() && !strings.HasPrefix(in.Language, "assembler")
}

func (in Input) isStdin() bool { return in.Path == stdinName || in.Path == "/dev/stdin" }

// hasLanguage reports whether any input is in a language, or in a form of it such as its preprocessed output.
func (c *Command) hasLanguage(language string) bool {
	return slices.ContainsFunc(c.Inputs, func(in Input) bool { return strings.HasPrefix(in.Language, language) })
}
