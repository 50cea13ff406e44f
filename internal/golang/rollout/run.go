package rollout

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
)

// Run builds the job in dir and writes its result there.
func Run(ctx context.Context, dir string) error {
	job, err := readJob(dir)
	if err != nil {
		return err
	}
	dir, err = filepath.Abs(dir)
	if err != nil {
		return err
	}
	here, err := gotool.Env(job.command(), "GOVERSION")
	if err != nil {
		return err
	}
	if here["GOVERSION"] != job.Env["GOVERSION"] {
		return fmt.Errorf("the rollout needs %s, and this machine has %s", job.Env["GOVERSION"], here["GOVERSION"])
	}

	options := gotool.Options{Model: filepath.Join(dir, modelDir), Explore: job.Explore}
	options.Explore.Measure = true
	if job.Stock {
		options.Model = gotool.Stock
	}
	survey := Survey{Corpus: job.Corpus, Scratch: filepath.Join(dir, "scratch")}
	if job.Keep {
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

	// Only a plan needs the names of the calls, and they would be most of the file.
	for _, f := range result.Funcs {
		for i := range f.Sites {
			f.Sites[i].Name = ""
		}
	}
	return result.write(dir)
}
