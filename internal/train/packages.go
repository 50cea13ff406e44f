package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/mlpolicy/mlpolicy/internal/golang/reward"
	"github.com/mlpolicy/mlpolicy/internal/golang/rollout"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/tflite"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// PackageOptions configure [Packages].
type PackageOptions struct {
	Options
	Packages []string // patterns, as the go command takes them
	HeldOut  []string // commands that are only measured
	Counts   []string // coverage profiles of CPU-bound work, or folders of them
	Speed    float64  // see [reward.Trade]
	Rounds   int
	Rollouts int // in each round
	Launcher []string
	Retries  int
}

// A loop builds, explores and learns, round after round.
type loop struct {
	*PackageOptions
	corpus     rollout.Corpus
	initial    *graph.Graph
	trade      reward.Trade
	work       *workspace
	experience reward.Experience
	unInlined  []rollout.Program // what the first rollout built
	trials     int
}

// Packages trains a policy for the Go inliner on the given packages, and writes its folder.
func Packages(ctx context.Context, o PackageOptions) (_ *Record, err error) {
	initial, g, err := o.initial()
	if err != nil {
		return nil, err
	}
	l := &loop{PackageOptions: &o, initial: g, trade: reward.Trade{Speed: o.Speed}}
	if g != nil {
		learner, err := newInliner(g)
		if err == nil {
			l.initial = learner.Graph()
			_, err = tflite.Encode(l.initial)
		}
		if err != nil {
			return nil, fmt.Errorf("%s cannot be trained for the Go inliner: %w", o.Init, err)
		}
	}
	counts, err := l.readCounts()
	if err != nil {
		return nil, err
	}
	if l.corpus, err = rollout.NewCorpus(o.Packages); err != nil {
		return nil, err
	}
	listing, err := l.corpus.List()
	if err != nil {
		return nil, err
	}
	exam, examined, err := l.exam(listing)
	if err != nil {
		return nil, err
	}
	if err := checkFolder(o.Out, initial.Path); err != nil {
		return nil, err
	}
	l.work, err = o.openWorkspace(l.corpus, *listing, *examined, reward.Specs(), initial.Hash, counts, o.Speed, o.Rounds, o.Rollouts)
	if err != nil {
		return nil, err
	}
	defer l.work.close(&err)

	r := &Record{Version: recordVersion, Command: o.Command, Seed: o.Seed}
	r.Corpus = slices.Concat([]string{l.corpus.Env["GOVERSION"] + " " + l.corpus.Env["GOOS"] + "/" + l.corpus.Env["GOARCH"]},
		listing.Commands, listing.Libraries, listing.Modules)
	policy, err := l.run(ctx, r)
	if err != nil {
		return nil, err
	}
	if r.HeldOut, err = l.measure(ctx, exam, policy); err != nil {
		return nil, err
	}
	return r, writeModel(o.Out, policy, r)
}

// readCounts loads the workloads, and returns their hashes.
func (l *loop) readCounts() (hashes []uint64, err error) {
	for _, path := range l.Counts {
		paths := []string{path}
		if entries, err := os.ReadDir(path); err == nil {
			paths = nil
			for _, entry := range entries {
				if entry.Name()[0] != '.' {
					paths = append(paths, filepath.Join(path, entry.Name()))
				}
			}
			if len(paths) == 0 {
				return nil, fmt.Errorf("the folder %s has no coverage profiles", path)
			}
		}
		for _, path := range paths {
			w, err := reward.ReadWorkload(path)
			if err != nil {
				return nil, err
			}
			l.trade.Workloads, hashes = append(l.trade.Workloads, w), append(hashes, xxhash.Sum64String(fmt.Sprint(w)))
		}
	}
	return hashes, nil
}

