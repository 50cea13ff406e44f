package main

// This file is the command "mlpolicy go", which runs the go command under a policy. Package gotool does the work.

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/registry"
)

func init() {
	var flags goFlags
	logs := make([]gotool.Log, len(registry.Points))
	var chdir string
	cmd := &cobra.Command{
		Use:   "go [flags] build|test|run|install ...",
		Short: "Run the go command with a policy inside its compiler",
		Long: `Go runs the go command with a model inside its compiler. Its own flags come first;
the rest is the go command's. Commands that build no program, such as vet, pass through.
A plan named mlpolicy.plan beside go.mod is used with no flag, and can name the policy and the profile.

The first run with each version of Go builds a compiler, which takes about a minute.`,
		Example: `  mlpolicy go build -trimpath -ldflags='-s -w' ./cmd/server
  mlpolicy go --policy ./my-model test ./...
  mlpolicy go --profile cpu.pprof build ./cmd/server
  mlpolicy go --log build.log build -o gofmt cmd/gofmt`,
		RunE: func(cmd *cobra.Command, args []string) error {
			logs = slices.DeleteFunc(logs, func(log gotool.Log) bool { return log.Path == "" })
			if chdir != "" {
				args = append([]string{"-C", chdir}, args...)
			}
			if gotool.Compiles(args) {
				project, err := flags.project(args)
				if err != nil {
					return err
				}
				return childExit(project.Go(args, logs))
			}
			if len(logs) > 0 {
				return usagef("--%s needs go build, test, run or install", logs[0].Point.LogFlag)
			}
			return childExit(gotool.RunStock(append([]string{"go"}, args...)))
		},
	}
	flags.addDriver(cmd)
	for i, p := range registry.Points {
		logs[i].Point = p
		cmd.Flags().StringVar(&logs[i].Path, p.LogFlag, "", "write each decision on "+p.Subject+", and its features, to this training log `file`")
	}
	// The go command takes -C before its verb, where it would pass for one of our flags.
	cmd.Flags().StringVarP(&chdir, "C", "C", "", "")
	cmd.Flags().MarkHidden("C")
	root.AddCommand(cmd)
}
