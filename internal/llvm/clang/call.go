package clang

// A call is what package host sees of clang. This file puts LLVM's options into the user's command,
// and tells the host what it cannot learn over the pipes: which sources are compiled, and whether they may be tagged.

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/llvm/host"
	"github.com/mlpolicy/mlpolicy/internal/llvm/lto"
	"github.com/mlpolicy/mlpolicy/internal/llvm/remarks"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// A call is a command and the files that it runs on. It is a [host.Compiler].
type call struct {
	*Command
	ctx            context.Context // nil for a call that only a signal stops
	stdin          io.Reader
	stdout, stderr io.Writer
	// source, unless it is nil, is read in place of stdin by each process.
	source []byte
	// bypassesCaches is set to write logs, since an object from a cache comes with no decisions.
	bypassesCaches bool
	// record, if it is set, is where clang is to report on its register allocation.
	record string
	// link is set while the linker is to run our passes.
	link *lto.Link
	// replacesInliner is set where a model is to answer for the inliner of full LTO, which has no tags.
	replacesInliner bool
}

func (c *call) Name() string { return c.Compiler() }

func (c *call) MisplacesDefault() (bool, error) { return probe(c.Prefix) }

func (c *call) Process(asking, tagging []string) *exec.Cmd {
	words := slices.Concat(c.Prefix, c.arguments(asking, tagging))
	process := exec.CommandContext(cmp.Or(c.ctx, context.Background()), words[0], words[1:]...)
	process.Dir = c.Dir
	process.Stdin, process.Stdout, process.Stderr = c.stdin, c.stdout, c.stderr
	if c.source != nil {
		process.Stdin = bytes.NewReader(c.source)
	}
	if c.bypassesCaches {
		process.Env = append(process.Environ(), "CCACHE_DISABLE=1")
	}
	return process
}

// arguments returns the user's arguments, untouched, with those that give LLVM more options.
func (c *call) arguments(asking, tagging []string) []string {
	isPrivateTool := len(c.written) > 0 && strings.HasPrefix(c.written[0], "-cc1") // not clang's driver
	if len(asking)+len(tagging) == 0 || isPrivateTool {
		return c.written
	}
	forLinker := asking
	if c.link != nil {
		forLinker, tagging = slices.Concat(asking, tagging), nil
	}
	// A call that only links or assembles would warn of these arguments, which -Werror makes fatal.
	forCompiler := []string{"--start-no-unused-arguments"}
	for _, option := range slices.Concat(asking, tagging) {
		// The driver would hand a plain -mllvm to some linkers too, whose threads would share the pipe.
		forCompiler = append(forCompiler, "-Xclang", "-mllvm", "-Xclang", option)
	}
	if c.record != "" {
		forCompiler = append(forCompiler, remarks.Options(remarks.Allocator, c.record)...)
	}
	forCompiler = append(forCompiler, "--end-no-unused-arguments")

	// The linker's arguments follow the user's options, to override the number of threads.
	return slices.Concat(forCompiler, withOptions(c.written, c.linkerArguments(forLinker)))
}

// withOptions returns clang's arguments with more options after their own.
func withOptions(words, options []string) []string {
	end := 0
	for _, arg := range splitArgs(words) {
		if arg.Is(endOfOptions) {
			break
		}
		end += len(arg.Words)
	}
	return slices.Concat(words[:end], options, words[end:])
}

func (c *call) Units(point *policies.Point) host.Units {
	linksCxx := c.isCxxDriver() || cxxLanguage.MatchString(c.last("-x").Value)
	units := host.Units{Link: host.Unit{Name: c.Output(), IsCxx: linksCxx}}
	if point == llvm.Inline && c.link != nil {
		return units
	}
	if point != llvm.Inline && c.LTO() != NoLTO && !c.Has("-ffat-lto-objects") {
		return units // the sources become bitcode, and get their registers only in the linker
	}
	for _, input := range c.Inputs {
		if !input.IsSource() {
			continue
		}
		if input.isStdin() {
			input.Path = stdinName
		}
		units.Sources = append(units.Sources, host.Unit{Name: input.Path, IsCxx: input.IsCxx})
	}
	return units
}

// Under these options a tag would do harm. Each pattern matches the start of an option's name.
var (
	// The tags would stay in bitcode, for another inliner to read.
	keepsBitcode = `-flto|-emit-llvm|-fembed-bitcode|-fgpu-rdc|--offload|-fopenmp-targets|--hip-link`
	// With a profile, more inliners run.
	usesProfile = `-fprofile-(generate|use|instr-use|sample-use)|-fcs-profile-|-fauto-profile|-fmemory-profile-use`
	// No two functions would be alike.
	comparesFunctions = `-fmerge-functions`
	// Tagging sets these options of LLVM itself.
	printsModules = `--?(print-(before|after|changed)|filter-print-funcs|ir-dump-directory|forceattrs-csv-path)`

	forbidsTags = regexp.MustCompile(`^(` + keepsBitcode + `|` + usesProfile + `|` + comparesFunctions + `|` + printsModules + `)`)
	gpuTarget   = regexp.MustCompile(`^(amdgcn|r600|nvptx|spir)`)
)

func (c *call) AllowsTags() bool {
	isForGPU := gpuTarget.MatchString(c.Target()) || c.hasLanguage("cuda") || c.hasLanguage("hip")
	// When LLVM optimizes for speed, the cost also says which functions to specialize.
	return c.isForSize() && c.LTO() == NoLTO && !isForGPU && !c.passesOn(forbidsTags)
}

// passesOn reports whether a pattern matches any option, or anything that the driver is to pass on to the compiler.
// It leaves out the driver's -flto, which a later -fno-lto may undo.
func (c *Command) passesOn(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(c.effective, func(arg Arg) bool {
		if arg.isPassedOn() {
			return pattern.MatchString(arg.Value)
		}
		return !arg.Is("-flto") && pattern.MatchString(arg.Option)
	})
}
