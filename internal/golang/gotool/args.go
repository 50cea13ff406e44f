package gotool

// This file reads the go command's arguments, as far as a policy needs: which packages are built, which flags change
// the compiled code, and whether the user has a -toolexec of their own. Everything else passes through unchanged.

import (
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/toolchain"
)

// A commandLine is the arguments of a go command, taken apart as far as a policy needs.
type commandLine struct {
	chdir []string // -C and its value, which must come first
	verb  string
	args  []string // those after the verb, without -C and -toolexec

	toolexec   *string  // the user's own
	flags      []string // each as -name or -name=value
	buildFlags []string // those that change what is compiled
	packages   []string
}

// The go command's flags, as far as it takes to tell where each ends and which matter to the compiler.
var (
	compileSwitches = strings.Fields("asan cover linkshared modcacherw msan race trimpath")
	compileOptions  = strings.Fields(`asmflags buildmode compiler covermode coverpkg gccgoflags gcflags
		installsuffix ldflags mod modfile overlay p pgo pkgdir tags`)
	otherSwitches = strings.Fields("a artifacts benchmem buildvcs c failfast fullpath json n short v work x")
	otherOptions  = strings.Fields(`bench benchtime blockprofile blockprofilerate count coverprofile cpu cpuprofile
		debug-actiongraph debug-runtime-trace debug-trace exec fuzz fuzzminimizetime fuzztime list memprofile
		memprofilerate mutexprofile mutexprofilefraction o outputdir parallel run shuffle skip timeout toolexec trace vet`)
)

// Compiles reports whether the go command with these arguments builds programs, and so takes a policy.
func Compiles(args []string) bool { return parseCommandLine(args).compiles() }

func (c *commandLine) compiles() bool {
	return slices.Contains([]string{"build", "install", "run", "test"}, c.verb)
}

// parseCommandLine never fails: what it does not understand is left for the go command to refuse.
func parseCommandLine(args []string) *commandLine {
	c := new(commandLine)
	args = c.takeChdir(args)
	if len(args) == 0 {
		return c
	}
	c.verb, args = args[0], args[1:]
	if c.chdir == nil {
		args = c.takeChdir(args)
	}
	// Only go test takes flags after the packages. It hands those that it does not know to the test.
	test := c.verb == "test"
	listed := false     // the list of packages has ended
	mayBeValue := false // the last argument was a test's own flag, which may take the next
	for len(args) > 0 && args[0] != "--" {
		name, _, hasValue := parseFlag(args[0])
		isFlag := name != ""
		if name == "args" || !isFlag && (!test || listed && !mayBeValue) {
			break
		}
		n := 1
		takesValue := slices.Contains(compileOptions, name) || slices.Contains(otherOptions, name)
		if takesValue && !hasValue && len(args) > 1 {
			n = 2
		}
		known := c.takeFlag(args[:n])
		if !isFlag && !listed {
			c.packages = append(c.packages, args[0])
		}
		listed = listed || isFlag && (!known || c.packages != nil)
		mayBeValue = isFlag && !known && !hasValue
		args = args[n:]
	}
	c.args = append(c.args, args...)
	if !test {
		c.packages = operands(c.verb, args)
	}
	return c
}

// takeChdir takes a -C flag from the start of args, and returns the rest.
func (c *commandLine) takeChdir(args []string) []string {
	if len(args) > 0 {
		name, _, hasValue := parseFlag(args[0])
		if name == "C" {
			n := min(2, len(args))
			if hasValue {
				n = 1
			}
			c.chdir, args = args[:n], args[n:]
		}
	}
	return args
}

// takeFlag adds one argument, or a flag and its value, to the lists that it belongs in.
// It reports whether it is a flag that the go command knows.
func (c *commandLine) takeFlag(words []string) (known bool) {
	name, value, hasValue := parseFlag(words[0])
	if len(words) == 2 {
		value, hasValue = words[1], true
	}
	if name == "toolexec" && hasValue {
		c.toolexec = &value
		return true
	}
	c.args = append(c.args, words...)
	if name != "" {
		c.flags = append(c.flags, strings.Join(words, "="))
	}
	if slices.Contains(compileSwitches, name) || slices.Contains(compileOptions, name) {
		c.buildFlags = append(c.buildFlags, words...)
		return true
	}
	return slices.Contains(otherSwitches, name) || slices.Contains(otherOptions, name)
}

