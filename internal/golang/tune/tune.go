// Package tune searches for the decisions that make one program smallest, and writes them as a plan.
//
// A function's size hardly depends on what is inlined in others, so one build can try new decisions
// in all of them at once, and the hook measures each. The search goes round these steps:
//
//  1. Build under a plan that has the decisions to try, and link to see which functions stay (this file).
//  2. Add each function's size, and what was inlined in it, to what is known of the program (program.go).
//  3. Estimate from all builds so far what each call adds to its caller if it is inlined. The estimates are
//     random draws from a Bayesian regression, so that what is in doubt gets tried (estimate.go).
//  4. Choose the decisions that are best under those, counting the functions that the linker would
//     then keep or drop (choose.go).
//
// That is the search for inlining. Points such as code shape take none (shrink.go).
// Whenever a binary is the smallest yet, the decisions in which it differs from the model go into the file (file.go).
package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/inline"
	"github.com/mlpolicy/mlpolicy/internal/golang/rollout"
)

// Options configure [Run].
type Options struct {
	// Flags give the model to start from, and the profile of the code to leave alone, unless the plan does.
	gotool.Flags
	// Out is the plan to go on from and to write. It is the project's own if this is empty.
	Out        string
	Package    string
	BuildFlags []string

	// Run ends within Budget, and its search after Builds builds. Either may be 0, for no such limit.
	Budget time.Duration
	Builds int
	// Step hears what each build is for before it starts, and Report how things stand after it.
	Step   func(what string)
	Report func(Status)
}

// A Status says how far the search has come. Sizes are those of the stripped binary, in bytes.
type Status struct {
	Plan  string `json:"plan"`
	Stock int    `json:"stock_bytes"`
	Model int    `json:"model_bytes"`
	// Earlier is the size under the lines of an earlier search, if the plan had any.
	Earlier int `json:"earlier_bytes,omitempty"`
	Best    int `json:"tuned_bytes"`
	Builds  int `json:"builds"`
	// Tried counts those of the builds that had other decisions than the model's or the earlier lines'.
	Tried   int `json:"builds_searched"`
	Entries int `json:"plan_entries"`
}

// A trial is one build.
type trial struct {
	*rollout.Result
	shrink plan.Plan // its lines for the points that take no search
	shown  shrinking
}

func (t *trial) bytes() int { return t.Programs[0].Bytes }

// smaller compares the binaries. Those grow a page at a time, so the sum of the functions' sizes breaks a tie.
func (t *trial) smaller(than *trial) bool {
	functions := func(t *trial) (bytes int) {
		for _, f := range t.kept() {
			bytes += f.Bytes + f.Slack
		}
		return bytes
	}
	return cmp.Or(t.bytes()-than.bytes(), functions(t)-functions(than)) < 0
}

// kept returns the functions in the binary.
func (t *trial) kept() (funcs []*rollout.Func) {
	for _, i := range t.Programs[0].Kept {
		funcs = append(funcs, &t.Funcs[i])
	}
	return funcs
}

type tuner struct {
	Options
	opts    gotool.Options // with the plan's given lines
	status  Status
	survey  rollout.Survey
	file    *planFile
	program program
	best    *trial
	shrink  plan.Plan // the lines for the points that take no search, which every build of the search has
	// unsaved is why the file lacks the best plan, if it does.
	unsaved error
	// doing is the latest step.
	doing string
}

func (t *tuner) step(what string) {
	t.doing = what
	t.Step(what)
}

// Run searches until a limit is reached or ctx is done. After the first builds,
// the file holds the best plan so far, so an interrupt is no error.
func Run(ctx context.Context, o Options) (Status, error) {
	if o.Budget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.Budget)
		defer cancel()
	}
	t := &tuner{Options: o, program: program{byName: make(map[string]*function)}}
	scratch, err := os.MkdirTemp("", "mlpolicy-tune-")
	if err != nil {
		return t.status, err
	}
	defer os.RemoveAll(scratch)

	err = t.start(ctx, scratch)
	if err == nil {
		err = t.firstBuilds(ctx)
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return t.status, fmt.Errorf("the budget of %v ran out while %s, so nothing was tried and the plan is as it was: raise --budget", o.Budget, t.doing)
	}
	if err != nil && ctx.Err() != nil {
		return t.status, errors.New("interrupted before the first builds were done, so the plan is as it was")
	}
	if err != nil {
		return t.status, err
	}
	first := t.best
	if err := t.search(ctx); err != nil && ctx.Err() == nil {
		return t.status, err
	}
	if t.best != first && t.status.Best < t.status.Model {
		if err := t.confirm(ctx); err != nil {
			return t.status, err
		}
	}
	if t.unsaved != nil {
		t.save()
	}
	return t.status, t.unsaved
}

