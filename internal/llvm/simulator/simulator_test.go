package simulator

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/llvm/formula"
	"github.com/mlpolicy/mlpolicy/internal/llvm/ir"
	"github.com/mlpolicy/mlpolicy/internal/llvm/rollout"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// onlyCall returns the features of the one call that a module has of a template.
func onlyCall(cost int32, more map[string]int32) []int32 {
	features := make([]int32, len(llvm.InlineCallee.Features))
	for _, values := range []map[string]int32{
		{"is_cxx": 1, "cost_sum": cost, "callsite_cost": -40, "callee_linkage": int32(ir.LinkOnce), "callee_calls": 1, "callee_users": 2},
		{"callee_name_length": 54},
		more,
	} {
		for name, value := range values {
			features[rollout.Feature(name)] = value
		}
	}
	return features
}

// A template is called once by an exported function in each of some modules.
type template struct {
	modules       int
	bytes, growth int32
	features      []int32
}

const callerBytes = 1000

// build stands in for clang and the linker.
func build(templates []template, inlines func(template int) bool) []rollout.Program {
	var p rollout.Program
	for i, t := range templates {
		callee := int32(len(p.Functions))
		inlined := inlines(i)
		p.Functions = append(p.Functions, rollout.Function{Linkage: ir.LinkOnce, Kept: !inlined})
		if !inlined {
			p.Bytes += int(t.bytes)
		}
		for range t.modules {
			caller := rollout.Body{Function: int32(len(p.Functions)), Bytes: callerBytes}
			p.Functions = append(p.Functions, rollout.Function{Linkage: ir.External, Pinned: true, Kept: true})
			m := rollout.Module{Calls: []rollout.Call{{Caller: caller.Function, Callee: callee, Inlined: inlined, Features: t.features}}}
			if inlined {
				caller.Bytes += t.growth
			} else {
				m.Emitted = append(m.Emitted, rollout.Body{Function: callee, Bytes: t.bytes})
			}
			m.Emitted = append(m.Emitted, caller)
			p.Modules = append(p.Modules, m)
			p.Bytes += int(caller.Bytes)
		}
	}
	return []rollout.Program{p}
}

// simulate returns a simulator that has been fitted to some builds, and the share of their sizes that it explains.
func simulate(t *testing.T, builds ...[]rollout.Program) (s *Simulator, explained float64) {
	s = new(Simulator)
	for _, programs := range builds {
		require.NoError(t, s.Add(programs))
	}
	return s, s.Fit()
}

func never(int) bool  { return false }
func always(int) bool { return true }

func TestProgramHasOneBodyOfAFunction(t *testing.T) {
	const bytes, growth = 100, 100 - functionOverhead - callBytes
	size := func(modules int, cost int32) float64 {
		s, _ := simulate(t, build([]template{{modules: modules, bytes: bytes, features: onlyCall(cost, nil)}}, never))
		return s.projects[0].run(formula.Start()) - float64(modules*callerBytes)
	}
	const cheap, dear = 10, 5000
	assert.EqualValues(t, bytes, size(3, dear))
	assert.EqualValues(t, growth, size(1, cheap))
	assert.EqualValues(t, 3*growth, size(3, cheap))
}

func TestCalleeHoldsWhatWasInlinedIntoIt(t *testing.T) {
	const leaf, wrapper, top = 0, 1, 2
	size := func(leafCost int32) float64 {
		s, _ := simulate(t, []rollout.Program{{
			Functions: []rollout.Function{{Kept: true}, {Kept: true}, {Kept: true, Pinned: true}},
			Modules: []rollout.Module{{
				Emitted: []rollout.Body{{Function: leaf, Bytes: 500}, {Function: wrapper, Bytes: 60}, {Function: top, Bytes: 100}},
				Calls: []rollout.Call{
					{Caller: wrapper, Callee: leaf, Features: onlyCall(leafCost, map[string]int32{"callee_linkonce_calls": 1})},
					{Caller: top, Callee: wrapper, Features: onlyCall(0, nil)},
				},
			}},
		}})
		return s.projects[0].run(formula.Start())
	}
	const oneFunction = functionOverhead + callBytes
	assert.EqualValues(t, 660-2*oneFunction, size(10))
	assert.EqualValues(t, 660-oneFunction, size(700), "the wrapper has become too large to inline")
}

func TestRepeatedCalls(t *testing.T) {
	const leaf, wrapper, top = 0, 1, 2
	calls := []rollout.Call{
		{Caller: wrapper, Callee: leaf}, {Caller: top, Callee: leaf}, {Caller: top, Callee: wrapper, Inlined: true}, {Caller: top, Callee: leaf},
	}
	first, repeated := splitRepeated(calls)
	assert.Equal(t, calls[:3], first)
	assert.Equal(t, calls[3:], repeated)
}

// In this corpus a constant argument halves the inlined code, which LLVM's cost misses,
// and the standard library's templates are in several modules, which one compilation cannot see.
func TestLearnsWhatPays(t *testing.T) {
	var templates []template
	for i := range int32(1000) {
		code, isConstant, isStandard := 100+20*(i%5), i%2, i/2%2
		features := onlyCall(code, map[string]int32{"constant_args": isConstant, "callee_standard": isStandard})
		templates = append(templates, template{modules: int(1 + 3*isStandard), bytes: code + 40, growth: code / (1 + isConstant), features: features})
	}
	s, explained := simulate(t, build(templates, never), build(templates, always))
	assert.Greater(t, explained, 0.95)

	p := s.projects[0]
	all := float64(build(templates, always)[0].Bytes)
	assert.InEpsilon(t, all, p.run(formula.Start()), 0.001, "at first every call is inlined")
	w, err := s.Search(t.Context(), formula.Start(), 100, rand.New(rand.NewPCG(1, 2)))
	require.NoError(t, err)
	best := float64(build(templates, func(i int) bool { return templates[i].modules == 1 })[0].Bytes)
	assert.Less(t, p.run(w), best+0.2*(all-best))

	assert.ErrorContains(t, s.Add(build(templates[1:], always)), "the source changed")
}
