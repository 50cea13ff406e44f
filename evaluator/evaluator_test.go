package evaluator_test

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// counter is a model whose decision is how often it has run.
type counter struct{ inputs, outputs []evaluator.Port }

func newCounter(inputs ...spec.Spec) *counter {
	c := &counter{outputs: []evaluator.Port{
		{Name: "decision", Tensor: tensor.New(spec.Of[uint8]("call", 1))},
		{Name: "extra", Tensor: tensor.New(spec.Spec{Name: "call", Type: spec.Uint8, Port: 1})},
	}}
	for _, s := range inputs {
		c.inputs = append(c.inputs, evaluator.Port{Name: strings.TrimPrefix(s.Name, "action_"), Tensor: tensor.New(s)})
	}
	return c
}

func (c *counter) Inputs() []evaluator.Port  { return c.inputs }
func (c *counter) Outputs() []evaluator.Port { return c.outputs }
func (c *counter) Close() error              { return nil }
func (c *counter) Evaluate() error {
	c.outputs[0].Bytes()[0]++
	return nil
}

func bytesNamed(names ...string) (specs []spec.Spec) {
	for _, name := range names {
		specs = append(specs, spec.Of[uint8](name, 1))
	}
	return specs
}

func TestInputAndOutput(t *testing.T) {
	ev := newCounter(bytesNamed("action_cost", "action_depth")...)
	for _, name := range []string{"depth", "action_depth", "action_depth:0"} {
		assert.Same(t, &ev.inputs[1].Bytes()[0], &must(evaluator.Input[uint8](ev, name))[0])
	}
	assert.Same(t, &ev.outputs[1].Bytes()[0], &must(evaluator.Output[uint8](ev, "call:1"))[0])
	_, err := evaluator.Input[uint8](ev, "dept")
	assert.EqualError(t, err, `the model has no input "dept" (the nearest is "depth")`)
	_, err = evaluator.Output[float32](ev, "decision")
	assert.ErrorContains(t, err, "holds uint8_t, not float")
}

func TestBindMatchesNames(t *testing.T) {
	ev := newCounter(bytesNamed("action_a", "b", "serving_default_c", "action_d", "action_reward", "action_step_type")...)
	b, err := evaluator.Bind(ev, bytesNamed("unused", "d", "action_d", "c", "action_b", "a", "reward"))
	require.NoError(t, err)
	b.Feed([]byte{10, 11, 12, 13, 14, 15, 16})
	for i, want := range []byte{15, 14, 13, 12, 16, 0} {
		assert.Equal(t, []byte{want}, ev.inputs[i].Bytes(), ev.inputs[i].Name)
	}
	assert.Equal(t, -1, b.Source(5))
	assert.Panics(t, func() { b.Feed(make([]byte, 6)) })
}

func TestBindListsEveryMismatch(t *testing.T) {
	ev := newCounter(spec.Of[uint8]("action_defualt", 1), spec.Of[int8]("cost", 1), spec.Of[uint8]("mask", 1, 33))
	_, err := evaluator.Bind(ev, bytesNamed("cost", "default", "mask"))
	assert.EqualError(t, err, `3 of the model's inputs do not fit the features:
	the model needs the feature "defualt", which is not on offer (the nearest is "default")
	the feature "cost" is uint8_t[1], but the model takes int8_t[1]
	the feature "mask" is uint8_t[1], but the model takes uint8_t[1 33]`)
}

func TestFeedCopiesEveryTensor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var features []spec.Spec
		for i, size := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 4, 8, 8, 8, 33}), 0, 30).Draw(t, "sizes") {
			features = append(features, spec.Of[uint8](fmt.Sprint(i), size))
		}
		ev := newCounter(rapid.Permutation(features).Draw(t, "inputs")...)
		header := logger.Header{Features: features}
		row := rapid.SliceOfN(rapid.Byte(), header.RowSize(), header.RowSize()).Draw(t, "row")
		must(evaluator.Bind(ev, features)).Feed(row)
		for _, input := range ev.inputs {
			assert.True(t, bytes.HasPrefix(row[header.Offsets()[header.Index(input.Name)]:], input.Bytes()))
		}
	})
}

func TestSelectMatchesLLVM(t *testing.T) {
	ev := newCounter(spec.Of[uint64]("action_model_selector", 2))
	_, err := evaluator.Bind(ev, nil)
	assert.ErrorContains(t, err, "model_selector")

	require.NoError(t, evaluator.Select(ev, "M1"))
	// From testdata/logs/oracle-llvm22.txt.
	assert.Equal(t, []uint64{10845766810898500769, 3695192640591896307}, must(evaluator.Input[uint64](ev, "model_selector")))
	_, err = evaluator.Bind(ev, nil)
	assert.NoError(t, err)
}