// start checks the plan, the model and the package, and measures the stock build.
func (t *tuner) start(ctx context.Context, scratch string) (err error) {
	projectPlan := gotool.PlanPath([]string{"build", t.Package})
	t.status.Plan = cmp.Or(t.Out, projectPlan)
	if t.status.Plan == "" {
		return errors.New("there is no go.mod here to put the plan beside: name its file with --out")
	}
	t.file, err = openPlan(t.status.Plan, projectPlan)
	if err != nil {
		return err
	}
	t.step("measuring the stock build")
	corpus, err := rollout.NewCorpus([]string{t.Package})
	if err != nil {
		return err
	}
	corpus.Flags = t.BuildFlags
	listing, err := corpus.List()
	if err != nil {
		return err
	}
	if len(listing.Commands) != 1 || len(listing.Libraries) > 0 {
		return fmt.Errorf("a plan is tuned for one command, but %s names %d commands and %d other packages", t.Package, len(listing.Commands), len(listing.Libraries))
	}
	command := listing.Commands[0]
	if err := t.file.choose(command, t.sharesPlan(ctx, projectPlan)); err != nil {
		return err
	}

	project := gotool.Project{Flags: t.Flags, File: gotool.PlanFile{Path: t.status.Plan, Entries: t.file.given}}
	t.opts, err = project.Options(command)
	if err != nil {
		return err
	}
	if t.opts.Model == gotool.Stock {
		return errors.New("tuning starts from a model, and the stock policy has none")
	}
	t.opts.Explore.Measure = true
	if _, err := gotool.Prepare(t.opts); err != nil {
		return err
	}
	t.survey = rollout.Survey{Corpus: corpus, Scratch: filepath.Join(scratch, "build")}
	stock := t.survey
	stock.Flags = gotool.WithoutPolicy(corpus.Env["GOFLAGS"], corpus.Flags...)
	t.status.Stock, err = stock.StockSize(ctx, command)
	return err
}

// sharesPlan reports whether the output is the project's plan, and the module has several commands that would use it.
func (t *tuner) sharesPlan(ctx context.Context, projectPlan string) bool {
	out, _ := filepath.Abs(t.status.Plan)
	own, _ := filepath.Abs(projectPlan)
	if out != own {
		return false
	}
	list := gotool.Command(ctx, slices.Concat([]string{"list", "-e", "-find", "-json=Name"}, t.BuildFlags, []string{"./..."})...)
	list.Dir = filepath.Dir(own)
	packages, _ := gotool.List[gotool.Package](list) // the package to tune has been listed without an error
	commands := slices.DeleteFunc(packages, func(pkg gotool.Package) bool { return pkg.Name != "main" })
	return len(commands) > 1
}

// firstBuilds measures the model's own decisions, and those of an earlier search. Only then is the file written.
func (t *tuner) firstBuilds(ctx context.Context) error {
	t.step("measuring the model's build")
	built, err := t.build(ctx, nil, nil)
	if err != nil {
		return err
	}
	t.best, t.status.Model = built, built.bytes()
	t.shrink = built.shown.lines()
	if len(t.file.earlier) > 0 {
		t.step("measuring the plan's tuned lines")
		shrink := slices.DeleteFunc(slices.Clone(t.file.earlier), func(e plan.Entry) bool { return !isShrinking(e) })
		built, err = t.build(ctx, callDecisions(t.file.earlier), shrink)
		if err != nil {
			return err
		}
		t.status.Earlier = built.bytes()
		if built.smaller(t.best) {
			t.best = built
		}
	}
	t.save()
	t.Report(t.status)
	return nil
}

