package main

// This file is the command "mlpolicy bench", which times a model on each backend, in a program of its own where it must.

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy"
	"github.com/mlpolicy/mlpolicy/internal/logs/bench"
	"github.com/mlpolicy/mlpolicy/internal/logs/standalone"
	"github.com/mlpolicy/mlpolicy/internal/model"
)

type benchFlags struct {
	bench.Job
	model   string
	backend mlpolicy.Backend
	json    bool
}

type benchLine struct {
	Backend mlpolicy.Backend `json:"backend"`
	bench.Result
}

func init() {
	f := new(benchFlags)
	cmd := &cobra.Command{
		Use:   "bench --model MODEL [--backend B] [--json] LOG",
		Short: "Time a model on a log's observations",
		Long: `Bench cycles through the log's first rows on one thread, and reports the fastest pass.
A decision includes copying its inputs.`,
		Example: "  mlpolicy bench --model size build.log",
		Args:    cobra.ExactArgs(1),
		RunE:    f.run,
	}
	cmd.Flags().StringVar(&f.model, "model", "", "a model's folder or file, or a bundled `name`")
	cmd.Flags().TextVar(&f.backend, "backend", f.backend, "the `backend`: auto, interp, aot, tflite or savedmodel (default: interp and aot)")
	cmd.Flags().DurationVar(&f.Time, "time", 500*time.Millisecond, "how long to time each backend")
	cmd.Flags().BoolVar(&f.json, "json", false, "print one JSON object for each backend")
	cmd.MarkFlagRequired("model")
	root.AddCommand(cmd)
}

func (f *benchFlags) run(_ *cobra.Command, args []string) error {
	m, err := model.Load(f.model)
	if err != nil {
		return err
	}
	f.Sample, err = bench.Read(args[0])
	if err != nil {
		return err
	}
	backends := []mlpolicy.Backend{mlpolicy.Interp, mlpolicy.AOT}
	if f.backend != "" {
		backends = []mlpolicy.Backend{f.backend}
	}
	for _, backend := range backends {
		line := benchLine{Backend: backend}
		line.Result, err = standalone.Run(m, backend, f.Job, nil, announce)
		if err != nil {
			return err
		}
		if err := printResult(line, f.json, printBench); err != nil {
			return err
		}
	}
	return nil
}

func printBench(w io.Writer, line benchLine) {
	fmt.Fprintf(w, "%-10s %9.1f ns per decision %9.1f us to load\n", line.Backend, line.Decision, line.Load)
}
