package main

// This file is `mlpolicy rollout`, the command that a scheduler runs for each of training's jobs.
// It is the one place that knows every kind of job.

import (
	"github.com/spf13/cobra"

	gorollout "github.com/mlpolicy/mlpolicy/internal/golang/rollout"
	clangrollout "github.com/mlpolicy/mlpolicy/internal/llvm/rollout"
	"github.com/mlpolicy/mlpolicy/internal/train"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use:   "rollout DIR",
		Short: "Run one of the jobs that train has prepared",
		Long: `Rollout does the job in DIR and leaves the result there. Train runs it through a
scheduler. It needs the same compiler, and DIR and the source at the same paths.`,
		Example: `  mlpolicy rollout /mnt/cluster/.train-5d41402abc4b/1-1`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := untilInterrupted(cmd)
			defer stop()
			job, err := train.ReadJob(args[0], new(gorollout.Job), new(clangrollout.Job), new(clangrollout.RegisterJob), new(train.Command))
			if err != nil {
				return err
			}
			return train.RunJob(ctx, args[0], job)
		},
	})
}
