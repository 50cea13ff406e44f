// Package environment lets package train learn a policy for the Go compiler.
//
// Each rollout builds the user's packages with some of the policy's decisions reversed (package rollout).
// From the sizes of the functions in all those builds, package reward works out what each decision is worth,
// and package classify learns a model for each decision point (points.go).
package environment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/registry"
	"github.com/mlpolicy/mlpolicy/internal/golang/reward"
	"github.com/mlpolicy/mlpolicy/internal/golang/rollout"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/internal/train/classify"
	"github.com/mlpolicy/mlpolicy/models"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
)

// Options configure [Train].
type Options struct {
	train.Options
	Packages []string // patterns, as the go command takes them
	HeldOut  []string // commands that are only measured
	Counts   []string // coverage profiles of CPU-bound work, or folders of them
	Speed    *float64 // see [reward.Trade]; nil for that of the initial model, or else of the bundled size
}

// The shares of the policy's decisions that a rollout reverses. The first round knows least, so it strays most.
const (
	firstExploreRate = 0.4
	laterExploreRate = 0.12
)

// builds is the environment as package train takes it.
type builds = train.Builds[rollout.Result]

// A trainer holds what the builds of one run have shown, and learns policies from it.
type trainer struct {
	corpus   rollout.Corpus
	measured rollout.Corpus // the held-out commands, or else the corpus
	trade    reward.Trade
	initial  *graph.Graph // the inliner's model to go on training, or nil for a new network of the hidden widths
	hidden   []int
	files    []train.File // that go with every policy

	experience reward.Experience
	latest     *rollout.Result
}

// Train learns a policy for the Go compiler on the given packages, and writes its folder.
func Train(ctx context.Context, o Options) (*train.Record, error) {
	t, err := newTrainer(o)
	if err != nil {
		return nil, err
	}
	b, err := t.describe(o)
	if err != nil {
		return nil, err
	}
	if o.Speed == nil {
		if err := checkFormerDefault(*b, o.Options, t.trade.Speed); err != nil {
			return nil, err
		}
	}
	return b.Train(ctx, o.Options)
}

// newTrainer reads all that the options name, but for the packages' source.
func newTrainer(o Options) (t *trainer, err error) {
	t = &trainer{hidden: o.Hidden}
	t.trade.Speed = *cmp.Or(o.Speed, new(speedOf(o.Init)))
	t.trade.Workloads, err = readWorkloads(o.Counts)
	if err != nil {
		return nil, err
	}
	if o.Init.Graph != nil {
		t.initial, err = classify.Trainable(o.Init.Graph, goinline.Point.Features)
		if err != nil {
			return nil, fmt.Errorf("%s cannot be trained for %s: %w", o.Init.Name, goinline.Point.Title, err)
		}
	}
	if t.trade.Speed > 0 {
		t.files = []train.File{standardProfile(o.Init.Name)}
	}
	t.corpus, err = rollout.NewCorpus(o.Packages)
	t.measured = t.corpus
	if len(o.HeldOut) > 0 {
		t.measured.Packages = o.HeldOut
	}
	return t, err
}

// standardProfile returns the CPU profile of the standard library that goes with the initial model, or else the bundled one.
// Rollouts are built with it, so that the models learn only the decisions that a profile leaves to them.
func standardProfile(initial string) train.File {
	const gzipMagic = "\x1f\x8b"
	data, err := os.ReadFile(filepath.Join(initial, gotool.StandardProfile))
	if initial == "" || err != nil {
		data, _ = models.FS.ReadFile("size/" + gotool.StandardProfile) // It is embedded, so it is there.
	}
	return train.File{Name: gotool.StandardProfile, Kind: files.StartsWith("a CPU profile", gzipMagic), Data: data}
}

// describe lists the packages, and returns the environment as package train takes it.
func (t *trainer) describe(o Options) (*builds, error) {
	listing, err := t.corpus.List()
	if err != nil {
		return nil, err
	}
	measuredListing, measuredKind := listing, "training program"
	if len(o.HeldOut) > 0 {
		measuredKind = "held-out program"
		measuredListing, err = listHeldOut(t.measured, listing)
		if err != nil {
			return nil, err
		}
	}
	toolchain := fmt.Sprintf("%s %s/%s", t.corpus.Env["GOVERSION"], t.corpus.Env["GOOS"], t.corpus.Env["GOARCH"])
	b := &builds{
		Job:      t.job,
		Identity: t.identity(listing, measuredListing, o.Init.Hash),
		Corpus:   slices.Concat([]string{toolchain}, listing.Commands, listing.Libraries, listing.Modules),
		Baseline: t.newPolicy(),
		Start:    t.newPolicy(),
		Observe:  t.observe,
		Improve:  t.improve,
		Figures:  []string{"size while exploring, against no inlining %", "critic's R²"},
		Results:  []string{measuredKind, "change %", "stock bytes", "policy bytes"},
	}
	if len(t.trade.Workloads) > 0 {
		b.Figures = append(b.Figures, "predicted instructions while exploring, against stock %")
	}
	for _, p := range registry.Points {
		b.Baseline.Models[p.Folder] = learners[p].baseline()
		b.Start.Models[p.Folder] = learners[p].start()
	}
	if t.initial != nil {
		b.Start.Models[""] = t.initial
	}
	return b, nil
}

// identity returns all that decides the model, as [train.Environment] describes.
func (t *trainer) identity(listing, measuredListing *rollout.Listing, initialHash string) []any {
	var workloadHashes []uint64
	for _, w := range t.trade.Workloads {
		workloadHashes = append(workloadHashes, xxhash.Sum64String(fmt.Sprint(w)))
	}
	return []any{t.corpus, *listing, *measuredListing, goinline.Point.Features, initialHash, workloadHashes, t.trade.Speed}
}

// newPolicy returns a policy that has no models yet.
func (t *trainer) newPolicy() *train.Policy {
	return &train.Policy{Models: make(map[string]*graph.Graph), Files: t.files}
}

// job returns the build that a rollout makes.
func (t *trainer) job(r train.Rollout) train.Job {
	job := &rollout.Job{Corpus: t.corpus}
	switch {
	case r.Purpose == train.Measure:
		job.Corpus = t.measured
	case r.Purpose == train.Explore && r.Round == 0:
		job.Explore = wire.Explore{Seed: r.Seed, Rate: firstExploreRate}
	case r.Purpose == train.Explore:
		job.Explore = wire.Explore{Seed: r.Seed, Rate: laterExploreRate}
	}
	return job
}

// observe takes in a build.
func (t *trainer) observe(r rollout.Result) error {
	t.latest = &r
	return t.experience.Add(&r)
}

// improve is the step of training. It learns a model for each point from all the builds so far.
func (t *trainer) improve(ctx context.Context, step train.Step) (*train.Lesson, error) {
	lesson := &train.Lesson{Policy: t.newPolicy()}
	lesson.Summary = fmt.Sprintf("The model decides for the Go inliner, and those in the folders shape and outline for the code's shape and for outlining. "+
		"It learned from %d builds, which showed %d different calls, %s%g%s", step.Builds, len(t.experience.Rows), beforeSpeed, t.trade.Speed, afterSpeed)
	for _, p := range registry.Points {
		model, err := learners[p].improve(t, ctx, step, lesson)
		if err != nil {
			return nil, err
		}
		if model != nil {
			lesson.Policy.Models[p.Folder] = model
		}
	}
	return lesson, nil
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