// search builds until a limit is reached, and saves the plan whenever a build is the best yet.
func (t *tuner) search(ctx context.Context) error {
	random := rand.New(rand.NewPCG(1, 1))
	// A build with nothing inlined shows each function's own size.
	queue := []map[string]bool{uninlined(t.best.Result)}
	if len(t.shrink) > 0 {
		// The sizes so far are from before those lines, so start again from the same calls.
		t.program = program{byName: make(map[string]*function)}
		queue = slices.Insert(queue, 0, callDecisions(t.file.earlier))
	}
	var each time.Duration // a build takes about this long
	// timeFor reports whether some more builds fit in the limits, and leave time to confirm the plan.
	timeFor := func(builds int) bool {
		deadline, limited := ctx.Deadline()
		return (t.Builds == 0 || t.status.Builds+builds <= t.Builds) && (!limited || time.Until(deadline) > time.Duration(builds+1)*each)
	}
	for timeFor(1) {
		start := time.Now()
		t.step(fmt.Sprint("trying other decisions, in build ", t.status.Builds+1))
		if len(queue) == 0 {
			queue = append(queue, t.program.next(t.best, !timeFor(2), random))
		}
		built, err := t.build(ctx, queue[0], t.shrink)
		if err != nil {
			return err
		}
		t.status.Tried++
		if built.smaller(t.best) {
			t.best = built
			t.save()
		}
		t.Report(t.status)
		queue = queue[1:]
		const decay = 0.9 // one slow build should not end the search early
		each = max(time.Since(start), time.Duration(decay*float64(each)))
	}
	return nil
}

// temperatures says how far the estimates of each build in a round stray from the likeliest.
// The first builds teach the most, and the last put it to use.
var temperatures = []float64{1, 1, 0.8, 0.6, 0.4, 0.2, 0}

// next returns the decisions for another build. After each round, and at the end, it takes the best of all.
func (p *program) next(best *trial, last bool, random *rand.Rand) map[string]bool {
	turn := (p.builds - 1) % (len(temperatures) + 1)
	if last || turn == len(temperatures) {
		return p.combine(best)
	}
	p.estimate(temperatures[turn], random)
	return p.choose()
}

// build builds the program with some decisions, and learns from it.
func (t *tuner) build(ctx context.Context, decisions map[string]bool, shrink plan.Plan) (*trial, error) {
	built, err := t.try(ctx, decisions, shrink)
	if err != nil {
		return nil, err
	}
	t.program.observe(built.Result, decisions, t.file.pinned)
	t.status.Builds++
	return built, nil
}

// try builds the program with some decisions and some more lines. The first build also checks the plan and the profile.
func (t *tuner) try(ctx context.Context, decisions map[string]bool, shrink plan.Plan) (_ *trial, err error) {
	opts := t.opts
	opts.Plan.Entries = slices.Concat(t.opts.Plan.Entries, callEntries(decisions, t.file.pinned), shrink)
	t.survey.Policy, err = gotool.Prepare(opts)
	if err != nil {
		return nil, err
	}
	built := &trial{shrink: shrink}
	t.survey.Compiled = func(packages []gotool.Package) (err error) {
		built.shown, err = readShrinking(packages)
		if err != nil || t.status.Builds > 0 {
			return err
		}
		return t.opts.Check(packages, true)
	}
	built.Result, err = t.survey.Run(ctx)
	return built, err
}

// confirm measures the plan as it is written. That leaves out the lines for functions that the linker drops. But what
// is inlined in those can renumber a package's source files, which changes the tables by a few bytes and the binary by a page.
func (t *tuner) confirm(ctx context.Context) error {
	t.step("measuring the plan as it is written")
	built, err := t.try(ctx, t.neededCalls(), t.best.neededShrinking())
	if err != nil && ctx.Err() != nil {
		t.opts.Warnf("there was no time left to measure the plan as it is written, so its size may differ by a page")
		return nil
	}
	if err != nil {
		return err
	}
	t.best.Programs[0].Bytes = built.bytes()
	t.save()
	return nil
}

func (t *tuner) neededCalls() map[string]bool {
	return needed(t.best, t.survey.Policy.Session(inline.Point), callDecisions(t.file.given))
}

// save writes the best plan, which has no lines unless they make the binary smaller than the model's.
// If someone is in the middle of an edit, a later call tries again.
func (t *tuner) save() {
	var entries plan.Plan
	t.status.Best = min(t.best.bytes(), t.status.Model)
	if t.status.Best < t.status.Model {
		entries = callEntries(t.neededCalls(), t.file.pinned)
		entries = append(entries, t.best.neededShrinking()...)
	}
	t.status.Entries, t.unsaved = t.file.write(entries)
}
