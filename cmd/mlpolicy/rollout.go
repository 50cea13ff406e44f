package main

import (
	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy/internal/golang/rollout"
	"github.com/mlpolicy/mlpolicy/internal/train"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use:   "rollout DIR",
		Short: "Run one of the builds that train has prepared",
		Long: `Rollout builds the job in DIR and leaves the result there. Train runs it, here or
through a scheduler. It needs the same version of Go, and DIR and the source at the same paths.`,
		Example: `  mlpolicy rollout /mnt/cluster/.train-5d41402abc4b/1-1`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := untilInterrupted(cmd)
			defer stop()
			return train.RunOnce(ctx, args[0], rollout.Run)
		},
	})
}