func TestLoggedAdaptedModel(t *testing.T) {
	model := newCounter(bytesNamed("action_read")...)
	var file bytes.Buffer
	ev := must(evaluator.NewLogged(must(evaluator.Adapt(model, bytesNamed("ignored", "read"))), &file, evaluator.LogOptions{Rewards: true}))
	must(evaluator.Input[uint8](ev, "ignored"))[0] = 8
	must(evaluator.Input[uint8](ev, "read"))[0] = 9
	assert.Equal(t, []byte{9}, model.inputs[0].Bytes())

	require.NoError(t, ev.Context("f"))
	require.NoError(t, ev.Evaluate())
	require.NoError(t, ev.Evaluate())
	require.NoError(t, ev.Reward(1))
	require.NoError(t, ev.Reward(0.5))
	require.NoError(t, ev.Context("g"))
	assert.ErrorContains(t, ev.Reward(1), "no decision")
	require.NoError(t, ev.Evaluate())
	require.NoError(t, ev.Close())

	r := must(logger.NewReader(&file))
	assert.Equal(t, "[ignored:0 uint8_t[1] read:0 uint8_t[1] extra:1 uint8_t[] decision:0 uint8_t[1]]", fmt.Sprint(r.Header().Features))
	var got []string
	for o, err := range r.Observations() {
		require.NoError(t, err)
		got = append(got, fmt.Sprintf("%s %v %v", o.Context, o.Row, spec.Float32.Float(o.Score, 0)))
	}
	assert.Equal(t, []string{"f [8 9 0 1] 0", "f [8 9 0 2] 1.5", "g [8 9 0 3] 0"}, got)
}

func TestLateRewardsGiveTheSameLogAsPromptOnes(t *testing.T) {
	var prompt, late bytes.Buffer
	early := must(evaluator.NewLogged(newCounter(bytesNamed("x")...), &prompt, evaluator.LogOptions{Rewards: true}))
	held := must(evaluator.NewLogged(newCounter(bytesNamed("x")...), &late, evaluator.LogOptions{LateRewards: true}))
	const contexts = 3000 // more than a writer buffers
	for i := range contexts {
		for _, ev := range []*evaluator.Logged{early, held} {
			require.NoError(t, ev.Context(fmt.Sprint("f", i)))
			require.NoError(t, ev.Evaluate())
			require.NoError(t, ev.Evaluate())
			require.NoError(t, ev.Reward(0.5))
		}
		require.NoError(t, early.Reward(float32(i)))
	}
	for i := range contexts {
		require.NoError(t, held.RewardContext(fmt.Sprint("f", i), float32(i)))
	}
	assert.ErrorIs(t, held.RewardContext("unknown", 1), evaluator.ErrNoDecision)
	assert.ErrorContains(t, early.RewardContext("f0", 1), "LateRewards")
	require.NoError(t, early.Close())
	require.NoError(t, held.Close())
	assert.True(t, bytes.Equal(prompt.Bytes(), late.Bytes()))
	assert.Error(t, held.RewardContext("f0", 1), "after Close")
}

// A listener records what reaches it through other evaluators.
type listener struct {
	*counter
	heard []string
}

func (l *listener) Seed(seed uint64) { l.heard = append(l.heard, fmt.Sprint("seed ", seed)) }

func (l *listener) Context(name string) error {
	l.heard = append(l.heard, "context "+name)
	return io.ErrClosedPipe
}

func TestWrappersPassOnSeedAndContext(t *testing.T) {
	inner := &listener{counter: newCounter(bytesNamed("x")...)}
	adapted := must(evaluator.Adapt(inner, bytesNamed("x", "y")))
	var logged evaluator.Evaluator = must(evaluator.NewLogged(adapted, io.Discard, evaluator.LogOptions{}))
	adapted.(evaluator.Sampler).Seed(1)
	logged.(evaluator.Sampler).Seed(2)
	assert.ErrorIs(t, logged.(evaluator.Contextual).Context("f"), io.ErrClosedPipe)
	assert.Equal(t, []string{"seed 1", "seed 2", "context f"}, inner.heard)
}

func TestAdaptPassesOnSeedWhileItConverts(t *testing.T) {
	inner := &listener{counter: newCounter(spec.Of[float32]("x", 1))}
	inner.inputs[0].Converts = true
	adapted := must(evaluator.Adapt(inner, bytesNamed("y", "x")))
	adapted.(evaluator.Sampler).Seed(1)
	must(evaluator.Input[uint8](adapted, "x"))[0] = 7
	require.NoError(t, adapted.Evaluate())
	assert.Equal(t, []float32{7}, must(evaluator.Input[float32](inner, "x")))
	assert.Equal(t, []string{"seed 1"}, inner.heard)
}

func TestLoggedAllocatesNothing(t *testing.T) {
	ev := must(evaluator.NewLogged(newCounter(bytesNamed("x")...), io.Discard, evaluator.LogOptions{Rewards: true}))
	assert.Zero(t, testing.AllocsPerRun(100, func() { ev.Evaluate() }))
}

func BenchmarkFeed(b *testing.B) {
	var features []spec.Spec
	for i := range 41 {
		features = append(features, spec.Of[int64](fmt.Sprint(i), 1))
	}
	binding, row := must(evaluator.Bind(newCounter(features...), features)), make([]byte, 41*8)
	for b.Loop() {
		binding.Feed(row)
	}
}
