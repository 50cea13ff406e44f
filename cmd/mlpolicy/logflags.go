package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
)

const logsHelp = `A LOG is a file, a folder of *.log files, or - for standard input.`

// findLogs returns the logs that args name. With none, that is standard input unless it is a terminal.
func findLogs(args []string) ([]string, error) {
	if len(args) > 0 {
		return logfile.Find(args)
	}
	info, err := os.Stdin.Stat()
	if err != nil || info.Mode()&os.ModeCharDevice != 0 {
		return nil, usagef("name a log")
	}
	return []string{logfile.Stdin}, nil
}

func addFilterFlags(cmd *cobra.Command, filter *logfile.Filter, verb string) {
	cmd.Flags().Var(&filter.Rows, "rows", verb+" these rows of each log, such as 0,5-9,100-")
	cmd.Flags().StringVar(&filter.Context, "context", "", verb+" the rows of the context with this `name`")
}

// An outputFlags says where a command writes what it makes of logs.
type outputFlags struct {
	path    string
	partial bool
}

func (o *outputFlags) add(cmd *cobra.Command, usage string) {
	cmd.Flags().StringVarP(&o.path, "out", "o", "", usage)
	cmd.Flags().BoolVar(&o.partial, "partial", false, "take a log that ends early as far as it goes, with a warning")
}

// write runs produce on the output. It keeps a file only if that succeeds and no log was cut off.
func (o *outputFlags) write(kind files.Kind, inputs []string, produce func(io.Writer) (logfile.Cut, error)) error {
	if o.path == "" || o.path == "-" {
		cut, err := produce(os.Stdout)
		return cmp.Or(err, o.cutError(cut))
	}
	if slices.Contains(inputs, logfile.Stdin) {
		inputs = append(slices.Clone(inputs), os.Stdin.Name()) // it may be redirected from the output
	}
	out, err := files.Create(o.path, kind, inputs...)
	if err != nil {
		return err
	}
	defer out.Discard()

	// Produce may be waiting on a pipe, so it runs aside while this goroutine waits for a signal too.
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	done := make(chan error, 1)
	var cut logfile.Cut
	go func() {
		var err error
		cut, err = produce(out)
		done <- err
	}()
	select {
	case received := <-interrupted: // return, so that the temporary file goes
		return signalExit(received.(syscall.Signal))
	case err := <-done:
		if err != nil {
			return err
		}
	}
	if err := o.cutError(cut); err != nil {
		return fmt.Errorf("%w\n%s was not written; --partial keeps the observations that are whole", err, o.path)
	}
	return out.Commit()
}

// cutError returns the error for logs that end early. With --partial it only warns of them.
func (o *outputFlags) cutError(cut logfile.Cut) error {
	if !o.partial {
		return cut.Err()
	}
	for _, message := range cut {
		fmt.Fprintln(os.Stderr, "mlpolicy: warning:", message)
	}
	return nil
}
