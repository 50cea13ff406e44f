package main

// This file is the command "mlpolicy toolexec", which the go command runs for each of its tools. Package gotool does the work.

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/progress"
)

func init() {
	var flags goFlags
	cmd := &cobra.Command{
		Use:   "toolexec [flags] [WRAPPER ...] TOOL ...",
		Short: "Put a policy in the compiler by way of the go command's -toolexec flag",
		Long: `Toolexec gives the same binary as "mlpolicy go", for builds that run the go command themselves.
It needs no flags if mlpolicy.plan beside go.mod names the policy and the profile.
A path in a flag is taken from the folder in which the go command runs.
Another -toolexec program may follow the flags, and then both apply.`,
		Example: `  go build -toolexec='mlpolicy toolexec' ./cmd/server
  go build -toolexec='mlpolicy toolexec --policy ./my-model' ./cmd/server`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			flags.Progress = func(version string) io.WriteCloser {
				progress.UseTerminal() // the go command keeps what a tool prints when it is asked for its version
				return compilerProgress(version)
			}
			return childExit(gotool.Toolexec(flags.Flags, args))
		},
	}
	flags.addDriver(cmd)
	root.AddCommand(cmd)
}
