package rollout

// This file is a rollout for the register allocator. It compiles each module's functions under a formula, and scores them.
// One that explores is a generation of evolution strategies: each module tries a random change to the weights
// of its own, once added and once taken away. So one pass over a corpus gives as many trials as it has modules.

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"

	"github.com/mlpolicy/mlpolicy/internal/llvm/host"
	"github.com/mlpolicy/mlpolicy/internal/llvm/regalloc"
	"github.com/mlpolicy/mlpolicy/internal/llvm/remarks"
	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// A RegisterJob is the [train.Job] of allocating some projects' registers.
type RegisterJob struct {
	Projects []Project
	Point    string // a key of [regalloc.Formulas]
	Explore  bool
	Seed     uint64
}

// A Generation is the details of such a job's result.
type Generation struct {
	Trials []learn.Trial
	// Functions counts those that evict, and Matches those among them whose score is exactly the heuristic's.
	Functions, Matches int
	// Change is the geometric mean of their changes in score from the heuristic's, in percent.
	Change float64
}

// Kind implements [train.Job].
func (j *RegisterJob) Kind() string { return "registers" }

// An attempt is what became of one module. Each list of scores is in the order of the module's stock ones.
type attempt struct {
	*backEndModule
	trial         learn.Trial
	with, without []float64 // the trial's change; they are the same if there is no trial
}

// Run implements [train.Job]. A project's cost is the geometric mean of the scores of its functions that spill under the heuristic.
func (j *RegisterJob) Run(ctx context.Context, dir, policy string) error {
	weights, err := j.readWeights(policy)
	if err != nil {
		return err
	}
	shared := filepath.Join(filepath.Dir(dir), "modules")
	if err := os.MkdirAll(shared, 0o777); err != nil {
		return err
	}
	attempts := make([][]attempt, len(j.Projects))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, project := range j.Projects {
		attempts[i] = make([]attempt, len(project.Sources))
		for k := range project.Sources {
			group.Go(func() (err error) {
				attempts[i][k], err = j.try(ctx, shared, &project.Sources[k], weights)
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var costs []train.Cost
	var generation Generation
	for i, project := range j.Projects {
		costs = append(costs, train.Cost{Program: project.Name, Value: generation.add(attempts[i])})
	}
	if generation.Functions == 0 {
		return errors.New("no function of these projects runs out of registers: they must be built with -O2 or -O3, and have more in them")
	}
	generation.Change = 100 * math.Expm1(generation.Change/float64(generation.Functions))
	return train.WriteResult(dir, costs, generation)
}

// readWeights returns those of the policy in a folder, or nil for the heuristic.
func (j *RegisterJob) readWeights(policy string) ([]float64, error) {
	if policy == "" {
		return nil, nil
	}
	m, err := model.Load(policy)
	if err != nil {
		return nil, err
	}
	g, err := m.Graph()
	if err != nil {
		return nil, err
	}
	return regalloc.Formulas[j.Point].Weights(g), nil
}

// try compiles one source's module as the job says.
func (j *RegisterJob) try(ctx context.Context, shared string, source *Source, weights []float64) (a attempt, err error) {
	a.backEndModule, err = optimize(ctx, shared, source)
	if err != nil || len(a.stock) == 0 {
		return a, err
	}
	if !j.Explore {
		a.with, err = j.score(ctx, a.backEndModule, weights)
		a.without = a.with
		return a, err
	}
	random := rand.New(rand.NewPCG(j.Seed, xxh3.HashString(filepath.Base(source.Path)+source.Hash)))
	a.trial = learn.NewTrial(regalloc.Formulas[j.Point].Steps(), random)
	changed := make([]float64, len(weights))
	a.with, err = j.score(ctx, a.backEndModule, floats.AddTo(changed, weights, a.trial.Change))
	if err != nil {
		return a, err
	}
	a.without, err = j.score(ctx, a.backEndModule, floats.SubTo(changed, weights, a.trial.Change))
	return a, err
}

// score returns the scores of a module's functions under some weights, or under the heuristic if there are none.
func (j *RegisterJob) score(ctx context.Context, m *backEndModule, weights []float64) (scores []float64, err error) {
	allocations := m.stock
	if weights != nil {
		formula := regalloc.Formulas[j.Point]
		policy, err := host.NewPolicy(formula.Graph(weights))
		if err != nil {
			return nil, err
		}
		allocations, _, err = m.source.backEnd(m.bitcode).Allocate(ctx, formula.Point, policy)
		if err != nil {
			return nil, fmt.Errorf("allocating the registers of %s: %w", m.source.Path, err)
		}
	}
	byName := make(map[string]float64)
	for _, a := range allocations {
		byName[a.Function] = a.Score
	}
	for _, a := range m.stock {
		scores = append(scores, byName[a.Function])
	}
	return scores, nil
}

// logScore returns the logarithm of a score. It adds the cost of one copy, since a score may be 0.
func logScore(score float64) float64 {
	const oneCopy = 0.2
	return math.Log(score + oneCopy)
}

// add takes in a project's attempts, and returns its cost.
func (g *Generation) add(attempts []attempt) float64 {
	importance := importanceIn(attempts)
	sum, spilling := 0.0, 0.0
	for _, a := range attempts {
		for i, stock := range a.stock {
			with, without := logScore(a.with[i]), logScore(a.without[i])
			mean := (with + without) / 2
			g.Functions++
			g.Change += mean - logScore(stock.Score)
			if a.with[i] == stock.Score {
				g.Matches++
			}
			if stock.Spills {
				sum += importance(stock) * mean
				spilling += importance(stock)
			}
			// A score can leap by chance, and one such leap would drown what the other functions say.
			const mostGain = 0.7
			a.trial.Gain += importance(stock) * max(-mostGain, min(without-with, mostGain))
		}
		if a.trial.Change != nil {
			g.Trials = append(g.Trials, a.trial)
		}
	}
	if spilling == 0 {
		return 1
	}
	return math.Exp(sum / spilling)
}

// importanceIn returns how much each of a project's functions counts, which is 1 on average.
// With a profile that is its share of the cost of the whole run, and without one they are all equal.
func importanceIn(attempts []attempt) func(remarks.Allocation) float64 {
	total, count := 0.0, 0.0
	for _, a := range attempts {
		for _, stock := range a.stock {
			total += stock.Calls * stock.Score
			count++
		}
	}
	if total == 0 {
		return func(remarks.Allocation) float64 { return 1 }
	}
	return func(stock remarks.Allocation) float64 { return count * stock.Calls * stock.Score / total }
}
