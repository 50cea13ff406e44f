package reward

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/rollout"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/policies/gooutline"
)

// blockAt returns a block of the function f that would save 10 bytes with one call, and has a 1 for some other features.
func blockAt(line int, features ...string) wire.Decision {
	d := wire.Decision{Func: "f", File: "p/f.go", Line: line, Column: 5}
	for _, f := range gooutline.Features {
		value := map[string]int64{"block_saving": 10, "block_sites": 1}[f.Name]
		if slices.Contains(features, f.Name) {
			value = 1
		}
		d.Features = append(d.Features, value)
	}
	return d
}

// buildOf returns a build of one program with one function, and a workload that enters it 10 times and goes round its loop 1000 times.
func buildOf(t *testing.T, blocks ...wire.Decision) (*rollout.Result, *Workload) {
	w, err := parseWorkload([]byte("mode: count\np/f.go:1.1,2.9 1 10\np/f.go:3.1,4.9 1 1000\n"))
	require.NoError(t, err)
	shape := wire.Decision{Func: "f", File: "p/f.go", Line: 1, EndLine: 9}
	return &rollout.Result{
		Funcs:    []rollout.Func{{Name: "f", Shapes: [][]wire.Decision{{shape}}, Blocks: blocks}},
		Programs: []rollout.Program{{Bytes: 1000, Kept: []int{0}}},
	}, w
}

func TestHowOftenABlockRan(t *testing.T) {
	const inLoop = "block_loop_depth"
	r, w := buildOf(t, blockAt(3, inLoop), blockAt(3, inLoop), blockAt(3, inLoop, "block_panics"), blockAt(3, inLoop, "block_slow_path"), blockAt(4), blockAt(7))
	assert.Equal(t, []float64{500, 500, 0, 100, 10, 0}, blockRuns(askedBlocks(r), w))
}

func TestOnlyAColdBlockGainsFromOutlining(t *testing.T) {
	settled := blockAt(8)
	settled.Rule = "sampled"
	r, w := buildOf(t, blockAt(3, "block_loop_depth"), blockAt(7, "block_makes_error"), settled)
	rows, advantages := OutlineAdvantages(r, Trade{Speed: 1.5, Workloads: []*Workload{w}})
	require.Len(t, rows, 2)
	assert.Negative(t, advantages[0])
	assert.Positive(t, advantages[1])
}
