package gotool

import (
	"errors"
	"io"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/shape"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// Logs names the files to write a build's decisions to, as training logs. Each may be empty.
type Logs struct{ Calls, Shapes string }

// Any reports whether there is one to write.
func (l Logs) Any() bool { return l != Logs{} }

// checkLogs returns an error if the decisions of the go command with these arguments
// could not be logged, so that it can be refused before it builds.
func (p *Policy) checkLogs(logs Logs, args []string) error {
	switch {
	case !logs.Any():
		return nil
	case p.opts.Bisect != "":
		return errors.New("a bisection leaves no log: put the lines that it prints in a plan, and log that")
	case parseCommandLine(args).versioned():
		return errVersioned
	case logs.Calls == logs.Shapes:
		return errors.New("the two logs have different columns, so each needs its own file")
	case logs.Shapes != "" && !p.PacksFunctions:
		return errors.New("there are no shapes to log: the policy has no model for them, and the plan no compact line")
	}
	for _, path := range []string{logs.Calls, logs.Shapes} {
		if path == "" {
			continue
		}
		if err := files.Check(path, files.Log); err != nil {
			return err
		}
	}
	return nil
}

func (p *Policy) writeLogs(logs Logs, packages []Package) error {
	if logs.Calls != "" {
		if err := p.WriteLog(logs.Calls, packages); err != nil {
			return err
		}
	}
	if logs.Shapes == "" {
		return nil
	}
	return createLog(logs.Shapes, func(out io.Writer) error { return writeShapes(out, packages) })
}

// WriteLog writes the decisions on calls in packages, which were compiled under p, as a training log.
func (p *Policy) WriteLog(path string, packages []Package) error {
	return createLog(path, func(out io.Writer) error { return p.writeLog(out, packages) })
}

func createLog(path string, write func(io.Writer) error) error {
	out, err := files.Create(path, files.Log)
	if err != nil {
		return err
	}
	defer out.Discard()
	if err := write(out); err != nil {
		return err
	}
	return out.Commit()
}

func writeShapes(out io.Writer, packages []Package) error {
	var all []wire.Shape
	seen := make(map[[2]string]bool)
	for _, pkg := range packages {
		shapes, err := pkg.Shapes()
		if err != nil {
			return err
		}
		for _, shape := range shapes.Funcs {
			// Several packages may compile one instance of a generic function.
			key := [2]string{shape.Name, shape.File}
			if !seen[key] {
				seen[key] = true
				all = append(all, shape)
			}
		}
	}
	return shape.WriteLog(out, all)
}

func (p *Policy) writeLog(out io.Writer, packages []Package) error {
	log, err := p.inliner.NewLog(out)
	if err != nil {
		return err
	}
	for _, pkg := range packages {
		record, err := pkg.Record()
		if err != nil {
			return err
		}
		for i := range record.Decisions {
			if err := log.Write(&record.Decisions[i]); err != nil {
				return err
			}
		}
	}
	return log.Flush()
}
