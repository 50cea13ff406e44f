// Measure compares builds of real programs with stock Go, and prints the tables of README.md and docs/bundled.md.
// Run it at the root of the repository, on Linux.
//
//	go run ./internal/golang/measure [flags] FOLDER
//
// It builds each program in each way, and then measures stripped size, gzipped size, CPU time and allocations.
// It fails if a timed binary's output differs from stock's. The flag -builds takes a list of these:
//
//	stock           go build, which is always measured
//	control         stock again, so its change in time is noise, and its interval should hold zero
//	l               go build -gcflags=all=-l
//	pgo             go build -pgo, with a profile from other input than is timed
//	shapes          the code shapes of the policy size, with the stock compiler's answers in place of its inliner
//	only=A+B        the parts A and B of the code shape compact in every function, and all else as stock
//	POLICY          mlpolicy go --policy POLICY, a bundled name or a folder
//	POLICY+profile  the same with --profile
//
// FOLDER keeps the profiles, binaries and times, so a run goes on where an earlier one stopped. A busy machine can build
// with -runs 0, and a quiet one can then time. A change to mlpolicy or a policy is noticed, but one to Go,
// the programs or their workloads needs a new FOLDER.
//
// The programs are those of models/size/heldout, which must have no part in choosing a policy or its settings.
// For that there is -training, which takes those of models/size/corpus. They have one input each, and print nothing.
package main

import (
	"flag"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/node"
)

var (
	buildNames   = flag.String("builds", "size,speed,size+profile,pgo,l,shapes,control", "the `list` of builds to compare with stock")
	programNames = flag.String("programs", "", "the `list` of programs (default: all)")
	training     = flag.Bool("training", false, "measure the training programs, not the held-out ones")
	runs         = flag.Int("runs", 48, "how often to time each binary; 0 only builds, and prints the sizes")
	target       = flag.String("target", "", "build for this `GOOS/GOARCH`, and measure only sizes; js/wasm and wasip1/wasm are also timed, under node")
	check        = flag.String("check", "", "only compare the instructions that the reward predicts for this `policy` with cachegrind's count, on training programs")
)

// An experiment is some builds of some programs.
type experiment struct {
	folder   string
	module   string // the programs' folder in the repository
	commands string // the pattern of their main packages there
	programs []program
	builds   []build  // stock is the first
	launcher []string // what runs the binaries of another target, if they are timed
}

func main() {
	gotool.RunShim()
	log.SetFlags(0)
	flag.Parse()
	if flag.NArg() != 1 || *runs < 0 || *target != "" && !strings.Contains(*target, "/") {
		log.Fatal("usage: measure [flags] FOLDER; -h lists the flags")
	}
	if _, err := os.Stat(corpusModule); err != nil {
		log.Fatalf("run this at the root of the repository: %v", err)
	}
	exitOn(os.Setenv("CGO_ENABLED", "0"))

	e := newExperiment(must(filepath.Abs(flag.Arg(0))))
	if *check != "" {
		e.checkReward(*check)
		return
	}
	if goos, isWasm := strings.CutSuffix(*target, "/wasm"); isWasm && *runs > 0 {
		e.launcher = node.Launcher(goos, output(".", "go", "env", "GOROOT"))
		must(exec.LookPath(e.launcher[0]))
	}
	e.builds = e.parseBuilds(*buildNames)
	for i, b := range e.builds {
		e.builds[i].target = *target
		if b.policy != "" {
			e.builds[i].version = e.policyVersion(b.policy)
		}
	}
	e.buildAll()

	quantities := []quantity{
		{name: "Stripped size", format: "%.2f MB", compare: e.byBuild(e.strippedSize)},
		{name: "Gzipped size", format: "%.2f MB", compare: e.byBuild(e.gzippedSize)},
	}
	if *runs > 0 && (*target == "" || e.launcher != nil) {
		quantities = append(quantities, quantity{name: "CPU time", format: "%.2f s", compare: e.times, noisy: true})
	}
	if *runs > 0 && *target == "" {
		quantities = append(quantities, quantity{name: "Allocations", format: "%.0f", compare: e.byBuild(e.allocations)})
	}
	e.report(quantities)
}

func newExperiment(folder string) *experiment {
	e := &experiment{module: heldOutModule, commands: "tool", programs: heldOutPrograms}
	if *training || *check != "" {
		e.module, e.commands, e.programs = corpusModule, "./train/...", trainingPrograms()
	}
	e.folder = filepath.Join(folder, filepath.Base(e.module))
	if *programNames == "" {
		return e
	}
	var chosen []program
	for name := range strings.SplitSeq(*programNames, ",") {
		i := slices.IndexFunc(e.programs, func(p program) bool { return p.name == name })
		if i < 0 {
			log.Fatalf("%s has no program %q", e.module, name)
		}
		chosen = append(chosen, e.programs[i])
	}
	e.programs = chosen
	return e
}

// path returns the path of a file in the experiment's folder, and makes the folders on the way.
func (e *experiment) path(elements ...string) string {
	path := filepath.Join(e.folder, filepath.Join(elements...))
	exitOn(os.MkdirAll(filepath.Dir(path), 0o777))
	return path
}

// save writes a file whole or not at all, so that a run that is stopped leaves nothing for the next to trip over.
func save(path string, data []byte) {
	exitOn(os.WriteFile(path+".partial", data, 0o666))
	exitOn(os.Rename(path+".partial", path))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// output runs a command in dir, and returns what it prints.
func output(dir, name string, args ...string) string {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	text, err := cmd.Output()
	if err != nil {
		log.Fatalf("%s: %v", cmd, err)
	}
	return strings.TrimSpace(string(text))
}

func exitOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	exitOn(err)
	return v
}
