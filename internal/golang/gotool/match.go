package gotool

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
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
		o.warnf("%s", failure)
	}
	if program || !o.Plan.Found {
		return o.CheckMatches(packages)
	}
	// The project's plan describes its programs, and so does a profile that it names.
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
		shapes, _ := pkg.Shapes() // the hook wrote both, and whoever needs them will say if they cannot be read
		failure := shapes.Failure
		if record, err := pkg.Record(); err == nil {
			failure = cmp.Or(record.Failure, failure)
		}
		if failure != "" {
			return fmt.Sprintf("the stock compiler decided wherever %s failed, as in package %s: %s", o.Model, pkg.ImportPath, failure)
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
	matched := make(map[symbol.ID]bool)
	for _, pkg := range packages {
		data, err := pkg.Member(wire.MatchedMember)
		if errors.Is(err, errNoMember) {
			continue
		}
		if err != nil {
			return err
		}
		var ids []symbol.ID
		if err := json.Unmarshal(data, &ids); err != nil {
			return err
		}
		for _, id := range ids {
			matched[id] = true
		}
	}
	planErr := o.checkPlan(matched)
	if o.Profile == nil {
		return planErr
	}
	if len(o.Profile.Calls) == 0 {
		o.warnf("the compiler's PGO cannot use %s, which has no calls with Go's line numbers", strings.Join(o.Profile.Files, " and "))
	}
	warning, err := o.Profile.Check(matched)
	if err != nil && len(o.Plan.Entries.Setting(plan.Profile)) > 0 {
		warning = err.Error() // a project also builds helpers, which its profile is not of
	}
	if warning != "" {
		err = o.stale("%s", warning)
	}
	return errors.Join(planErr, err)
}

func (o *Options) checkPlan(matched map[symbol.ID]bool) error {
	// Tuning writes thousands of lines, and any edit leaves some of them behind.
	const listed = 5
	unmatched, tunable := 0, 0
	for _, e := range o.Plan.Entries.Rules() {
		if matched[e.ID()] {
			continue
		}
		unmatched++
		if e.Kind == plan.Call || e.Verb == plan.Compact || e.Verb == plan.Fast {
			tunable++
			if tunable > listed {
				continue
			}
		}
		o.warnf("%s:%d: %v matches nothing in this build", o.Plan.Path, e.Line, e)
	}
	if tunable > listed {
		o.warnf("%s: %d more lines match nothing; the model decides the code that took their place", o.Plan.Path, tunable-listed)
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
	o.warnf(format, args...)
	return nil
}

func (o *Options) warnf(format string, args ...any) {
	if o.Warnings != nil {
		fmt.Fprintf(o.Warnings, "mlpolicy: "+format+"\n", args...)
	}
}