// exam returns what the finished policy is measured on: the held-out commands, or else the corpus.
func (l *loop) exam(training *rollout.Listing) (rollout.Corpus, *rollout.Listing, error) {
	exam := l.corpus
	if len(l.HeldOut) == 0 {
		return exam, training, nil
	}
	exam.Packages = l.HeldOut
	listing, err := exam.List()
	if err != nil {
		return exam, nil, err
	}
	if len(listing.Commands) == 0 {
		return exam, nil, errors.New("the held-out packages include no command, so there is no binary to measure")
	}
	for _, command := range listing.Commands {
		if slices.Contains(training.Commands, command) {
			return exam, nil, fmt.Errorf("%s cannot be both trained on and held out", command)
		}
	}
	return exam, listing, nil
}

// run returns the last round's policy. Each round learns afresh from every rollout so far,
// so the rollouts and each round's model are all that it takes to resume.
func (l *loop) run(ctx context.Context, r *Record) (*graph.Graph, error) {
	r.Curve.Columns = []string{"round", "size while exploring, against no inlining %", "critic's R²"}
	if len(l.trade.Workloads) > 0 {
		r.Curve.Columns = append(r.Curve.Columns, "predicted instructions while exploring, against stock %")
	}
	done, err := l.work.resume(&r.Curve)
	if err != nil {
		return nil, err
	}
	if done >= l.Rounds {
		return nil, fmt.Errorf("%s is not a checkpoint of this run; remove it to start again", l.work.checkpointPath())
	}
	if done > 0 {
		l.notef("resuming after round %d of %d", done, l.Rounds)
	}
	policy := cmp.Or(l.initial, SimpleRule())
	for round := 0; ; round++ {
		dirs, err := l.prepare(round, policy, done > 0 && round <= done)
		if err != nil {
			return nil, err
		}
		if round > done { // only now is the last round's policy on disk
			if err := l.work.save(round, r.Curve); err != nil {
				return nil, err
			}
		}
		results, err := l.roll(ctx, dirs, fmt.Sprintf("round %d of %d", round+1, l.Rounds))
		if err != nil {
			return nil, err
		}
		size, err := l.add(results)
		if err != nil {
			return nil, err
		}
		if round < done {
			continue
		}
		student, explained, err := l.learn(ctx, round)
		if err != nil {
			return nil, err
		}
		figures := []float64{size, explained}
		if workloads := l.trade.Workloads; len(workloads) > 0 {
			figures = append(figures, 0)
			for _, w := range workloads {
				figures[2] += 100 * l.experience.Slowdown(l.trials-1, w) / float64(len(workloads))
			}
		}
		r.Curve.add(round+1, figures...)
		if policy = student.Graph(); round == l.Rounds-1 {
			r.Features = student.ranges
			r.Summary = fmt.Sprintf("The model decides for the Go inliner. It learned from %d builds, which showed %d different calls, "+
				"and gives up %g%% of size for 1%% of run time.", l.trials, len(l.experience.Rows), l.Speed)
			return policy, nil
		}
	}
}

// prepare returns a round's rollouts, and writes them unless an earlier run has.
func (l *loop) prepare(round int, policy *graph.Graph, written bool) (dirs []string, err error) {
	// The first round knows least, so it strays most, and twice as often. It also builds without inlining.
	first, last, rate := 1, l.Rollouts, 0.12
	if round == 0 {
		first, last, rate = 0, 2*l.Rollouts, 0.4
	}
	for i := first; i <= last; i++ {
		dir := filepath.Join(l.work.dir, fmt.Sprintf("%d-%d", round+1, i))
		job, model := rollout.Job{Corpus: l.corpus}, NeverRule()
		if i > 0 {
			job.Explore, model = wire.Explore{Seed: l.random(round<<16 | i).Uint64(), Rate: rate}, policy
		}
		if dirs = append(dirs, dir); !written {
			if err := WriteRollout(dir, job, model); err != nil {
				return nil, err
			}
		}
	}
	return dirs, nil
}

