package gotool

// This file writes a build's decisions as training logs. They come from the packages' archives,
// so a log is whole even if Go's cache had every package.

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/golang/point"
)

// A Log names the file to which one point's decisions are written.
type Log struct {
	Point *point.Point
	Path  string
}

// checkLogs returns an error if the decisions of the go command with these arguments
// could not be logged, so that it can be refused before it builds.
func (p *Policy) checkLogs(logs []Log, args []string) error {
	for i, log := range logs {
		switch {
		case p.opts.Bisect != "":
			return errors.New("a bisection leaves no log: put the lines that it prints in a plan, and log that")
		case parseCommandLine(args).versioned():
			return errVersioned
		case slices.ContainsFunc(logs[:i], func(other Log) bool { return other.Path == log.Path }):
			return errors.New("the logs have different columns, so each needs its own file")
		case !p.isActive(log.Point):
			return fmt.Errorf("there is nothing for --%s: the policy has no model for %s, and the plan no line that changes it", log.Point.LogFlag, log.Point.Subject)
		}
		if err := files.Check(log.Path, files.Log); err != nil {
			return err
		}
	}
	return nil
}

// writeLog writes the decisions in some packages, which were compiled under p.
func (p *Policy) writeLog(log Log, packages []Package) error {
	out, err := files.Create(log.Path, files.Log)
	if err != nil {
		return err
	}
	defer out.Discard()
	if err := p.Session(log.Point).WriteLog(out, Records(log.Point, packages)); err != nil {
		return err
	}
	return out.Commit()
}
