package gotool

// This file tells the user what went amiss in a build that succeeded: a model that failed, or a plan or
// a profile that no longer fits the source. It reads the packages' archives, so it says the same when all were cached.

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/registry"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// namesCode reports whether there is a plan or a profile, either of which may not fit the source.
func (o *Options) namesCode() bool { return len(o.Plan.Entries) > 0 || o.Profile != nil }

// modelCanFail reports whether the model is the user's own. A bundled one has an answer for any features.
func (o *Options) modelCanFail() bool { return IsPath(o.Model) }

// Check tells the user what went amiss in packages that were compiled under the options.
// They are those of a test or a library unless program is set.
func (o *Options) Check(packages []Package, program bool) error {
	if failure := o.modelFailure(packages); failure != "" {
		o.Warnf("%s", failure)
	}
	if program || !o.Plan.Found {
		return o.CheckMatches(packages)
	}
	// A test or a library holds only a part of the code. The project's own plan describes its whole
	// programs, and so does a profile that the plan names, so only what a flag gave is checked.
	flagged := *o
	flagged.Plan = PlanFile{}
	if len(o.Plan.Entries.Setting(plan.Profile)) > 0 {
		flagged.Profile = nil
	}
	return flagged.CheckMatches(packages)
}

// modelFailure returns one warning for all the decisions at which the model failed, or "" if there were none.
func (o *Options) modelFailure(packages []Package) string {
	if !o.modelCanFail() {
		return ""
	}
	for _, pkg := range packages {
		for _, p := range registry.Points {
			record, err := pkg.Record(p)
			if err != nil {
				continue // whatever needs the record will say so
			}
			for _, d := range record.Decisions {
				if d.Failure != "" {
					return fmt.Sprintf("the stock compiler decided wherever %s failed, as in package %s: %s", o.Model, pkg.ImportPath, d.Failure)
				}
			}
		}
	}
	return ""
}

// CheckMatches compares the plan and the profile with packages that were compiled under them.
// It reports what they name in vain, and refuses a profile that names almost nothing.
func (o *Options) CheckMatches(packages []Package) error {
	if !o.namesCode() {
		return nil
	}
	table, lookups := o.Plan.Entries.Table(), o.Plan.Entries.Reflection().Patterns()
	matched, built := make(map[symbol.ID]plan.Verb), make(map[symbol.ID]bool)
	for _, pkg := range packages {
		queries, err := wire.Decode[plan.Queries](pkg.Attachment(wire.QueriesAttachment))
		if err != nil && !errors.Is(err, wire.ErrNotAttached) { // a package may come from another compiler
			return err
		}
		maps.Copy(matched, table.Answers(queries))
		for _, f := range queries.Funcs {
			built[symbol.NameID(f.Package+"."+f.Name)] = true
			for _, e := range lookups.MatchMethod(f.Package, f.Name) {
				matched[e.ID()] = e.Verb
			}
		}
	}
	planErr := o.checkPlan(matched)
	if o.Profile == nil {
		return planErr
	}
	if len(o.Profile.Calls) == 0 {
		o.Warnf("the compiler's PGO cannot use %s, which has no calls with Go's line numbers", strings.Join(o.Profile.Files, " and "))
	}
	warning, err := o.Profile.Check(built)
	if err != nil && len(o.Plan.Entries.Setting(plan.Profile)) > 0 {
		warning = err.Error() // a project also builds helpers, which its profile is not of
	}
	if warning != "" {
		err = o.stale("%s", warning)
	}
	return errors.Join(planErr, err)
}

// checkPlan warns of each line whose ID is not among the matched.
func (o *Options) checkPlan(matched map[symbol.ID]plan.Verb) error {
	// Tuning writes thousands of lines, and any edit leaves some of them behind.
	const listed = 5
	unmatched, tunable := 0, 0
	// "reflect none" names nothing, and sets aside the reflect lines for all commands.
	noLookups := len(o.Plan.Entries.Reflection().Patterns()) == 0
	for _, e := range o.Plan.Entries.Rules() {
		if matched[e.ID()] != "" || e.Kind == plan.None || e.Verb == plan.Reflect && noLookups {
			continue
		}
		unmatched++
		if registry.Grammar.Decides(e) {
			tunable++
			if tunable > listed {
				continue
			}
		}
		o.Warnf("%s:%d: %v matches nothing in this build", o.Plan.Path, e.Line, e)
	}
	if tunable > listed {
		o.Warnf("%s: %d more lines match nothing; the model decides the code that took their place", o.Plan.Path, tunable-listed)
	}
	if unmatched > 0 && o.Strict {
		return fmt.Errorf("%s is stale, which --strict makes an error", o.Plan.Path)
	}
	return nil
}

// stale reports something that is an error if the options are strict, and otherwise a warning.
func (o *Options) stale(format string, args ...any) error {
	if o.Strict {
		return fmt.Errorf(format, args...)
	}
	o.Warnf(format, args...)
	return nil
}

// Warnf tells the user of something that does not stop the build.
func (o *Options) Warnf(format string, args ...any) {
	if o.Warnings != nil {
		fmt.Fprintf(o.Warnings, "mlpolicy: "+format+"\n", args...)
	}
}
