package reward

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/clang/ir"
	"github.com/mlpolicy/mlpolicy/internal/clang/rollout"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// callersOfOne returns a build in which each of some modules has an exported function that calls the same one of 100 bytes.
func callersOfOne(modules int, callee rollout.Function, inlined bool) *build {
	callee.Kept = callee.Pinned || !inlined
	b := &build{functions: []rollout.Function{callee}}
	for i := range int32(modules) {
		b.functions = append(b.functions, rollout.Function{Linkage: ir.External, Pinned: true, Kept: true})
		b.bodies = append(b.bodies, body{function: 0, emitted: callee.Kept, bytes: 100}, body{function: i + 1, emitted: true})
		b.calls = append(b.calls, call{callee: 2 * i, caller: 2*i + 1, inlined: inlined, growth: 60})
	}
	return b
}

func TestCallsShareTheirCallee(t *testing.T) {
	linkOnce := rollout.Function{Linkage: ir.LinkOnce}
	for _, inlined := range []bool{false, true} {
		savings := func(modules int, callee rollout.Function) []float64 {
			return callersOfOne(modules, callee, inlined).savings()
		}
		assert.Equal(t, []float64{100 - 60}, savings(1, linkOnce))
		assert.Equal(t, []float64{50 - 60, 50 - 60}, savings(2, linkOnce), "the program has it once, however many objects do")
		assert.Equal(t, []float64{-60}, savings(1, rollout.Function{Linkage: ir.External, Pinned: true}))
	}
}

func TestGrowthIsPaidInEachCopy(t *testing.T) {
	wrapper := balance{calls: 10, growth: 20, bytes: 50, droppable: true} // inlining it saves 30
	assert.EqualValues(t, 10*0.5, wrapper.costOf(0.5, false))
	assert.EqualValues(t, 40+flipShare*30, wrapper.costOf(40, false), "it is then better left a function")
	grown := balance{calls: 10, growth: 20 + 10*40, bytes: 50 + 40, droppable: true}
	assert.Equal(t, wrapper.costOf(40, false), grown.costOf(40, true), "whichever way the rollout went")
}

func TestLaterCallsKnowTheEarlier(t *testing.T) {
	shares := func(inlined bool) []float64 {
		b := callersOfOne(1, rollout.Function{}, inlined)
		b.calls = append(b.calls, b.calls[0])
		own, copies := b.countCopies()
		return b.shares([]float64{1, 3}, own, copies)
	}
	assert.Equal(t, []float64{0.25, 1}, shares(true))
	assert.Equal(t, []float64{0.25, 0}, shares(false))
}

func TestRepeatedCalls(t *testing.T) {
	const leaf, wrapper, top = 0, 1, 2
	e := &Experience{rowIndex: make(map[string]int32)}
	var b build
	e.addModule(&b, 0, rollout.Module{Calls: []rollout.Call{
		{Caller: wrapper, Callee: leaf}, {Caller: top, Callee: leaf}, {Caller: top, Callee: wrapper, Inlined: true}, {Caller: top, Callee: leaf},
	}})
	var repeated []bool
	for _, c := range b.calls {
		repeated = append(repeated, c.repeated)
	}
	assert.Equal(t, []bool{false, false, false, true}, repeated)
}

// TestLearnsWhatPays simulates a compiler in which a constant argument halves the inlined code, which LLVM's cost misses.
func TestLearnsWhatPays(t *testing.T) {
	const callees, overhead = 120, 30
	constantArgs := rollout.Feature("constant_args")
	random := rand.New(rand.NewPCG(1, 2))
	var e Experience
	want := make(map[int32]float64) // by row
	for range 6 {
		program := rollout.Program{Bytes: 1, Modules: make([]rollout.Module, 1)}
		module := &program.Modules[0]
		for i := range int32(callees) {
			code, isConstant, inlined := 20*(1+i%5), i%2, random.IntN(2) == 0
			growth := code / (1 + isConstant)
			features := make([]int32, len(llvm.InlineCallee.Features))
			features[isCxx], features[costSum], features[constantArgs] = 1, code, isConstant
			callee, caller := 2*i, 2*i+1
			program.Functions = append(program.Functions, rollout.Function{Kept: !inlined}, rollout.Function{Pinned: true, Kept: true})
			call := rollout.Call{Caller: caller, Callee: callee, Inlined: inlined, Features: features}
			module.Calls = append(module.Calls, call, call)
			if inlined {
				module.Emitted = append(module.Emitted, rollout.Body{Function: caller, Bytes: 50 + i + 2*growth})
			} else {
				module.Emitted = append(module.Emitted, rollout.Body{Function: caller, Bytes: 50 + i}, rollout.Body{Function: callee, Bytes: code + overhead})
			}
			// The first call has half of the callee to gain. The second has all of it if the first was inlined, and else nothing.
			freed := float64(code+overhead) / 2
			inertia := -60 / 1.01 // with ten rows
			if inlined {
				freed, inertia = 3*freed, -inertia
			}
			want[i%10] += freed + 2*(inertia-float64(growth))
		}
		require.NoError(t, e.Add([]rollout.Program{program}))
	}
	explained, err := e.Assess(t.Context(), 10000, random)
	require.NoError(t, err)
	assert.Greater(t, explained, 0.9)
	for row, advantage := range e.Advantages() {
		const decisions = 6 * callees / 10
		assert.InDelta(t, want[int32(row)]/decisions, advantage/decisions, 5, "row %d", row)
	}
}
