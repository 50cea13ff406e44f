// Package tune searches the decisions of one link for the smallest program, and writes them as a plan.
//
// A link takes seconds and a program has hundreds of decisions, so each link has to judge many at once. It can,
// because a decision changes only a few functions, and the linker's object shows the size of each. A round goes:
//
//  1. From the best link so far, list the decisions worth reversing, each with the functions that it would change (trials.go).
//  2. Deal them out to a few links, so that no two in a link share a function, and run those.
//  3. Take every reversal whose functions shrank, and link once more. If the whole program is smaller, that is the new best.
//
// So the plan that is written has always been linked and measured as it is.
package tune

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/llvm/host"
	"github.com/mlpolicy/mlpolicy/internal/llvm/lto"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// Options configure [Run].
type Options struct {
	Command string // a shell's, which links
	Policy  string
	Out     string        // the plan's file
	Budget  time.Duration // 0 for no limit
	Links   int           // the most to run, or 0 for no limit
	// Report is called after each round.
	Report func(Status)
}

// A Status says how far a search has come. Sizes are the bytes of code and data.
type Status struct {
	Plan  string `json:"plan"`
	Stock int    `json:"stock"` // of the command as it is
	Model int    `json:"model"`
	Best  int    `json:"best"`

	Links   int `json:"builds"`
	Tried   int `json:"tried"`
	Entries int `json:"entries"` // the plan's tuned lines
	// Converged is set if nothing is left that is worth a try.
	Converged bool `json:"converged"`
}

// linksPerRound is the number of links that try reversals side by side. It does not depend on the machine, so neither does the plan.
const linksPerRound = 4

var errBudget = errors.New("the budget ran out")

type search struct {
	Options
	linker  *linker
	status  Status
	own     lto.Plan // the lines that the search must keep
	best    *result
	history history
}

// Run searches until it converges, its budget ends or ctx does. The plan's file always holds the best so far.
func Run(ctx context.Context, o Options) (Status, error) {
	if o.Budget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, o.Budget, errBudget)
		defer cancel()
	}
	policy, err := host.LoadPolicy(llvm.Inline, host.LinkModel(o.Policy))
	if err != nil {
		return Status{}, err
	}
	if !policy.ReadsCallee() {
		return Status{}, fmt.Errorf("--link needs a policy that reads the callee's features, as clang-size does, and %s does not", o.Policy)
	}
	s := &search{Options: o, status: Status{Plan: o.Out}, history: make(history)}
	s.linker, err = newLinker(ctx, o.Command, o.Policy)
	if err != nil {
		return Status{}, err
	}
	defer os.RemoveAll(s.linker.scratch)

	err = s.begin(ctx)
	if errors.Is(err, errBudget) {
		return Status{}, fmt.Errorf("%v is too short for the first links: give a larger --budget", o.Budget)
	}
	if err != nil {
		return Status{}, err
	}
	for err == nil && !s.status.Converged && s.affordable(ctx) > 0 {
		err = s.round(ctx)
		s.Report(s.status)
	}
	if ctx.Err() != nil {
		err = nil
	}
	return s.status, err
}

// readPlan returns the plan's file as it is now, or an empty one.
func (s *search) readPlan() (*lto.File, error) {
	info, err := os.Stat(s.Out)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return lto.NewFile(), nil
	}
	return lto.ReadFile(s.Out)
}

// begin measures the stock link, the policy's and any earlier plan's, and starts from the better of the last two.
func (s *search) begin(ctx context.Context) error {
	if err := files.Check(s.Out, lto.Kind); err != nil {
		return err
	}
	earlier, err := s.readPlan()
	if err != nil {
		return err
	}
	s.own = earlier.Own
	plans := []lto.Plan{earlier.Own}
	if len(earlier.Tuned) > 0 {
		plans = append(plans, earlier.Plan())
	}
	results, err := s.linkAll(ctx, plans)
	if err != nil {
		return err
	}
	s.status.Stock, err = s.linker.stock(ctx)
	if err != nil {
		return err
	}
	s.status.Links++
	s.status.Model = results[0].bytes
	start := results[len(results)-1]
	if start.bytes > s.status.Model {
		start = results[0]
	}
	err = s.keep(start)
	s.Report(s.status)
	return err
}

