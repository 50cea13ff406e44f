package reward

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/rollout"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
)

// A kind is a made-up callee whose worth is known. Its index is its callee_cost.
type kind struct {
	size, growth, calls int
	pinned              bool // something else keeps it alive
}

var kinds = []kind{
	{size: 150, growth: -30, calls: 4, pinned: true},
	{size: 600, growth: 450, calls: 1},
	{size: 600, growth: 450, calls: 1, pinned: true},
	{size: 300, growth: 160, calls: 4},
	{size: 200, growth: 40, calls: 2},
}

const programBytes, copies = 1e6, 40

// simulate builds a program that has each kind of callee many times over.
func simulate(random *rand.Rand, rate float64) *rollout.Result {
	r := &rollout.Result{Programs: []rollout.Program{{Bytes: programBytes}}}
	add := func(f rollout.Func, kept bool) {
		if kept {
			r.Programs[0].Kept = append(r.Programs[0].Kept, len(r.Funcs))
		}
		r.Funcs = append(r.Funcs, f)
	}
	for i := range copies * len(kinds) {
		k, callee, inline := kinds[i%len(kinds)], fmt.Sprint("callee", i), random.Float64() < rate
		features := make([]int64, len(goinline.Point.Features))
		features[goinline.FeatureIndex("callee_cost")] = int64(i % len(kinds))
		features[goinline.FeatureIndex("inlining_default")] = 1
		for call := range k.calls {
			site := rollout.Site{Callee: callee, File: "example.com/m@v1.0.0/a.go", Line: 10*i + call + 1, Column: 5, Parent: -1, Features: features, Inlined: inline}
			caller := rollout.Func{Name: fmt.Sprint("caller", i, call), Bytes: 1000, Sites: []rollout.Site{site}}
			if inline {
				caller.Bytes += k.growth
			}
			add(caller, true)
		}
		add(rollout.Func{Name: callee, Bytes: k.size}, k.pinned || !inline)
	}
	return r
}

func assess(t *testing.T) *Experience {
	e, random := new(Experience), rand.New(rand.NewPCG(1, 2))
	for _, rate := range []float64{0, 0.5, 0.5, 1} {
		require.NoError(t, e.Add(simulate(random, rate)))
	}
	explained, err := e.Assess(t.Context(), 400, random)
	require.NoError(t, err)
	assert.Greater(t, explained, 0.98)
	return e
}

func TestAdvantages(t *testing.T) {
	e := assess(t)
	for i, got := range e.Advantages(Trade{}, nil) {
		k := kinds[i]
		want := -k.calls * k.growth
		if !k.pinned {
			want += k.size
		}
		assert.InDelta(t, want, got*programBytes/copies, 15, "%+v", k)
	}

	// A call of the fourth kind runs once in a hundred statements.
	w, err := parseWorkload([]byte("mode: count\r\n\r\nexample.com/m/a.go:31.2,31.20 1 1000\r\nexample.com/m/b.go:1.1,9.1 99 1000\r\n"))
	require.NoError(t, err)
	advantages := e.Advantages(Trade{Speed: 1, Workloads: []*Workload{w}}, nil)
	assert.Positive(t, advantages[3])
	assert.Negative(t, advantages[2])
	assert.InEpsilon(t, 0.01*perCall/instructionsPerStatement, e.Slowdown(0, w), 0.01)
	assert.Zero(t, e.Slowdown(3, w))
}

func TestLoopHeadersRunAsOftenAsTheirBodies(t *testing.T) {
	w, err := parseWorkload([]byte("mode: atomic\na.go:1.10,3.15 2 1\na.go:3.15,5.3 1 500\na.go:6.2,6.10 1 1\n"))
	require.NoError(t, err)
	for line, want := range map[int]float64{2: 1, 3: 500, 4: 500, 6: 1, 7: 0} {
		assert.Equal(t, want, w.count(place{"a.go", line, 8}), "line %d", line)
	}
}

func FuzzWorkload(f *testing.F) {
	f.Add([]byte("mode: count\na.go:1.10,3.15 2 1\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if w, err := parseWorkload(text); err == nil {
			assert.Positive(t, w.Statements)
			assert.GreaterOrEqual(t, w.count(place{"a.go", 2, 1}), 0.0)
		}
	})
}
