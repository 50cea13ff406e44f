package main

import (
	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
)

func init() {
	var flags goFlags
	var logs gotool.Logs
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
			if chdir != "" {
				args = append([]string{"-C", chdir}, args...)
			}
			if gotool.Compiles(args) {
				return childExit(runGo(&flags, logs, args))
			}
			if logs.Any() {
				return usagef("--log needs go build, test, run or install")
			}
			return childExit(gotool.RunStock(append([]string{"go"}, args...)))
		},
	}
	flags.addDriver(cmd)
	cmd.Flags().StringVar(&logs.Calls, "log", "", "write each decision on a call, and its features, to this training log `file`")
	cmd.Flags().StringVar(&logs.Shapes, "shape-log", "", "write each decision on a function's code shape to this training log `file`")
	// The go command takes -C before its verb, where it would pass for one of our flags.
	cmd.Flags().StringVarP(&chdir, "C", "C", "", "")
	cmd.Flags().MarkHidden("C")
	root.AddCommand(cmd)
}

func runGo(flags *goFlags, logs gotool.Logs, args []string) error {
	project, err := flags.project(args)
	if err != nil {
		return err
	}
	return project.Go(args, logs)
}
