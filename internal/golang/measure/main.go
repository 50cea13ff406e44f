// Measure compares builds of real programs with stock Go, and prints the tables of docs/bundled.md.
// Run it at the root of the repository, on Linux.
//
//	go run ./internal/golang/measure [flags] FOLDER [STEP...]
//
// The steps leave their work in FOLDER, so that a busy machine can build and a quiet one can time.
// With none named, all of them run:
//
//	profile  take the CPU profiles that are missing, from stock builds and on other input than is timed
//	build    bring the binaries up to date
//	size     print their sizes, stripped
//	allocs   print how many objects they allocate
//	time     print their CPU times
//
// The last two fail if a binary's output differs from stock's. The flag -builds takes a list of these:
//
//	stock           go build, which is always measured
//	control         a second copy of stock, which shows how precise the times are
//	l               go build -gcflags=all=-l
//	pgo             go build -pgo
//	POLICY          mlpolicy go --policy POLICY, a bundled name or a folder
//	POLICY+profile  the same with --profile
//
// The programs are those of models/size/heldout, which must have no part in choosing a policy or its settings.
// For that there is -training, which takes those of models/size/corpus. They have one input each, and print nothing.
// FOLDER keeps a copy of the programs' source, so start a new one when that changes.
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
)

var (
	buildNames   = flag.String("builds", "control,l,size,speed,size+profile,pgo", "the `list` of builds to compare with stock")
	programNames = flag.String("programs", "", "the `list` of programs (default: all)")
	training     = flag.Bool("training", false, "measure the training programs, not the held-out ones")
	runs         = flag.Int("runs", 60, "how often to time each binary")
	target       = flag.String("target", "", "build for this `GOOS/GOARCH`, and measure only sizes")
	check        = flag.String("check", "", "only compare the instructions that the reward predicts for this `policy` with cachegrind's count, on training programs")
)

// An experiment is some builds of some programs.
type experiment struct {
	folder   string
	module   string // the programs' folder in the repository
	programs []program
	builds   []build // stock is the first
}

var steps = map[string]func(*experiment){
	"profile": (*experiment).takeProfiles,
	"build":   (*experiment).buildAll,
	"size":    (*experiment).printSizes,
	"allocs":  (*experiment).printAllocations,
	"time":    (*experiment).printTimes,
}

func main() {
	gotool.RunShim()
	log.SetFlags(0)
	flag.Parse()
	if flag.NArg() == 0 || *runs < 1 {
		log.Fatal("usage: measure [flags] FOLDER [STEP...], with at least one run; -h lists the flags")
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
	for _, step := range chooseSteps(flag.Args()[1:]) {
		steps[step](e)
	}
}

func newExperiment(folder string) *experiment {
	e := &experiment{module: heldOutModule, programs: heldOutPrograms, builds: parseBuilds(*buildNames)}
	if *training || *check != "" {
		e.module, e.programs = corpusModule, trainingPrograms()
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

func chooseSteps(named []string) []string {
	possible := []string{"profile", "build", "size", "allocs", "time"}
	if *target != "" {
		possible = []string{"build", "size"}
	}
	if len(named) == 0 {
		return possible
	}
	for _, step := range named {
		if !slices.Contains(possible, step) {
			log.Fatalf("%q is not one of the steps %v; flags go before the folder", step, possible)
		}
	}
	return named
}

// path returns the path of a file in the experiment's folder, and makes the folders on the way.
func (e *experiment) path(elements ...string) string {
	path := filepath.Join(e.folder, filepath.Join(elements...))
	exitOn(os.MkdirAll(filepath.Dir(path), 0o777))
	return path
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
