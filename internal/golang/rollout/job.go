// Package rollout builds a corpus once under one policy, and records what each decision led to.
//
// A [Survey] does the building and the measuring, for training and for tuning alike, and gives a [Result].
// A [Job] wraps it for training, with all the settings that another machine needs to build the same bytes.
package rollout

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// A Job is the [train.Job] of building a corpus.
type Job struct {
	Corpus
	Explore wire.Explore // which of the decisions to reverse
	Keep    bool         // leave the binaries in the folder
}

// Kind implements [train.Job].
func (j *Job) Kind() string { return "go" }

// Run implements [train.Job]. The details of its result are a [Result].
func (j *Job) Run(ctx context.Context, dir, policy string) error {
	here, err := gotool.Env(j.command(), "GOVERSION")
	if err != nil {
		return err
	}
	if here["GOVERSION"] != j.Env["GOVERSION"] {
		return fmt.Errorf("the rollout needs %s, and this machine has %s", j.Env["GOVERSION"], here["GOVERSION"])
	}

	options := gotool.Options{Model: cmp.Or(policy, gotool.Stock), Explore: j.Explore}
	options.Explore.Measure = true
	survey := Survey{Corpus: j.Corpus, Scratch: filepath.Join(dir, "scratch")}
	if j.Keep {
		survey.Binaries = dir
	}
	survey.Policy, err = gotool.Prepare(options)
	if err != nil {
		return err
	}
	result, err := survey.Run(ctx)
	if err != nil {
		return err
	}
	return result.write(dir)
}

// A Corpus is a set of packages, and all the settings that decide what they compile to.
type Corpus struct {
	Dir      string // where the go command runs
	Packages []string
	Flags    []string // of go build
	Env      map[string]string
}

// settings lists the variables that change what the go command builds. A job carries their values,
// so that its result does not depend on the machine that runs it.
var settings = []string{
	"GOVERSION", "GOOS", "GOARCH", "GOAMD64", "GO386", "GOARM", "GOARM64", "GOMIPS", "GOMIPS64", "GOPPC64",
	"GORISCV64", "GOWASM", "GOEXPERIMENT", "GOFIPS140", "GOFLAGS", "GOWORK", "CGO_ENABLED",
}

// NewCorpus returns the packages as the go command sees them from the current folder.
func NewCorpus(patterns []string) (c Corpus, err error) {
	c.Packages = patterns
	c.Dir, err = os.Getwd()
	if err != nil {
		return c, err
	}
	c.Env, err = gotool.Env(exec.Command("go"), settings...)
	return c, err
}

// environ returns this process's environment with the corpus's settings in force.
func (c Corpus) environ() []string {
	env := os.Environ()
	for name, value := range c.Env {
		env = append(env, name+"="+value)
	}
	return env
}

func (c Corpus) command(args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = c.Dir, c.environ()
	return cmd
}
