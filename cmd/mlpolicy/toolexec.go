package main

import (
	"errors"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
)

func init() {
	var flags goFlags
	cmd := &cobra.Command{
		Use:   "toolexec [flags] TOOL ...",
		Short: "Put a policy in the compiler by way of the go command's -toolexec flag",
		Long: `Toolexec gives the same binary as "mlpolicy go", for builds that run the go command themselves.
Give absolute paths to --policy, --profile and --plan if the build runs in more than one folder.`,
		Example: `  go build -toolexec='mlpolicy toolexec' ./cmd/server
  GOFLAGS="'-toolexec=mlpolicy toolexec --policy /models/fast'" goreleaser build`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !gotool.IsCompiler(args[0]) {
				if err := checkLink(&flags, args); err != nil {
					return err
				}
				return childExit(gotool.RunStock(args))
			}
			opts, err := flags.options()
			if err != nil {
				return err
			}
			policy, err := gotool.Prepare(opts)
			if err != nil {
				return err
			}
			return childExit(policy.RunTool(args))
		},
	}
	flags.addDriver(cmd)
	root.AddCommand(cmd)
}

func checkLink(flags *goFlags, args []string) error {
	if flags.plan == "" && len(flags.profiles) == 0 || !gotool.LinksProgram(args) {
		return nil
	}
	opts, err := flags.options()
	if errors.Is(err, fs.ErrNotExist) {
		return nil // the compiler found the files, but shared libraries are linked in another folder
	} else if err != nil {
		return err
	}
	packages, err := gotool.LinkedPackages(args)
	if err != nil {
		return err
	}
	return opts.CheckMatches(packages)
}
