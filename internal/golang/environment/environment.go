// Package environment lets package train learn a policy for the Go compiler.
//
// Each rollout builds the user's packages with some of the policy's decisions reversed (package rollout).
// From the sizes of the functions in all those builds, package reward works out what each call is worth.
package environment

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/mlpolicy/mlpolicy/internal/golang/reward"
	"github.com/mlpolicy/mlpolicy/internal/golang/rollout"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
)

// Options configure [Train].
type Options struct {
	train.CriticOptions
	Packages []string // patterns, as the go command takes them
	HeldOut  []string // commands that are only measured
	Counts   []string // coverage profiles of CPU-bound work, or folders of them
	Speed    float64  // see [reward.Trade]
}

// The shares of the policy's decisions that a rollout reverses. The first round knows least, so it strays most.
const (
	firstExploreRate = 0.4
	laterExploreRate = 0.12
)

// An environment is a [train.Critic].
type environment struct {
	task     train.Task
	corpus   rollout.Corpus
	measured rollout.Corpus // the held-out commands, or else the corpus
	heldOut  bool
	trade    reward.Trade

	standardProfile []byte
	shape           *graph.Graph
	finishShape     func() error // sets shape

	experience       reward.Experience
	builds           int
	baseline, latest *rollout.Result // the first build, which inlined nothing, and the last
}

// Train learns a policy for the Go inliner on the given packages, and writes its folder.
func Train(ctx context.Context, o Options) (*train.Record, error) {
	e, err := newEnvironment(&o)
	if err != nil {
		return nil, err
	}
	e.finishShape = func() error { return e.learnShape(ctx, &o.Options) }
	record, err := train.WithCritic(ctx, e, o.CriticOptions)
	if err != nil {
		return nil, err
	}
	return record, e.writeCompanions(o.Out, e.shape)
}

func newEnvironment(o *Options) (*environment, error) {
	initialHash, err := o.InitialHash()
	if err != nil {
		return nil, err
	}
	workloads, err := readWorkloads(o.Counts)
	if err != nil {
		return nil, err
	}
	corpus, err := rollout.NewCorpus(o.Packages)
	if err != nil {
		return nil, err
	}
	listing, err := corpus.List()
	if err != nil {
		return nil, err
	}
	e := &environment{corpus: corpus, measured: corpus, trade: reward.Trade{Speed: o.Speed, Workloads: workloads}}
	e.standardProfile, err = readStandardProfile(o)
	if err != nil {
		return nil, err
	}
	measuredListing := listing
	if len(o.HeldOut) > 0 {
		e.heldOut, e.measured.Packages = true, o.HeldOut
		measuredListing, err = listHeldOut(e.measured, listing)
		if err != nil {
			return nil, err
		}
	}

	var workloadHashes []uint64
	for _, w := range workloads {
		workloadHashes = append(workloadHashes, xxhash.Sum64String(fmt.Sprint(w)))
	}
	toolchain := fmt.Sprintf("%s %s/%s", corpus.Env["GOVERSION"], corpus.Env["GOOS"], corpus.Env["GOARCH"])
	e.task = train.Task{
		// A change to these values, or to the names of their types and fields, orphans users' checkpoints.
		Identity: []any{corpus, *listing, *measuredListing, reward.Specs(), initialHash, workloadHashes, o.Speed},
		Corpus:   slices.Concat([]string{toolchain}, listing.Commands, listing.Libraries, listing.Modules),
		Noun:     "builds",
		CPUs:     runtime.GOMAXPROCS(0),
		Point:    goinline.Point,
		Figures:  []string{"size while exploring, against no inlining %", "critic's R²"},
		Start:    SimpleRule(),
		Baseline: NeverRule(),
	}
	if len(workloads) > 0 {
		e.task.Figures = append(e.task.Figures, "predicted instructions while exploring, against stock %")
	}
	return e, nil
}

// readWorkloads reads coverage profiles, and the folders of them.
func readWorkloads(paths []string) ([]*reward.Workload, error) {
	var workloads []*reward.Workload
	for _, path := range paths {
		profiles := filesAt(path)
		if len(profiles) == 0 {
			return nil, fmt.Errorf("the folder %s has no coverage profiles", path)
		}
		for _, profile := range profiles {
			w, err := reward.ReadWorkload(profile)
			if err != nil {
				return nil, err
			}
			workloads = append(workloads, w)
		}
	}
	return workloads, nil
}

