package main

import (
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mlpolicy/mlpolicy"
	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/logs/inspect"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/internal/logs/replay"
	"github.com/mlpolicy/mlpolicy/internal/logs/standalone"
	"github.com/mlpolicy/mlpolicy/internal/model"
)

type replayFlags struct {
	replay.Job
	model              string
	backend            mlpolicy.Backend
	check, trace, json bool
	elements           int
	out                outputFlags
}

func init() {
	f := new(replayFlags)
	cmd := &cobra.Command{
		Use:   "replay --model MODEL [--backend B] [--check] [--out FILE] [--trace] LOG...",
		Short: "Run a model on logs, and compare it with the decisions that they record",
		Long: `Replay feeds each observation to the model, and says how often its decision, and any other
outputs that the log records, agree with the log. Integers must be equal, and floats within 1e-4.

` + logsHelp,
		Example: `  mlpolicy replay --model size --check build.log
  mlpolicy replay --model ./policy --out answers.log build.log
  mlpolicy replay --model ./policy --trace --rows 17 build.log`,
		Args: cobra.MinimumNArgs(1),
		RunE: f.run,
	}
	cmd.Flags().StringVar(&f.model, "model", "", "a model's folder or file, or a bundled `name`")
	cmd.Flags().TextVar(&f.backend, "backend", mlpolicy.Auto, "the `backend`: auto, interp, aot, tflite or savedmodel")
	cmd.Flags().BoolVar(&f.check, "check", false, "exit 1 unless the logs record the model's outputs and all match")
	cmd.Flags().BoolVar(&f.Finite, "finite", false, "do not compare rows that feed the model NaN or Inf")
	cmd.Flags().StringVar(&f.Select, "select", "", "the `name` of the model to choose, where one file holds several")
	cmd.Flags().IntVar(&f.Show, "show", 3, "describe the first `N` differences")
	cmd.Flags().BoolVar(&f.trace, "trace", false, "print each kernel call with its result, and where a NaN first appeared")
	cmd.Flags().IntVar(&f.elements, "elements", briefElements, "trace the first `N` elements of each tensor; 0 for all")
	cmd.Flags().BoolVar(&f.json, "json", false, "print the result as JSON")
	f.out.add(cmd, "write the features and the model's outputs to this `log`")
	addFilterFlags(cmd, &f.Filter, "replay only")
	cmd.MarkFlagRequired("model")
	cmd.MarkFlagsMutuallyExclusive("trace", "json")
	root.AddCommand(cmd)
}

func (f *replayFlags) run(_ *cobra.Command, args []string) (err error) {
	switch {
	case f.trace && f.backend != mlpolicy.Auto && f.backend != mlpolicy.Interp:
		return usagef("--trace runs on the interp backend, which makes the same kernel calls as aot")
	case f.trace && f.out.path == "-":
		return usagef("--trace and --out - would both write to standard output")
	}
	f.Logs, err = logfile.Find(args)
	if err != nil {
		return err
	}
	m, err := model.Load(f.model)
	if err != nil {
		return err
	}
	f.Sampled = sampledOutputs(m)
	if program, err := m.Program(); err == nil {
		f.Program = program.Encode()
	}

	var result replay.Result
	play := func(w io.Writer) (logfile.Cut, error) {
		result, err = f.play(m, w)
		if err != nil {
			return nil, err
		}
		if f.out.path == "-" {
			printReplay(os.Stderr, result)
			return result.Cut, nil
		}
		return result.Cut, printResult(result, f.json, printReplay)
	}
	f.Write = f.out.path != ""
	inputs := slices.Concat(m.Files, f.Logs)
	if err := f.out.write(files.Log, inputs, play); err != nil {
		return err
	}
	if f.check {
		return result.Check()
	}
	return nil
}

// sampledOutputs returns the outputs of m that depend on random numbers. It ignores errors:
// a native backend may run a model that we cannot import, and any other backend reports them.
func sampledOutputs(m *model.Model) []int {
	program, err := m.Program()
	if err != nil || !program.Random {
		return nil
	}
	g, err := m.Graph()
	if err != nil {
		return nil
	}
	return inspect.Sampled(g)
}

func (f *replayFlags) play(m *model.Model, out io.Writer) (result replay.Result, err error) {
	if !f.trace {
		return standalone.Run(m, f.backend, f.Job, out, announce)
	}
	program, err := m.Program()
	if err != nil {
		return result, err
	}
	err = toStdout(func(w io.Writer) (err error) {
		tracer := &replay.Tracer{Evaluator: interp.New(program), Out: w, Elements: f.elements}
		f.Before = tracer.At
		result, err = f.Job.Run(func() (evaluator.Evaluator, error) { return tracer, nil }, out)
		if tracer.FirstNaN != "" {
			fmt.Fprintln(w, "the first NaN appeared in", tracer.FirstNaN)
		}
		return err
	})
	return result, err
}

func printReplay(w io.Writer, r replay.Result) {
	if r.Compared == 0 {
		fmt.Fprintf(w, "replayed %s, with no decision to compare\n", counted(r.Observations, "observation"))
	} else {
		fmt.Fprintln(w, agreement(r.Agree, r.Compared, "decisions"))
	}
	if r.NearTies > 0 {
		fmt.Fprintf(w, "that includes %s that fell the other way\n", counted(r.NearTies, "near tie"))
	}
	if len(r.Unrecorded) > 0 {
		fmt.Fprintf(w, "the model's outputs are missing from %s\n", counted(len(r.Unrecorded), "log"))
	}
	printNotAsked(w, r.NotAsked)
	if r.NotFinite > 0 {
		fmt.Fprintf(w, "skipped %s with NaN or Inf\n", counted(r.NotFinite, "row"))
	}
	if r.Overflowed > 0 {
		fmt.Fprintf(w, "skipped %s where NaN or Inf overflowed both answers\n", counted(r.Overflowed, "row"))
	}
	for _, output := range r.Outputs {
		name := logfile.Printable(output.Name)
		switch {
		case r.Compared == 0: // the lines above say why
		case !output.Recorded:
			fmt.Fprintf(w, "%s is not in the log\n", name)
		case output.Compared == 0:
			fmt.Fprintf(w, "%s is sampled at random, so it was not compared\n", name)
		case len(r.Outputs) > 1 && output.Differ > 0:
			fmt.Fprintf(w, "%s differs in %s\n", name, counted(output.Differ, "row"))
		}
	}
	for _, d := range r.Differences {
		fmt.Fprintf(w, "\n%v\n", d.Place)
		printValues(w, "log:     ", d.Logged, briefElements)
		printValues(w, "model:   ", d.Model, briefElements)
		printValues(w, "features:", d.Features, briefElements)
	}
}