// WriteRollout makes dir a rollout of a job under a model, which is nil for the stock decisions.
func WriteRollout(dir string, job rollout.Job, model *graph.Graph) error {
	if model != nil {
		if err := WriteModel(filepath.Join(dir, rollout.ModelDir), model); err != nil {
			return err
		}
	}
	return job.Write(dir)
}

func (l *loop) roll(ctx context.Context, dirs []string, title string) (results []*rollout.Result, err error) {
	var done atomic.Int32
	show := func(more int32) { l.status("%s: %d of %d builds done", title, done.Add(more), len(dirs)) }
	show(0)
	defer l.status("")
	launcher := rollout.Launcher{Prefix: l.Launcher, Retries: l.Retries, Notef: l.notef}
	if err := launcher.Run(ctx, dirs, func() { show(1) }); err != nil {
		return nil, err
	}
	for _, dir := range dirs {
		result, err := rollout.Read(dir)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

// add takes in a round's results, and returns how the last one's size compares with no inlining.
func (l *loop) add(results []*rollout.Result) (percent float64, err error) {
	for _, result := range results {
		if err := l.experience.Add(result); err != nil {
			return 0, err
		}
		if l.trials++; l.trials == 1 {
			l.unInlined = result.Programs
		}
	}
	return meanChange(l.unInlined, results[len(results)-1].Programs), nil
}

// meanChange returns the geometric mean of the changes in size, in percent.
func meanChange(before, after []rollout.Program) float64 {
	sum := 0.0
	for i := range before {
		sum += math.Log(float64(after[i].Bytes) / float64(before[i].Bytes))
	}
	return 100 * math.Expm1(sum/float64(len(before)))
}

func (l *loop) learn(ctx context.Context, round int) (s *student, explained float64, err error) {
	l.status("round %d of %d: learning what each call costs", round+1, l.Rounds)
	defer l.status("")
	rows := l.experience.Rows
	if len(rows) == 0 {
		return nil, 0, errors.New("the packages have no calls to decide")
	}
	// Only the last policy is kept. The others just have to explore in the right places.
	passes := 3
	if round == l.Rounds-1 {
		passes = 8
	}
	steps, random := 200+passes*len(rows)/learn.Batch, l.random(round<<16)
	if explained, err = l.experience.Assess(ctx, steps, random); err != nil {
		return nil, 0, err
	}
	l.status("round %d of %d: learning the policy", round+1, l.Rounds)
	if s, err = newStudent(rows, l.initial, l.Hidden, random); err != nil {
		return nil, 0, err
	}
	return s, explained, s.fit(ctx, &l.experience, l.trade, steps)
}

// measure builds a corpus with the stock decisions and with the policy.
func (l *loop) measure(ctx context.Context, exam rollout.Corpus, policy *graph.Graph) (t Table, err error) {
	dirs := []string{filepath.Join(l.work.dir, "stock"), filepath.Join(l.work.dir, "policy")}
	if err := errors.Join(
		WriteRollout(dirs[0], rollout.Job{Corpus: exam, Stock: true}, nil),
		WriteRollout(dirs[1], rollout.Job{Corpus: exam}, policy),
	); err != nil {
		return t, err
	}
	results, err := l.roll(ctx, dirs, "measuring")
	if err != nil {
		return t, err
	}
	t.Columns = []string{"training program", "change %", "stock bytes", "policy bytes"}
	if len(l.HeldOut) > 0 {
		t.Columns[0] = "held-out program"
	}
	stock, ours := results[0].Programs, results[1].Programs
	if len(stock) != len(ours) {
		return t, errors.New("the source changed during training")
	}
	for i, p := range stock {
		t.add(p.Name, meanChange(stock[i:i+1], ours[i:i+1]), float64(p.Bytes), float64(ours[i].Bytes))
	}
	if len(stock) > 1 {
		t.add("geometric mean", meanChange(stock, ours))
	}
	return t, nil
}
