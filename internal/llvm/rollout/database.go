package rollout

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

	project := Project{Name: name}
	seen := make(map[string]bool)
	for i, e := range entries {
		if len(e.Arguments) == 0 {
			e.Arguments = clang.SplitWords(e.Command)
		}
		if e.File == "" || len(e.Arguments) == 0 {
			return Project{}, fmt.Errorf("%s: entry %d lacks a file or a command", path, i+1)
		}
		e.Directory = resolve(base, e.Directory)
		e.File = resolve(e.Directory, e.File)
		// A library is often built twice, static and shared. Assembly has nothing to inline.
		if seen[e.File] || !clang.IsSource(e.File) || slices.Contains(e.Arguments, "-cc1") {
			continue
		}
		seen[e.File] = true
		source, err := newSource(e)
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

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// The flags that name an output or make another. Left in, they would overwrite the build's own files.
var (
	outputFlags         = strings.Fields("-c -S -M -MM -MD -MMD -MP -MG -- -Werror")
	outputFlagsWithFile = strings.Fields("-o --output -MF -MT -MQ -MJ --serialize-diagnostics")
	outputPrefixes      = strings.Fields("-o --output= -MF -MT -MQ -MJ -Wp,-M -save-temps --save-temps -ftime-trace -fsave-optimization-record -foptimization-record -fstack-usage -ftest-coverage --coverage")
)

func newSource(e entry) (Source, error) {
	contents, err := os.ReadFile(e.File)
	if err != nil {
		return Source{}, fmt.Errorf("%w; if the build generates that source, run the build first", err)
	}
	compiler, args := clang.SplitCommand(e.Arguments)
	if strings.ContainsRune(compiler[0], filepath.Separator) {
		compiler[0] = resolve(e.Directory, compiler[0])
	}
	s := Source{Dir: e.Directory, Path: e.File, Hash: fmt.Sprintf("%x", xxh3.Hash(contents)), Compiler: compiler}

	args = clang.ExpandResponseFiles(e.Directory, args)
	for i := 0; i < len(args); i++ {
		arg := args[i]
		hasPrefix := func(prefix string) bool { return strings.HasPrefix(arg, prefix) }
		switch {
		case arg == "-Xclang" || arg == "-include":
			s.Flags = append(s.Flags, args[i:min(i+2, len(args))]...)
			i++
		case slices.Contains(outputFlagsWithFile, arg):
			i++
		case slices.Contains(outputFlags, arg), slices.ContainsFunc(outputPrefixes, hasPrefix):
		case clang.IsSource(arg): // the entry's own, or another of the same command
		default:
			s.Flags = append(s.Flags, arg)
		}
	}
	s.IsCxx = clang.IsCxx(slices.Concat(compiler, s.Flags, []string{s.Path}))
	return s, nil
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
	small := []string{level, "-ffunction-sections", "-fdata-sections", "-funique-section-names", "-g0", "-fno-lto", "-w", "-Qunused-arguments"}
	return slices.Concat(s.Compiler, s.Flags, small, more)
}

// driverMode makes clang act as clang++ for C++, since neither bitcode nor an object says what its language was.
func (s *Source) driverMode() string {
	if s.IsCxx {
		return "--driver-mode=g++"
	}
	return "--driver-mode=gcc"
}
