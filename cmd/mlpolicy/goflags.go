package main

// This file has the flags that the commands for Go share, which choose a policy.

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy"
	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
)

// goFlags choose a policy for the Go compiler.
type goFlags struct{ gotool.Flags }

// addModel adds the flags for the model and the profile.
func (f *goFlags) addModel(cmd *cobra.Command) {
	f.Progress, f.Warnings = compilerProgress, os.Stderr
	cmd.Flags().StringVar(&f.Policy, "policy", "",
		"a `model`'s folder, file or bundled name, or stock for the compiler's own decisions (default: the plan's, or "+gotool.DefaultPolicy+")")
	cmd.Flags().Func("backend", "the `backend` that runs the model: auto (the default), interp or aot", func(name string) error {
		f.Backend = mlpolicy.Backend(name)
		return gotool.CheckBackend(f.Backend)
	})
	cmd.Flags().StringSliceVar(&f.Profiles, "profile", nil,
		"optimize for this CPU profile, a pprof `file`; repeat it to merge several (default: the plan's, or default.pgo)")
}

// add is addModel with the flag for a plan too.
func (f *goFlags) add(cmd *cobra.Command) {
	f.addModel(cmd)
	cmd.Flags().StringVar(&f.Plan, "plan", "",
		"a `file` that decides some code in place of the model, or "+gotool.NoPlan+" (default: "+gotool.PlanName+" beside go.mod)")
}

func (f *goFlags) addStrict(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.Strict, "strict", false, "fail if the plan or the profile is stale")
}

// addDriver is add for a command whose other arguments are a child's.
func (f *goFlags) addDriver(cmd *cobra.Command) {
	f.add(cmd)
	f.addStrict(cmd)
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&f.Command, "command", "", "use the plan's lines for the command with this import `path` (default: the one that is built)")
	cmd.Flags().StringVar(&f.Bisect, "bisect", "", "differ from stock only at the decisions that a `pattern` of Go's bisect tool picks")
}

// project reads the plan for the go command with these arguments.
func (f *goFlags) project(args []string) (*gotool.Project, error) {
	return gotool.OpenProject(f.Flags, args)
}

// splitBuildFlags returns the arguments before "--", and the flags for go build after it.
func splitBuildFlags(cmd *cobra.Command, args []string) (operands, buildFlags []string) {
	dash := cmd.ArgsLenAtDash()
	if dash < 0 {
		return args, nil
	}
	return args[:dash], args[dash:]
}
