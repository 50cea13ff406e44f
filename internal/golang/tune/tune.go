// Package tune searches for the inlining decisions that make one program smallest, and writes them as a plan.
//
// A function's size hardly depends on what is inlined in others, so each build tries new decisions
// in all of them at once. From the sizes it estimates what each call adds to its caller, and then
// chooses again, with the functions that the linker would keep or drop taken into account.
package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/rollout"
)

// Options configure [Run].
type Options struct {
	// Options give the model to start from, and the profile of the code to leave alone.
	gotool.Options
	Out        string
	Package    string
	BuildFlags []string

	// The search ends within Budget, or after Builds builds unless that is 0.
	// The model's own build is made whatever it takes.
	Budget time.Duration
	Builds int
	// Report hears of each build.
	Report func(Status)
}

// A Status says how far the search has come. Sizes are those of the stripped binary, in bytes.
type Status struct {
	Stock   int `json:"stock_bytes"`
	Model   int `json:"model_bytes"`
	Best    int `json:"tuned_bytes"`
	Builds  int `json:"builds"`
	Entries int `json:"plan_entries"`
}

// A trial is one build.
type trial struct{ *rollout.Result }

func (t *trial) bytes() int { return t.Programs[0].Bytes }

// smaller looks to the functions when the binaries, which grow a page at a time, are alike.
func (t *trial) smaller(than *trial) bool {
	functions := func(t *trial) (bytes int) {
		for f := range t.kept() {
			bytes += f.Bytes + f.Slack
		}
		return bytes
	}
	return cmp.Or(t.bytes()-than.bytes(), functions(t)-functions(than)) < 0
}

// kept yields the functions in the binary.
func (t *trial) kept() iter.Seq[*rollout.Func] {
	return func(yield func(*rollout.Func) bool) {
		for _, i := range t.Programs[0].Kept {
			if !yield(&t.Funcs[i]) {
				return
			}
		}
	}
}

type tuner struct {
	Options
	status  Status
	survey  rollout.Survey
	file    *planFile
	program program
	best    *trial
}

// Run searches until the budget is spent or ctx is done. From the first build on,
// the file Out holds the best plan so far, so an interrupt is no error.
func Run(ctx context.Context, o Options) (_ Status, err error) {
	deadline := time.Now().Add(o.Budget)
	t := &tuner{Options: o, program: program{byName: make(map[string]*function)}}
	t.Explore.Measure = true
	if t.Model == gotool.Stock {
		return t.status, errors.New("tuning starts from a model, and the stock policy has none")
	}
	if t.file, err = openPlan(o.Out); err != nil {
		return t.status, err
	}
	scratch, err := os.MkdirTemp("", "mlpolicy-tune-")
	if err != nil {
		return t.status, err
	}
	defer os.RemoveAll(scratch)
	if err = t.start(ctx, scratch); err == nil {
		err = t.search(ctx, deadline)
	}
	if ctx.Err() != nil {
		if err = nil; t.status.Best == 0 {
			err = fmt.Errorf("interrupted before the first build was done, so %s is as it was", o.Out)
		}
	}
	return t.status, err
}

// start checks the model and the package, and measures the stock build.
func (t *tuner) start(ctx context.Context, scratch string) error {
	if _, err := gotool.Prepare(t.Options.Options); err != nil {
		return err
	}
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
	t.survey = rollout.Survey{Corpus: corpus, Scratch: filepath.Join(scratch, "build")}
	t.status.Stock, err = t.survey.StockSize(ctx, listing.Commands[0])
	return err
}

func (t *tuner) search(ctx context.Context, deadline time.Time) error {
	// The first builds set the scene: the model's own, an earlier search's, and one with nothing inlined.
	t.Plan = gotool.PlanFile{Path: t.Out, Entries: t.file.written}
	t.survey.Compiled = t.CheckMatches
	if err := t.try(ctx, nil); err != nil {
		return err
	}
	t.survey.Compiled, t.Warnings = nil, io.Discard
	queue := []map[string]bool{uninlined(t.best.Result)}
	if len(t.file.earlier) > 0 {
		queue = slices.Insert(queue, 0, t.file.earlier)
	}

	random := rand.New(rand.NewPCG(1, 1))
	var each time.Duration
	for t.status.Builds != t.Builds && time.Until(deadline) > each {
		start := time.Now()
		last := t.status.Builds+1 == t.Builds || time.Until(deadline) < 2*each
		var wishes map[string]bool
		if len(queue) > 0 {
			wishes, queue = queue[0], queue[1:]
		} else {
			wishes = t.program.next(t.best, last, random)
		}
		// A build that would overrun the budget is given up.
		within, cancel := context.WithDeadline(ctx, deadline)
		err := t.try(within, wishes)
		if cancel(); err != nil && time.Now().Before(deadline) {
			return err
		}
		each = max(time.Since(start), each*9/10)
	}
	return nil
}

// next returns the decisions for another build. Bold builds teach the most, and cautious
// ones put it to use. After a round of those, and at the end, it takes the best of all.
func (p *program) next(best *trial, last bool, random *rand.Rand) map[string]bool {
	temperatures := []float64{1, 1, 0.8, 0.6, 0.4, 0.2, 0}
	turn := (p.builds - 1) % (len(temperatures) + 1)
	if last || turn == len(temperatures) {
		return p.combine(best)
	}
	p.estimate(temperatures[turn], random)
	return p.choose()
}

// try builds the program with some decisions, and saves them if it is the smallest yet.
func (t *tuner) try(ctx context.Context, wishes map[string]bool) (err error) {
	opts := t.Options.Options
	opts.Plan.Entries = slices.Concat(t.file.written, t.file.entries(wishes))
	if t.survey.Policy, err = gotool.Prepare(opts); err != nil {
		return err
	}
	result, err := t.survey.Run(ctx)
	if err != nil {
		return err
	}
	t.program.observe(result, wishes, t.file.pinned)
	built := &trial{result}
	if t.status.Builds++; t.best == nil {
		t.status.Model = built.bytes()
	}
	if t.best == nil || built.smaller(t.best) {
		t.best = built
		// An earlier search's plan stays until it has been tried.
		if t.status.Builds > 1 || len(t.file.earlier) == 0 {
			err = t.save()
		}
	} else if t.status.Best == 0 {
		err = t.save()
	}
	t.Report(t.status)
	return err
}

func (t *tuner) save() error {
	decisions, err := needed(t.best, t.survey.Policy)
	if err != nil {
		return err
	}
	plan := t.file.entries(decisions)
	t.status.Best, t.status.Entries = t.best.bytes(), len(plan)
	return t.file.write(plan)
}
