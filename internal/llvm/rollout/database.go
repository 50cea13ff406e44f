package rollout

// This file reads a compilation database, the compile_commands.json that CMake and others write. From each
// entry it keeps the compiler and the options that shape the code, as flags.go chooses them.

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/llvm/clang"
)

// A Project is the sources of one compilation database. They are linked together.
type Project struct {
	Name    string   `json:"name"`
	Sources []Source `json:"sources"`
}

// A Source is a file, and how its build compiles it.
type Source struct {
	Dir      string   `json:"dir"`
	Path     string   `json:"path"`
	Hash     string   `json:"hash"`     // of its contents
	Compiler []string `json:"compiler"` // with any launcher
	Flags    []string `json:"flags"`    // without the source, and without any output
	IsCxx    bool     `json:"is_cxx"`

	NoExceptions bool      `json:"no_exceptions,omitempty"`
	LTO          clang.LTO `json:"lto,omitempty"`
}

// An entry is one of those in a compile_commands.json. It has either a command or its arguments.
type entry struct {
	Directory, File, Command string
	Arguments                []string
}

// ReadProject reads a compilation database, or the compile_commands.json in a folder.
func ReadProject(name string) (Project, error) {
	path := name
	info, err := os.Stat(name)
	if err == nil && info.IsDir() {
		path = filepath.Join(name, "compile_commands.json")
	}
	text, err := files.ReadText(path)
	if err != nil {
		return Project{}, err
	}
	var entries []entry
	if err := json.Unmarshal(bytes.TrimSpace(text), &entries); err != nil {
		return Project{}, fmt.Errorf("%s is not a compilation database, such as CMake writes with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON: %w", path, err)
	}
	base, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return Project{}, err
	}

	for i := range entries {
		if !entries[i].complete(base) {
			return Project{}, fmt.Errorf("%s: entry %d lacks a file or a command", path, i+1)
		}
	}
	headers := precompiledHeaders(entries)

	project := Project{Name: name}
	seen := make(map[string]bool)
	for _, e := range entries {
		// A library is often built twice, static and shared. Assembly and headers have nothing to inline.
		command, input := e.parse()
		if seen[e.File] || !input.IsSource() || command.Has("-cc1") {
			continue
		}
		seen[e.File] = true
		source, err := newSource(e, command, input, headers)
		if err != nil {
			return Project{}, fmt.Errorf("%s: %w", path, err)
		}
		project.Sources = append(project.Sources, source)
	}
	if len(project.Sources) == 0 {
		return Project{}, fmt.Errorf("%s has no C or C++ source", path)
	}
	return project, nil
}

// complete gives the entry its arguments and absolute paths. It reports whether it has both a file and a command.
func (e *entry) complete(base string) bool {
	if len(e.Arguments) == 0 {
		e.Arguments = clang.SplitWords(e.Command)
	}
	e.Arguments = clang.WithoutCC(e.Arguments)
	if e.File == "" || len(e.Arguments) == 0 {
		return false
	}
	e.Directory = clang.Resolve(base, e.Directory)
	e.File = clang.Resolve(e.Directory, e.File)
	return true
}

// parse reads the entry's command, and finds the entry's file among its inputs.
func (e entry) parse() (*clang.Command, clang.Input) {
	command := clang.Parse(e.Directory, e.Arguments)
	for _, input := range command.Inputs {
		if clang.Resolve(e.Directory, input.Path) == e.File {
			return command, input
		}
	}
	// The command reaches the file by another path, as through a link. Naming it once more shows its language.
	again := clang.Parse(e.Directory, slices.Concat(e.Arguments, []string{e.File})).Inputs
	if len(again) == len(command.Inputs) { // the command ends with an option that lacks its value
		return command, clang.Input{}
	}
	return command, again[len(again)-1]
}

func newSource(e entry, command *clang.Command, own clang.Input, headers map[string]string) (Source, error) {
	contents, err := os.ReadFile(e.File)
	if err != nil {
		return Source{}, fmt.Errorf("%w; if the build generates that source, run the build first", err)
	}
	return Source{
		Dir:          e.Directory,
		Path:         e.File,
		Hash:         fmt.Sprintf("%x", xxh3.Hash(contents)),
		Compiler:     clang.WithoutCaches(command.Prefix),
		Flags:        flagsOf(command, own, headers),
		IsCxx:        own.IsCxx,
		NoExceptions: own.IsCxx && command.DisablesExceptions(),
		LTO:          command.LTO(),
	}, nil
}

// command returns the source's command for a small build, followed by more arguments.
// Each function gets sections of its own, which is what lets it be measured and dropped.
func (s *Source) command(more ...string) []string {
	level := "-Oz"
	for _, flag := range s.Flags {
		if flag == "-Os" || flag == "-Oz" {
			level = flag
		}
	}
	small := []string{level, "-ffunction-sections", "-fdata-sections", "-funique-section-names"}
	return slices.Concat(s.Compiler, s.Flags, small, commonFlags, more)
}

// commonFlags make any of our compilations quick and quiet, and its result an ordinary object.
var commonFlags = []string{"-g0", "-fno-lto", "-w", "-Qunused-arguments"}

// ltoFlags has the option for each kind of link-time optimization.
var ltoFlags = map[clang.LTO]string{clang.NoLTO: "-fno-lto", clang.ThinLTO: "-flto=thin", clang.FullLTO: "-flto"}

// lto returns the kind of link-time optimization that the project's link needs.
func (p Project) lto() (kind clang.LTO) {
	for _, source := range p.Sources {
		kind = max(kind, source.LTO)
	}
	return kind
}

// driverMode makes clang act as clang++ for C++, since neither bitcode nor an object says what its language was.
func (s *Source) driverMode() string {
	if s.IsCxx {
		return "--driver-mode=g++"
	}
	return "--driver-mode=gcc"
}
