package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
)

// goFlags choose a policy for the Go compiler.
type goFlags struct{ gotool.Flags }

func (f *goFlags) addModel(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.Policy, "policy", "",
		"a `model`'s folder, file or bundled name, or stock for the compiler's own decisions (default: the plan's, or "+gotool.DefaultPolicy+")")
	cmd.Flags().StringVar((*string)(&f.Backend), "backend", "auto", "how the model runs: auto, interp or aot")
	cmd.Flags().StringSliceVar(&f.Profiles, "profile", nil,
		"optimize for this CPU profile, a pprof `file`; repeat it to merge several (default: the plan's, or default.pgo)")
}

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

func (f *goFlags) checked() (gotool.Flags, error) {
	f.Progress, f.Warnings = compilerProgress, os.Stderr
	if err := gotool.CheckBackend(f.Backend); err != nil {
		return f.Flags, usageError{err}
	}
	return f.Flags, nil
}

// project reads the plan for the go command with these arguments.
func (f *goFlags) project(args []string) (*gotool.Project, error) {
	flags, err := f.checked()
	if err != nil {
		return nil, err
	}
	return gotool.OpenProject(flags, args)
}

// splitBuildFlags returns the arguments before "--", and the flags for go build after it.
func splitBuildFlags(cmd *cobra.Command, args []string) (operands, buildFlags []string) {
	dash := cmd.ArgsLenAtDash()
	if dash < 0 {
		return args, nil
	}
	return args[:dash], args[dash:]
}
