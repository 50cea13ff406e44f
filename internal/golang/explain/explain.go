// Package explain says what a policy decided at one place in a Go program, and why.
//
// It builds the packages, which Go's cache usually has already, and reads the records in their archives.
// Each decision point then explains its own decisions, and may build again to try a line of a plan.
package explain

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/point"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/registry"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// Options configure [Explain].
type Options struct {
	gotool.Flags
	// Target is FILE:LINE, or a function's name.
	Target string
	// Packages are those to build. With none it takes the file's own, or else all those below the current folder.
	Packages, BuildFlags []string
	// Points are those whose findings are wanted. It is an error if they have none.
	Points []*point.Point
}

// A build is the go command in whose packages the target is looked for.
type build struct {
	ctx  context.Context
	opts gotool.Options
	dir  string
	args []string
}

// Explain returns the findings of each of o.Points in turn.
func Explain(ctx context.Context, o Options) (findings [][]fmt.Stringer, err error) {
	target, err := point.ParseTarget(o.Target)
	if err != nil {
		return nil, err
	}
	b := &build{ctx: ctx, args: []string{"build"}}
	if strings.HasSuffix(target.File, "_test.go") {
		b.args = []string{"test"}
	}
	if len(o.Packages) == 0 {
		o.Packages = []string{"./..."}
		if _, err := os.Stat(target.File); err == nil {
			b.dir, o.Packages = filepath.Dir(target.File), []string{"."}
		}
	}
	b.args = slices.Concat(b.args, o.BuildFlags, o.Packages)
	if err := b.choosePolicy(o.Flags); err != nil {
		return nil, err
	}
	findings, err = b.inquire(target, o.Points)
	if err == nil && len(slices.Concat(findings...)) == 0 {
		return nil, fmt.Errorf("in %s, %s has %s", strings.Join(o.Packages, " "), o.Target, o.Points[0].Missing)
	}
	return findings, err
}

// choosePolicy sets the options that the same go command would get under "mlpolicy go".
func (b *build) choosePolicy(flags gotool.Flags) error {
	args := append([]string{"-C", cmp.Or(b.dir, ".")}, b.args...)
	project, err := gotool.OpenProject(flags, args)
	if err != nil {
		return err
	}
	b.opts, err = project.OptionsFor(b.ctx, args)
	own := project.File.Entries.Commands()
	if err == nil && len(own) > 0 && len(b.opts.Plan.Entries.Commands()) == 0 {
		b.opts.Warnf("this leaves out the lines that %s has for %s: name one as the package to build", project.File.Path, strings.Join(own, " and "))
	}
	return err
}

// inquire asks every point, since one may narrow the target for the next, and returns the findings of the wanted ones.
func (b *build) inquire(target *point.Target, wanted []*point.Point) (findings [][]fmt.Stringer, err error) {
	policy, packages, err := b.compile(nil)
	if err != nil {
		return nil, err
	}
	for _, pkg := range packages {
		target.Locate(pkg.ImportPath, pkg.Dir)
	}
	for _, p := range registry.Points {
		q := &point.Inquiry{Session: policy.Session(p), Target: target, Plan: b.opts.Plan.Entries}
		q.Recompile = func(more plan.Plan) ([]*wire.Record, error) {
			_, packages, err := b.compile(more)
			if err != nil {
				return nil, err
			}
			return readRecords(p, packages)
		}
		q.Records, err = readRecords(p, packages)
		if err != nil {
			return nil, err
		}
		found, err := p.Explain(q)
		if err != nil {
			return nil, err
		}
		if slices.Contains(wanted, p) {
			findings = append(findings, found)
		}
	}
	return findings, nil
}

// compile builds the packages with more lines in the plan.
func (b *build) compile(more plan.Plan) (*gotool.Policy, []gotool.Package, error) {
	opts := b.opts
	opts.Plan.Entries = slices.Concat(opts.Plan.Entries, more)
	policy, err := gotool.Prepare(opts)
	if err != nil {
		return nil, nil, err
	}
	packages, err := policy.Compile(b.ctx, b.dir, b.args...)
	return policy, packages, err
}

func readRecords(p *point.Point, packages []gotool.Package) (records []*wire.Record, err error) {
	for record, err := range gotool.Records(p, packages) {
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}
