package regalloc

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// wanting is the slot of the range that wants a register.
const wanting = 32

// A question has the values of features by slot. All others are 0.
type question map[string]map[int]float64

func save(t *testing.T, f *Formula, weights []float64) *model.Model {
	dir := t.TempDir()
	require.NoError(t, train.WriteModel(dir, f.Graph(weights)))
	saved, err := model.Load(dir)
	require.NoError(t, err)
	return saved
}

// decider returns a function that asks the saved model with some weights.
func decider(t *testing.T, f *Formula, weights []float64) func(question) float64 {
	program, err := save(t, f, weights).Program()
	require.NoError(t, err)
	advisor, err := f.Point.Bind(interp.New(program), f.Point.Features)
	require.NoError(t, err)
	return func(q question) float64 {
		var row []byte
		for _, feature := range f.Point.Features {
			data := make([]byte, feature.Size())
			for slot, value := range q[feature.Name] {
				feature.Type.SetFloat(data, slot%feature.Len(), value)
			}
			row = append(row, data...)
		}
		decision, err := advisor.Advise(row)
		require.NoError(t, err)
		return f.Point.Decision.Type.Float(decision, 0)
	}
}

// The answers are those of LLVM's DefaultEvictionAdvisor.
func TestEvictionStartsFromTheHeuristic(t *testing.T) {
	decide := decider(t, Evict, Evict.Start())
	mask := map[int]float64{3: 1, 5: 1, wanting: 1}
	lighter := map[int]float64{3: 0.5, 5: 0.2, wanting: 1}
	heavier := map[int]float64{3: 1, 5: 0.5, wanting: 0.2}

	assert.EqualValues(t, 5, decide(question{"mask": mask, "use_def_density": lighter}), "the lightest goes")
	assert.EqualValues(t, wanting, decide(question{"mask": mask, "use_def_density": heavier}), "a heavier one stays")
	assert.EqualValues(t, 3, decide(question{"mask": mask, "use_def_density": lighter, "is_hint": {3: 1}}), "a hint comes first")
	assert.EqualValues(t, 3, decide(question{"mask": mask, "use_def_density": lighter, "nr_broken_hints": {5: 1}}), "no hint is broken")
	assert.EqualValues(t, 5, decide(question{"mask": {3: 1, 5: 1}, "use_def_density": heavier}), "one has to go")
}

func TestEvictionIsLegalUnderAnyWeights(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	values := []float64{0, 1, 0.01, 0.7, math.Inf(1), math.NaN()}
	for range 5 {
		weights := Evict.Start()
		for i, change := range learn.NewTrial(Evict.Steps(), random).Change {
			weights[i] += 10 * change
		}
		decide := decider(t, Evict, weights)
		for range 100 {
			legal := map[int]float64{random.IntN(wanting): 1, random.IntN(wanting + 1): 1, wanting: float64(random.IntN(2))}
			q := question{"mask": legal}
			for _, feature := range Evict.Point.Features {
				if !feature.Type.IsFloat() {
					continue
				}
				q[feature.Name] = make(map[int]float64)
				for slot := range wanting + 1 {
					q[feature.Name][slot] = values[random.IntN(len(values))]
				}
			}
			require.EqualValues(t, 1, legal[int(decide(q))], "%v", q)
		}
	}
}

func TestPriorityStartsFromTheHeuristic(t *testing.T) {
	decide := decider(t, Priority, Priority.Start())
	priority := func(size, stage float64) float64 {
		return decide(question{"li_size": {0: size}, "stage": {0: stage}, "weight": {0: math.Inf(1)}})
	}
	assert.Greater(t, priority(1016, stageAssign), priority(1000, stageAssign)+1, "long ranges come first")
	assert.Greater(t, priority(16, stageAssign), priority(100_000, stageSplit)+1, "those that wait to be split come last")
	assert.Positive(t, priority(0, stageSplit))
}

func TestSavedModelKeepsItsWeights(t *testing.T) {
	for _, f := range Formulas {
		weights := learn.NewTrial(f.Steps(), rand.New(rand.NewPCG(1, 2))).Change
		g, err := save(t, f, weights).Graph()
		require.NoError(t, err)
		assert.InDeltaSlice(t, weights, f.Weights(g), 1e-5)
	}
	bundled, err := model.Load("clang-evict")
	require.NoError(t, err)
	g, err := bundled.Graph()
	require.NoError(t, err)
	assert.NotNil(t, Evict.Weights(g), "a change to the signals needs a new clang-evict")
	assert.Nil(t, Evict.Weights(Priority.Graph(Priority.Start())))
}