// parseFlag returns an empty name if arg is not a flag.
func parseFlag(arg string) (name, value string, hasValue bool) {
	name, ok := strings.CutPrefix(arg, "-")
	if !ok {
		return "", "", false
	}
	name, value, hasValue = strings.Cut(strings.TrimPrefix(name, "-"), "=")
	return strings.TrimPrefix(name, "test."), value, hasValue
}

// operands returns the packages among the arguments that follow the flags.
func operands(verb string, args []string) []string {
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if verb != "run" || len(args) == 0 {
		return args
	}
	// Go run takes either one package or some .go files. The arguments after that are the program's own.
	files := slices.IndexFunc(args, func(arg string) bool { return !strings.HasSuffix(arg, ".go") })
	if files < 0 {
		return args
	}
	return args[:max(files, 1)]
}

// versioned reports whether the command names pkg@version, and so ignores the current module.
func (c *commandLine) versioned() bool {
	return (c.verb == "install" || c.verb == "run") && slices.ContainsFunc(c.packages, func(pkg string) bool {
		return strings.Contains(pkg, "@") && !build.IsLocalImport(pkg) && !filepath.IsAbs(pkg)
	})
}

// unversioned returns the packages without their versions.
func (c *commandLine) unversioned() (paths []string) {
	for _, pkg := range c.packages {
		path, _, _ := strings.Cut(pkg, "@")
		paths = append(paths, path)
	}
	return paths
}

// folder returns the folder that the go command works in, as a path from the current one.
func (c *commandLine) folder() string {
	if c.chdir == nil {
		return "."
	}
	_, dir, _ := parseFlag(strings.Join(c.chdir, "="))
	return dir
}

// lookup returns the last value of a flag, from the command line or else from GOFLAGS. A bare flag is "true".
func (c *commandLine) lookup(name, goflags string) string {
	defaults, _ := toolchain.SplitWords(goflags) // the go command reports any error
	for _, flag := range slices.Backward(slices.Concat(defaults, c.flags)) {
		found, value, hasValue := parseFlag(flag)
		if found == name && hasValue {
			return value
		}
		if found == name {
			return "true"
		}
	}
	return ""
}

func (c *commandLine) isSet(name, goflags string) bool {
	set, _ := strconv.ParseBool(c.lookup(name, goflags))
	return set
}

// keepsEveryProgram reports whether the command writes a file for each main package, however many it names.
func (c *commandLine) keepsEveryProgram() bool {
	out := c.lookup("o", "")
	if c.verb != "build" || out == "" {
		return c.verb == "install" && !c.versioned()
	}
	path := out
	if !filepath.IsAbs(out) {
		path = filepath.Join(c.folder(), out)
	}
	info, err := os.Stat(path)
	return os.IsPathSeparator(out[len(out)-1]) || err == nil && info.IsDir()
}

// withPackages returns the arguments of a go build or go install, with other packages in place of its own.
func (c *commandLine) withPackages(packages []string) []string {
	args := slices.Concat(c.chdir, []string{c.verb})
	if c.toolexec != nil {
		args = append(args, "-toolexec="+*c.toolexec)
	}
	return slices.Concat(args, c.args[:len(c.args)-len(c.packages)], packages)
}

// userToolexec returns the words of the user's own -toolexec, from the command line or else from GOFLAGS.
func (c *commandLine) userToolexec(goflags string) ([]string, error) {
	if c.toolexec != nil {
		return toolchain.SplitWords(*c.toolexec)
	}
	if _, err := toolchain.SplitWords(goflags); err != nil {
		return nil, fmt.Errorf("GOFLAGS: %w", err)
	}
	return toolchain.SplitWords(c.lookup("toolexec", goflags))
}

// WithLinkFlags returns flags for go build with more words for the linker, after any that they or GOFLAGS give it.
func WithLinkFlags(flags []string, goflags, more string) []string {
	given := parseCommandLine(append([]string{"build"}, flags...)).lookup("ldflags", goflags)
	return append(slices.Clone(flags), "-ldflags="+strings.TrimSpace(given+" "+more))
}

// WithoutPolicy returns args, after a flag that undoes any "mlpolicy toolexec" in GOFLAGS.
// A build that is meant to be stock would otherwise get the policy too.
func WithoutPolicy(goflags string, args ...string) []string {
	words, _ := new(commandLine).userToolexec(goflags) // the go command reports any error
	if slices.Contains(words, "toolexec") {
		return append([]string{"-toolexec="}, args...)
	}
	return args
}
