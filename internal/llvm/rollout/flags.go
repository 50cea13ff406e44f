package rollout

// This file chooses the options with which training compiles a source. It keeps those that shape the code.
// It drops those that write a file, which would be one of the build's, and those that would strip our link.
// A precompiled header fits only the options that it was made with, so its source is included in its place.

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/llvm/clang"
)

// outputOptions are the driver's options that name an output, choose its kind, make another one, or strip it.
var outputOptions = strings.Fields(`-o -c -S -s -M -MM -MD -MMD -MP -MG -MF -MT -MQ -MJ -serialize-diagnostics -save-temps --save-temps
	-ftime-trace -ftime-trace-granularity -ftime-trace-verbose -fstack-usage -ftest-coverage --coverage
	-fsave-optimization-record -foptimization-record-file -foptimization-record-passes -save-stats --save-stats -fproc-stat-report
	-fmodule-output -fmodules-reduced-bmi -fexperimental-modules-reduced-bmi -fmodules-cache-path --precompile
	-dependency-file -dependency-dot -module-dependency-dir -gen-cdb-fragment-path -fthin-link-bitcode -fcrash-diagnostics-dir`)

var (
	// These match the compiler's own options of that kind, which come through -Xclang:
	// those that take the next word, and those that do not.
	innerOutputAndWord = regexp.MustCompile(`^-(M[TQF]|dependency-(file|dot)|module-dependency-dir|split-dwarf-(file|output)|` +
		`(header-include|serialize-diagnostic|diagnostic-log|opt-record|stack-usage)-file)$`)
	innerOutput = regexp.MustCompile(`^-(MP|MG|MM?D|sys-header-deps|stats-file|fmodule-output|fmodules-cache-path|ftime-trace|coverage-(notes|data)-file)(=|$)`)

	// Linkers have too many options that write files to list, so this matches the few that bear on the size.
	linkerSizeOption = regexp.MustCompile(`^--?(icf=|pack-dyn-relocs=|hash-style=|(no-)?eh-frame-hdr$|lto-(O|CGO)\d$|O\d$)`)
)

// flagsOf returns the options of a command for its own input. Headers is the result of precompiledHeaders.
func flagsOf(command *clang.Command, own clang.Input, headers map[string]string) (flags []string) {
	followsOwn := false
	for _, arg := range joinInnerValues(command.Args) {
		isCompiled := func(input clang.Input) bool { return input.Path == arg.Value && input.IsSource() }
		switch {
		case arg.Is(outputOptions...), arg.Is("-Wp,") && strings.HasPrefix(arg.Value, "-M"):
		case isInner(arg) && innerOutput.MatchString(arg.Value), innerOutputAndWord.MatchString(arg.Option):
		case arg.Is("--"), arg.Is("-Werror") && arg.Value == "": // our own options follow, and may draw warnings
		case arg.Is("-x") && followsOwn: // it is for a later input, and our command names the source last
		case arg.Option == "" && slices.ContainsFunc(command.Inputs, isCompiled): // the entry's own source, or another
			followsOwn = followsOwn || arg.Value == own.Path
		case arg.Option == "" && followsOwn && command.Has("-x"): // without its own -x it would be taken for a source
		case arg.Is("-Wl,", "-Xlinker"):
			for option := range strings.SplitSeq(arg.Value, ",") {
				if linkerSizeOption.MatchString(option) {
					flags = append(flags, "-Wl,"+option)
				}
			}
		case arg.Is("-include-pch", "-include", "--include"):
			flags = append(flags, includeAsText(command.Dir, arg, headers)...)
		default:
			flags = append(flags, arg.Words...)
		}
	}
	return flags
}

func isInner(arg clang.Arg) bool { return arg.Is("-Xclang", "-Xpreprocessor") }

// joinInnerValues makes one argument of the likes of -Xclang -include-pch -Xclang FILE, for the options that flagsOf looks for.
func joinInnerValues(args []clang.Arg) (joined []clang.Arg) {
	for i := 0; i < len(args); i++ {
		arg := args[i]
		takesWord := arg.Value == "-include-pch" || innerOutputAndWord.MatchString(arg.Value)
		if isInner(arg) && takesWord && i+1 < len(args) {
			i++
			arg = clang.Arg{Option: arg.Value, Value: args[i].Value, Words: slices.Concat(arg.Words, args[i].Words)}
		}
		joined = append(joined, arg)
	}
	return joined
}

// precompiledHeaders returns the file from which each precompiled header is made.
func precompiledHeaders(entries []entry) map[string]string {
	headers := make(map[string]string)
	for _, e := range entries {
		if !slices.ContainsFunc(e.Arguments, precompiledName.MatchString) {
			continue
		}
		output := clang.Resolve(e.Directory, clang.Parse(e.Directory, e.Arguments).Output())
		if precompiledName.MatchString(output) {
			headers[output] = e.File
		}
	}
	return headers
}

var precompiledName = regexp.MustCompile(`\.[pg]ch$`)

// includeAsText returns what stands for an option that includes a header, so that no precompiled form of it is read.
func includeAsText(dir string, arg clang.Arg, headers map[string]string) []string {
	// Given -include, the driver looks for a precompiled form beside the header. The compiler itself does not.
	asText := func(header string) []string { return []string{"-Xclang", "-include", "-Xclang", header} }
	path := clang.Resolve(dir, arg.Value)
	for _, precompiled := range []string{path, path + ".pch", path + ".gch"} {
		if headers[precompiled] != "" {
			return asText(headers[precompiled])
		}
	}
	switch {
	case arg.Is("-include-pch"): // The database does not say what it was made from.
		return append([]string{"-Xclang", "-fno-validate-pch"}, arg.Words...)
	case exists(path+".pch") || exists(path+".gch"):
		return asText(arg.Value)
	}
	return arg.Words
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
