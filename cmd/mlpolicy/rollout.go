package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	gorollout "github.com/mlpolicy/mlpolicy/internal/golang/rollout"
	clangrollout "github.com/mlpolicy/mlpolicy/internal/llvm/rollout"
	"github.com/mlpolicy/mlpolicy/internal/train"
)

// runners has the function that runs each environment's rollouts, by the name of the file that holds their job.
var runners = map[string]func(ctx context.Context, dir string) error{
	"job.json":           gorollout.Run,
	clangrollout.JobFile: clangrollout.Run,
	train.CommandJobFile: train.RunCommand,
}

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
			dir := args[0]
			for jobFile, run := range runners {
				if _, err := os.Stat(filepath.Join(dir, jobFile)); err == nil {
					return train.RunOnce(ctx, dir, run)
				}
			}
			return fmt.Errorf("%s holds no job that train has prepared", dir)
		},
	})
}
