// This file runs a program on a workload, and returns its CPU time and its output. It also lists the training programs.

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// A program is a command with two workloads. Profiles are taken on the other one.
type program struct {
	name, pkg    string
	timed, other func(*experiment) workload
}

// A workload is one run of a program: either a command that ends by itself, or a server that answers requests.
type workload struct {
	args, env []string
	stdin     string   // a file, if any
	server    *server  // nil for a command
	launcher  []string // the command that runs the binary, if it cannot run by itself
}

type result struct {
	seconds float64 // of the program's CPU time, user and system
	output  []byte
}

// runLimit ends a program that hangs.
const runLimit = 2 * time.Minute

func (w workload) run(binary string, env ...string) (result, error) {
	ctx, cancel := context.WithTimeout(context.Background(), runLimit)
	defer cancel()
	words := slices.Concat(w.launcher, []string{binary}, w.args)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	// With one thread, the collector cannot spend idle cores' time. The user's GOGC and the like stay out.
	cmd.Env = slices.Concat([]string{"GOMAXPROCS=1"}, w.env, env)
	if w.stdin != "" {
		file, err := os.Open(w.stdin)
		if err != nil {
			return result{}, err
		}
		defer file.Close()
		cmd.Stdin = file
	}

	var output []byte
	var err error
	if w.server != nil {
		output, err = w.server.run(cmd)
	} else {
		output, err = cmd.CombinedOutput()
	}
	if err != nil {
		return result{}, fmt.Errorf("%s %q: %w\n%.2000s", binary, w.args, err, output)
	}
	return result{cpuSeconds(cmd), output}, nil
}

// runExpecting is run, but other output than want is an error.
func (w workload) runExpecting(want []byte, binary string) (result, error) {
	r, err := w.run(binary)
	if err == nil && !bytes.Equal(r.output, want) {
		return r, fmt.Errorf("%s gives other output than stock", binary)
	}
	return r, err
}

func cpuSeconds(cmd *exec.Cmd) float64 {
	return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
}

const corpusModule = "models/size/corpus"

func trainingPrograms() []program {
	var programs []program
	for _, entry := range must(os.ReadDir(filepath.Join(corpusModule, "train"))) {
		name := entry.Name()
		work := func(*experiment) workload { return workload{stdin: output(corpusModule, "./input.sh", name)} }
		programs = append(programs, program{name, "./train/" + name, work, work})
	}
	return programs
}
