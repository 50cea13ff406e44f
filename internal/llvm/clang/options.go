package clang

// This file splits the arguments of clang's driver into options and inputs, as the driver does.
//
// Clang has thousands of options, but all that matters for splitting is which of them take the next
// word. Those are listed here, with the other spellings of the few options that we read.
// TestOptionTable compares all this with the table from which clang 19 and 22 are built.

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// An Arg is an option with its value, or an input.
type Arg struct {
	// Option is the option's usual name, without any "=". It is "-o" for all of -oFILE, -o FILE and --output=FILE.
	// For an input it is empty.
	Option string
	Value  string   // for an input, its path
	Words  []string // as they were written
}

// Is reports whether a is one of the given options.
func (a Arg) Is(options ...string) bool { return slices.Contains(options, a.Option) }

// isPassedOn reports whether the value of a is itself an option, which the driver hands to the compiler.
func (a Arg) isPassedOn() bool {
	return a.Is("-Xclang", "-mllvm") || strings.HasPrefix(a.Option, "-Xarch_")
}

// separateValues gives the number of words that an option takes after its own.
var separateValues = func() map[string]int {
	counts := map[string]int{
		"-sectobjectsymbols": 2, "-segaddr": 2,
		"-sectalign": 3, "-sectcreate": 3, "-sectorder": 3, "-segcreate": 3, "-segprot": 3,
	}
	for option := range strings.FieldsSeq(takeOneWord) {
		counts[option] = 1
	}
	return counts
}()

const takeOneWord = `
	-A -B -D -F -G -I -L -MF -MJ -MQ -MT -T -U -V -b -e -l -o -u -x -z
	-Xanalyzer -Xassembler -Xclang -Xclangas -Xcuda-fatbinary -Xcuda-ptxas -Xlinker -Xopenmp-target -Xpreprocessor -Zlinker-input
	-Xmicrosoft-visualc-tools-root -Xmicrosoft-visualc-tools-version -Xmicrosoft-windows-sdk-root -Xmicrosoft-windows-sdk-version
	-Xmicrosoft-windows-sys-root -alias_list -allowable_client -arch -arch_only -arcmt-migrate-report-output -bundle_loader
	-ccc-arcmt-migrate -ccc-gcc-name -ccc-install-dir -ccc-objcmt-migrate -client_name -compatibility_version -current_version
	-cxx-isystem -darwin-target-variant -darwin-target-variant-triple -dependency-dot -dependency-file -dsym-dir -dumpdir -dylib_file
	-dylinker_install_name -exported_symbols_list -fdebug-compilation-dir -fexperimental-openacc-macro-override -filelist
	-fmodule-implementation-of -fmodules-user-build-path -fnew-alignment -force_load -framework -ftrapv-handler -gen-cdb-fragment-path
	-hlsl-entry -iapinotes-modules -idirafter -iframework -iframeworkwithsysroot -imacros -image_base -imultilib -include -include-pch
	-init -install_name -interface-stub-version= -iprefix -iquote -isysroot -isystem -isystem-after -ivfsoverlay -iwithprefix
	-iwithprefixbefore -iwithsysroot -lazy_framework -lazy_library -meabi -mllvm -mmlir -module-dependency-dir -mthread-model
	-multiply_defined -multiply_defined_unused -object-file-name -pagezero_size -read_only_relocs -reexport_framework -reexport_library
	-resource-dir -rpath -seg1addr -seg_addr_table -seg_addr_table_filename -segs_read_only_addr -segs_read_write_addr
	-serialize-diagnostics -specs -stdlib++-isystem -sub_library -sub_umbrella -target -umbrella -undefined -unexported_symbols_list
	-validator-version -vfsoverlay -weak_framework -weak_library -weak_reference_mismatches -working-directory
	--CLASSPATH --analyzer-output --assert --bootclasspath --classpath --config --define-macro --dyld-prefix --encoding --extdirs
	--for-linker --force-link --imacros --include --include-directory --include-directory-after --include-prefix --include-with-prefix
	--include-with-prefix-after --include-with-prefix-before --language --library-directory --mhwdiv --no-system-header-prefix --output
	--output-class-directory --param --prefix --print-file-name --print-prog-name --resource --rtlib --serialize-diagnostics --specs
	--std --stdlib --sysroot --system-header-prefix --undefine-macro --vfsoverlay`

// takesSuffixAndWord matches the options that go on in their own word and also take the next, as -Xarch_arm64 -O2 does.
var takesSuffixAndWord = regexp.MustCompile(`^-X(arch_|offload-linker|openmp-target=)`)

var (
	// joinedOption matches the options that we read whose value may follow without an "=".
	joinedOption = regexp.MustCompile(`^-(o|x|O|M[FJQT]|Wl,|Wp,)`)
	// looksJoined matches the other options that happen to start like one of those.
	looksJoined = regexp.MustCompile(`^-(object$|object-file-name(=|$)|objcmt-|ObjC(\+\+)?$)`)
)

// usualNames maps the other spellings of the options that we read.
var usualNames = map[string]string{
	"--assemble": "-S", "--compile": "-c", "--preprocess": "-E",
	"--output": "-o", "--language": "-x", "--optimize": "-O", "-target": "--target", "--for-linker": "-Xlinker",
	"--dependencies": "-M", "--user-dependencies": "-MM", "--write-dependencies": "-MD", "--write-user-dependencies": "-MMD",
	"--print-missing-file-dependencies": "-MG", "--serialize-diagnostics": "-serialize-diagnostics",
	"--cuda-host-only": "--offload-host-only", "-fsycl-host-only": "--offload-host-only", "--cuda-gpu-arch": "--offload-arch",
}

// endOfOptions makes an input of every word after it.
const endOfOptions = "--"

// splitArgs groups words into options and inputs.
func splitArgs(words []string) (args []Arg) {
	optionsEnded := false
	for len(words) > 0 {
		arg := Arg{Value: words[0], Words: words[:1]}
		if !optionsEnded && strings.HasPrefix(words[0], "-") && words[0] != stdinName {
			arg = firstOption(words)
			optionsEnded = arg.Is(endOfOptions)
		}
		args = append(args, arg)
		words = words[len(arg.Words):]
	}
	return args
}

// firstOption reads the option that words start with. If its value is missing, clang will say so.
func firstOption(words []string) Arg {
	word := words[0]
	count := separateValues[word]
	if takesSuffixAndWord.MatchString(word) {
		count = 1
	}
	arg := Arg{Words: words[:min(1+count, len(words))]}
	joined := joinedOption.FindString(word)
	switch {
	case count > 0:
		arg.Option, arg.Value = word, strings.Join(arg.Words[1:], " ")
	case joined != "" && !looksJoined.MatchString(word):
		arg.Option, arg.Value = joined, word[len(joined):]
	default:
		arg.Option, arg.Value, _ = strings.Cut(word, "=")
	}
	arg.Option = cmp.Or(usualNames[arg.Option], arg.Option)
	return arg
}
