package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy"
	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/profile"
)

// goFlags choose a policy for the Go compiler.
type goFlags struct {
	policy, backend, plan, bisect string
	profiles                      []string
}

func (f *goFlags) addModel(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.policy, "policy", "size", "a `model`'s folder, file or bundled name, or stock for the compiler's own decisions")
	cmd.Flags().StringVar(&f.backend, "backend", "auto", "how the model runs: auto, interp or aot")
	cmd.Flags().StringSliceVar(&f.profiles, "profile", nil, "keep the code fast that is hot in this CPU profile, a pprof `file`; repeat it to merge several")
}

func (f *goFlags) add(cmd *cobra.Command) {
	f.addModel(cmd)
	cmd.Flags().StringVar(&f.plan, "plan", "", "a `file` that decides some packages, functions or calls in place of the model")
}

// addDriver is add for a command whose other arguments are a child's.
func (f *goFlags) addDriver(cmd *cobra.Command) {
	f.add(cmd)
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&f.bisect, "bisect", "", "differ from stock only at the calls that a `pattern` of Go's bisect tool picks")
}

func (f *goFlags) options() (opts gotool.Options, err error) {
	opts = gotool.Options{
		Model: f.policy, Backend: mlpolicy.Backend(f.backend), Bisect: f.bisect,
		Progress: compilerProgress, Warnings: os.Stderr,
	}
	if err := gotool.CheckBackend(opts.Backend); err != nil {
		return opts, usageError{err}
	}
	if opts.Plan, err = gotool.ReadPlan(f.plan); err != nil {
		return opts, err
	}
	opts.Profile, err = profile.Read(f.profiles)
	return opts, err
}

// splitBuildFlags returns the arguments before "--", and the flags for go build after it.
func splitBuildFlags(cmd *cobra.Command, args []string) (operands, buildFlags []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}
