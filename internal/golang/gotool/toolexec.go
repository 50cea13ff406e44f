package gotool

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	gocache "github.com/rogpeppe/go-internal/cache"
	"github.com/mlpolicy/mlpolicy/internal/golang/toolchain"

	"github.com/mlpolicy/mlpolicy/internal/cache"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// This file serves "mlpolicy toolexec", where the user runs the go command and that runs us.
//
// Under -toolexec nothing of ours outlives one tool, yet every package of a build must be compiled under the policy
// whose hash the go command took for the compiler's version. If the plan, the model or the profile were read again
// for each, an edit in mid-build would leave objects in Go's cache under the wrong key. So only the process that is
// asked for the version reads them. It notes where it stored the setup, and the compilers look that up.

// Toolexec does the work of a -toolexec program: args are any other wrappers, a tool's path and its arguments.
// It may replace this process.
func Toolexec(flags Flags, args []string) (err error) {
	call := splitChain(args)
	if os.Getenv(wire.SetupVariable) != "" { // an outer mlpolicy has seen to it
		return call.replaceProcess()
	}
	if call.asksVersion() {
		if err := checkWrappers(slices.Concat(call.chain, buildPrograms())); err != nil {
			return err
		}
	}
	if call.name == "link" && call.flag("importcfg") != "" {
		if err := checkLink(flags, call); err != nil {
			return err
		}
	}
	// The other tools need little of a policy. The linker finds the rest in the archive of package main.
	s := &setup{Settings: wire.Config{Stock: flags.Policy == Stock, Bisect: flags.Bisect}}
	if call.isCompiler() {
		s, err = sessionSetup(flags, call)
		if err != nil {
			return err
		}
	}
	// The go command asks for the version before it compiles anything, so that is when the compiler gets built.
	if call.isCompiler() && call.asksVersion() {
		if _, err := s.patched(context.Background(), toolchain.Compile, call.dir, os.Getenv, flags.Progress); err != nil {
			return err
		}
	}
	return s.runTool(call, true)
}

// sessionSetup returns the setup of the go command that made a call to the compiler.
func sessionSetup(flags Flags, call toolCall) (*setup, error) {
	// The first compiler writes the setup's path in the build's own work folder. The others follow
	// that, even if a second go command with the same flags has since noted another.
	pin := workFile(call, "mlpolicy.setup")
	if dir, err := os.ReadFile(pin); err == nil && len(dir) > 0 {
		return loadSetup(string(dir))
	}
	parent := findGoProcess()
	keys, err := sessionKeys(flags, parent)
	if err != nil {
		return nil, err
	}
	store, err := goCache()
	if err != nil {
		keys = nil // no go command is running this, so there is no session
	}
	for _, key := range keys {
		if dir, _, err := store.GetBytes(key); err == nil && !call.asksVersion() {
			os.WriteFile(pin, dir, 0o666) // if this fails, the other compilers look it up too
			return loadSetup(string(dir))
		}
	}

	// Only here are the plan, the models and the profile read.
	_, opts, err := parent.options(flags)
	if err != nil {
		return nil, err
	}
	policy, err := Prepare(opts)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		err = errors.Join(err, store.PutBytes(key, []byte(policy.dir)))
	}
	return &policy.setup, err
}

// sessionKeys returns the keys in Go's cache under which the setup's folder is noted. The first is for this very
// go command, if the system lets us tell it from others. The last is for the latest command with the same flags.
func sessionKeys(flags Flags, parent goProcess) (keys []gocache.ActionID, err error) {
	build, err := cache.ThisBuild()
	if err != nil {
		return nil, err
	}
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	key := func(process string) gocache.ActionID {
		words := []string{"mlpolicy session", build, here, process, flags.Policy, flags.Plan, flags.Command, string(flags.Backend), flags.Bisect}
		return sha256.Sum256(fmt.Appendf(nil, "%q %q", words, flags.Profiles))
	}
	if parent.id != "" {
		keys = append(keys, key(parent.id))
	}
	return append(keys, key("")), nil
}

// workFile returns the path of a file in the go command's work folder, or "" if the call is not in one.
func workFile(call toolCall, name string) string {
	work := filepath.Dir(filepath.Dir(call.flag("importcfg")))
	if !strings.HasPrefix(filepath.Base(work), "go-build") {
		return ""
	}
	return filepath.Join(work, name)
}

// checkLink reports on a build when it links a program, since only then are all its packages at hand.
func checkLink(flags Flags, link toolCall) error {
	project, opts, err := findGoProcess().options(flags)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // the compiler found the files, but shared libraries are linked in another folder
	}
	if err != nil {
		return err
	}
	config, err := os.ReadFile(link.flag("importcfg"))
	if err != nil {
		return err
	}
	packages := importedPackages(config)
	if failure := opts.modelFailure(packages); failure != "" && claim(workFile(link, "mlpolicy.warned")) {
		opts.Warnf("%s", failure)
	}
	program := os.Getenv("TOOLEXEC_IMPORTPATH")
	if strings.HasSuffix(program, ".test") {
		return nil // it holds only a part of the code
	}
	if err := project.checkCommands(context.Background(), new(commandLine)); err != nil {
		return err
	}
	if slices.Contains(project.File.Entries.Commands(), program) && !slices.Contains(opts.Plan.Entries.Commands(), program) && opts.Model != Stock {
		err := opts.stale("%s has lines for %s, which were not used: build that command on its own, with --command %[2]s", project.File.Path, program)
		if err != nil {
			return err
		}
	}
	return opts.CheckMatches(packages)
}

// claim reports whether this process is the first to ask for a file.
func claim(path string) bool {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o666)
	f.Close()
	return !errors.Is(err, fs.ErrExist)
}

// A goProcess is the go command that runs this process as a tool. Only Linux tells us of it.
type goProcess struct {
	id   string // that no other process has
	args []string
}

// ancestors yields the ID and the command line of each process above this one, from the nearest.
func ancestors() iter.Seq2[string, []string] {
	// The fields of /proc/PID/stat, from the one after the name.
	const parentField, startField = 1, 19
	return func(yield func(string, []string) bool) {
		host, _ := os.Hostname() // containers may share a cache
		for pid := strconv.Itoa(os.Getppid()); ; {
			stat, statErr := os.ReadFile("/proc/" + pid + "/stat")
			line, lineErr := os.ReadFile("/proc/" + pid + "/cmdline")
			fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
			if statErr != nil || lineErr != nil || len(fields) <= startField {
				return
			}
			args := strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
			if !yield(host+" "+pid+" "+fields[startField], args) {
				return
			}
			pid = fields[parentField]
		}
	}
}

func findGoProcess() goProcess {
	// The go command may have run a script, which ran us.
	for id, args := range ancestors() {
		if filepath.Base(args[0]) == "go" {
			return goProcess{id: id, args: args[1:]}
		}
	}
	return goProcess{}
}

// buildPrograms returns the programs above this one, as far as the one that ran the go command.
func buildPrograms() (programs []string) {
	previous := ""
	for _, args := range ancestors() {
		programs = append(programs, args[0])
		if previous == "go" {
			break
		}
		previous = filepath.Base(args[0])
	}
	return programs
}

// options returns the policy for the go command's build.
func (g goProcess) options(flags Flags) (*Project, Options, error) {
	line := parseCommandLine(g.args)
	line.chdir = nil // it has moved there already
	project, err := openProject(flags, line)
	if err != nil {
		return nil, Options{}, err
	}
	var commands []string
	if line.compiles() {
		commands, _ = project.listCommands(context.Background(), line)
	}
	opts, err := project.Options(sole(commands))
	return project, opts, err
}