func (s *search) linkAll(ctx context.Context, plans []lto.Plan) ([]*result, error) {
	results := make([]*result, len(plans))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, plan := range plans {
		group.Go(func() (err error) {
			results[i], err = s.linker.link(ctx, plan)
			return err
		})
	}
	err := group.Wait()
	if err == nil {
		s.status.Links += len(plans)
	}
	return results, err
}

// keep makes a link the best so far, and writes its plan. It reads the file again, in case its owner has been editing it.
func (s *search) keep(best *result) error {
	file, err := s.readPlan()
	if err != nil {
		return err
	}
	s.best, s.status.Best = best, best.bytes
	file.Tuned = maps.Clone(best.Heeded)
	maps.DeleteFunc(file.Tuned, func(choice lto.Choice, _ bool) bool { return s.isFixed(choice) })
	file.IsStock = s.status.Stock <= best.bytes && len(s.own) == 0
	if file.IsStock {
		file.Tuned, s.status.Best = nil, s.status.Stock
	}
	s.status.Entries = len(file.Tuned)
	return files.Write(s.Out, file.Text(), lto.Kind)
}

// isFixed reports whether the search has to leave a choice as it is.
func (s *search) isFixed(choice lto.Choice) bool {
	_, isOwn := s.own[choice]
	return isOwn || !lto.CanName(choice.Function)
}

// affordable returns how many links the next round can have for its trials, with one more to confirm them.
func (s *search) affordable(ctx context.Context) int {
	count := linksPerRound
	if s.Links > 0 {
		count = min(count, s.Links-s.status.Links-1)
	}
	deadline, hasDeadline := ctx.Deadline()
	if hasDeadline {
		const margin = 1.2
		inTurn := int(float64(time.Until(deadline)) / (margin * float64(s.best.took)))
		count = min(count, (inTurn-1)*runtime.GOMAXPROCS(0))
	}
	return count
}

// round runs trials, and keeps those that make the program smaller.
func (s *search) round(ctx context.Context) error {
	batches := deal(s.trials(), s.affordable(ctx))
	if len(batches) == 0 {
		s.status.Converged = s.affordable(ctx) > 0
		return nil
	}
	plans := make([]lto.Plan, len(batches))
	for i, batch := range batches {
		plans[i] = s.best.planWith(batch)
	}
	results, err := s.linkAll(ctx, plans)
	if err != nil {
		return err
	}
	var tried []*trial
	for i, batch := range batches {
		for _, t := range batch {
			t.gain = t.before - results[i].bytesOf(t.region)
			if t.Aspect == lto.Inlining && s.best.hasTwin[t.Function] {
				t.gain -= s.best.sizes[t.Function] // The twin stays if it goes.
			}
			tried = append(tried, t)
		}
	}
	s.status.Tried += len(tried)
	return s.confirm(ctx, s.history.judge(tried))
}

// confirm keeps the winners if they make the whole program smaller. A decision can also
// reach functions outside its region, so they may not. Then each half of them gets its turn.
func (s *search) confirm(ctx context.Context, winners []*trial) error {
	const mostLinks = 5
	groups := [][]*trial{winners}
	for i := 0; i < min(len(groups), mostLinks) && len(winners) > 0 && (s.Links == 0 || s.status.Links < s.Links); i++ {
		group := groups[i]
		results, err := s.linkAll(ctx, []lto.Plan{s.best.planWith(group)})
		switch {
		case err != nil:
		case results[0].bytes < s.best.bytes:
			err = s.keep(results[0])
		case len(group) > 1:
			groups = append(groups, group[:len(group)/2], group[len(group)/2:])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
