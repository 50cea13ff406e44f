package gotool

import (
	"errors"
	"io"

	"github.com/mlpolicy/mlpolicy/internal/files"
)

// checkLog returns an error if the decisions of the go command with these arguments
// could not be logged to path, so that it can be refused before it builds.
func (p *Policy) checkLog(path string, args []string) error {
	if p.opts.Bisect != "" {
		return errors.New("a bisection leaves no log: put the lines that it prints in a plan, and log that")
	}
	if parseCommandLine(args).versioned() {
		return errVersioned
	}
	return files.Check(path, files.Log)
}

// WriteLog writes the decisions in packages, which were compiled under p, as a training log.
func (p *Policy) WriteLog(path string, packages []Package) error {
	out, err := files.Create(path, files.Log)
	if err != nil {
		return err
	}
	defer out.Discard()
	if err := p.writeLog(out, packages); err != nil {
		return err
	}
	return out.Commit()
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
