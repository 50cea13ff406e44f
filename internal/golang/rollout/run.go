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
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	here, err := gotool.Env(job.command(), "GOVERSION")
	if err != nil {
		return err
	}
	if have, want := here["GOVERSION"], job.Env["GOVERSION"]; have != want {
		return fmt.Errorf("the rollout needs %s, and this machine has %s", want, have)
	}
	options := gotool.Options{Model: filepath.Join(dir, ModelDir), Explore: job.Explore}
	if options.Explore.Measure = true; job.Stock {
		options.Model = gotool.Stock
	}
	survey := Survey{Corpus: job.Corpus, Scratch: filepath.Join(dir, "scratch")}
	if job.Keep {
		survey.Binaries = dir
	}
	if survey.Policy, err = gotool.Prepare(options); err != nil {
		return err
	}
	result, err := survey.Run(ctx)
	if err != nil {
		return err
	}
	for _, f := range result.Funcs {
		for i := range f.Sites {
			f.Sites[i].Name = ""
		}
	}
	return result.write(dir)
}
