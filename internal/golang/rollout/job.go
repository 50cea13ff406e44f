// Package rollout builds a corpus once under one policy, and records what each decision led to.
//
// A rollout is a folder. It holds a [Job], and later that job's [Result], so any machine
// that sees the folder and the source can run it.
package rollout

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/internal/train"
)

// The contents of a rollout's folder.
const (
	jobFile    = "job.json"
	resultFile = train.ResultFile
	modelDir   = train.ModelDir
)

const (
	version      = 1
	resultHeader = "mlpolicy rollout 1\n"
)

// A Job says what to build.
type Job struct {
	Version int
	Corpus
	Stock   bool         // build with the stock compiler's decisions
	Explore wire.Explore // which of the decisions to reverse
	Keep    bool         // leave the binaries in the folder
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

// Write makes dir a rollout of j.
func (j Job) Write(dir string) error {
	j.Version = version
	data, err := json.MarshalIndent(j, "", "\t")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return files.Write(filepath.Join(dir, jobFile), data, files.StartsWith("a rollout's job", "{\n\t\"Version\""))
}

func readJob(dir string) (j Job, err error) {
	path := filepath.Join(dir, jobFile)
	data, err := files.ReadText(path)
	if err != nil {
		return j, err
	}
	if err := json.Unmarshal(data, &j); err != nil {
		return j, fmt.Errorf("%s: %w", path, err)
	}
	if j.Version != version {
		return j, fmt.Errorf("%s has version %d, and this mlpolicy runs version %d", path, j.Version, version)
	}
	return j, nil
}
