// Mlpolicy replaces a compiler's heuristics with learned policies.
//
// It logs a compiler's decisions, trains on them, compiles the model to Go and
// runs it inside the compiler. Run "mlpolicy help" for the commands.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
)

// Each command's file adds it to root from an init function.
var root = &cobra.Command{
	Use:   "mlpolicy",
	Short: "Replace a compiler's heuristics with learned policies",
	Example: `  mlpolicy go --log build.log build -o gofmt cmd/gofmt
  mlpolicy replay --model size --check build.log`,
	SilenceErrors: true,
	SilenceUsage:  true,
}

const (
	exitFailure = 1
	exitUsage   = 2
)

// An exitCode ends the program with that code and no message:
// a child process or a report has already said what went wrong.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// A usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() {
	gotool.RunShim()
	os.Exit(run())
}

func run() int {
	// Cobra's errors have no type of their own, but they all come before a command starts.
	started := false
	for _, cmd := range root.Commands() {
		runE := cmd.RunE
		if runE != nil {
			cmd.RunE = func(cmd *cobra.Command, args []string) error {
				started = true
				return runE(cmd, args)
			}
		}
	}
	addCompletion()
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	fmt.Fprintln(os.Stderr, "mlpolicy:", err)
	if _, ok := errors.AsType[usageError](err); ok || !started {
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitFailure
}