// filesAt returns the visible entries of a folder, or else the path itself.
func filesAt(path string) (paths []string) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return []string{path}
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, filepath.Join(path, entry.Name()))
		}
	}
	return paths
}

// listHeldOut lists the held-out packages, and checks that they can judge a policy.
func listHeldOut(heldOut rollout.Corpus, training *rollout.Listing) (*rollout.Listing, error) {
	listing, err := heldOut.List()
	if err != nil {
		return nil, err
	}
	if len(listing.Commands) == 0 {
		return nil, errors.New("the held-out packages include no command, so there is no binary to measure")
	}
	for _, command := range listing.Commands {
		if slices.Contains(training.Commands, command) {
			return nil, fmt.Errorf("%s cannot be both trained on and held out", command)
		}
	}
	return listing, nil
}

func (e *environment) Task() *train.Task { return &e.task }

func (e *environment) Prepare(r train.Rollout) error {
	job := rollout.Job{Corpus: e.corpus, Stock: r.Model == nil}
	switch {
	case r.Purpose == train.Measure:
		job.Corpus = e.measured
	case r.Purpose == train.Explore && r.Round == 0:
		job.Explore = wire.Explore{Seed: r.Seed, Rate: firstExploreRate}
	case r.Purpose == train.Explore:
		job.Explore = wire.Explore{Seed: r.Seed, Rate: laterExploreRate}
	}
	if r.Model == nil {
		return job.Write(r.Dir)
	}

	shape := CompactRule()
	if r.Purpose == train.Measure {
		if err := e.finishShape(); err != nil {
			return err
		}
		shape = e.shape
	}
	if err := e.writeCompanions(filepath.Join(r.Dir, train.ModelDir), shape); err != nil {
		return err
	}
	return job.Write(r.Dir)
}

func (e *environment) Run(ctx context.Context, dir string) error { return rollout.Run(ctx, dir) }

func (e *environment) Observe(r train.Rollout) error {
	result, err := rollout.Read(r.Dir)
	if err != nil {
		return err
	}
	if r.Purpose == train.Baseline {
		e.baseline = result
	}
	e.latest = result
	e.builds++
	return e.experience.Add(result)
}

func (e *environment) Assess(ctx context.Context, passes int, random *rand.Rand) (*train.Credit, error) {
	rows := e.experience.Rows
	if len(rows) == 0 {
		return nil, errors.New("the packages have no calls to decide")
	}
	explained, err := e.experience.Assess(ctx, train.Steps(passes, len(rows)), random)
	if err != nil {
		return nil, err
	}
	credit := &train.Credit{
		Rows:       len(rows),
		Row:        func(i int) []byte { return rows[i].Pack() },
		Advantages: func(yes []float64) []float64 { return e.experience.Advantages(e.trade, yes) },
		Figures:    []float64{train.MeanChange(sizes(e.baseline.Programs), sizes(e.latest.Programs)), explained},
	}
	if len(e.trade.Workloads) > 0 {
		credit.Figures = append(credit.Figures, e.meanSlowdown())
	}
	return credit, nil
}

// meanSlowdown predicts how many more instructions the latest build runs than a stock one, in percent.
func (e *environment) meanSlowdown() (percent float64) {
	for _, w := range e.trade.Workloads {
		percent += 100 * e.experience.Slowdown(e.builds-1, w) / float64(len(e.trade.Workloads))
	}
	return percent
}

func (e *environment) Report(heuristic, policy train.Rollout) (results train.Table, summary string, err error) {
	stock, err := rollout.Read(heuristic.Dir)
	if err != nil {
		return results, "", err
	}
	ours, err := rollout.Read(policy.Dir)
	if err != nil {
		return results, "", err
	}
	if len(stock.Programs) != len(ours.Programs) {
		return results, "", errors.New("the source changed during training")
	}
	results.Columns = []string{"training program", "change %", "stock bytes", "policy bytes"}
	if e.heldOut {
		results.Columns[0] = "held-out program"
	}
	results.AddSizes(sizes(stock.Programs), sizes(ours.Programs))
	summary = fmt.Sprintf("The model decides for the Go inliner, and the one in the folder shape for the code's shape. It learned from %d builds, which showed %d different calls, "+
		"and gives up %g%% of size for 1%% of run time.", e.builds, len(e.experience.Rows), e.trade.Speed)
	return results, summary, nil
}

func sizes(programs []rollout.Program) (list []train.Size) {
	for _, p := range programs {
		list = append(list, train.Size{Program: p.Name, Bytes: p.Bytes})
	}
	return list
}
