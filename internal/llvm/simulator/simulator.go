// Package simulator predicts the linked size of projects under any inlining policy, and searches for the best.
//
// A real build takes seconds and gives one number, which is too little to learn from. What an inlining decision
// is worth also depends on the others: LLVM inlines bottom-up, so a function is paid for in every copy that is later
// made of its caller, and the linker drops it only if every module has inlined all its calls.
//
// So one sparing build of each project gives its calls, and the size of each function with next to nothing inlined.
// From other builds, sizes.go learns what inlining each call adds. Then run.go can replay the inliner and the linker
// in under a millisecond, and search.go tries tens of thousands of policies.
package simulator

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/llvm/formula"
	"github.com/mlpolicy/mlpolicy/internal/llvm/rollout"
	"github.com/mlpolicy/mlpolicy/internal/train/additive"
)

// A Simulator holds some projects. The zero Simulator is ready for [Simulator.Add]. It is not safe for concurrent use.
type Simulator struct {
	projects []*project
	// problem has a term for the growth of each call and for the size of each body, and factors has that term's factors.
	problem additive.Problem
	factors [][]float64
}

// A project is a program as the sparing build left it.
type project struct {
	bytes     float64
	functions []rollout.Function
	bodies    []body
	bodyIndex map[bodyKey]int32
	calls     []call            // in the order of the decisions, so a body's own calls come before the calls of it
	signals   []formula.Signals // the distinct ones
	bearing   []float64         // 1 for each weight that bears on them: the others would only drift
	roots     []int32           // the bodies that no policy can remove
	sizes     []float64         // the bytes of each of the simulator's terms, as far as they are known
	scratch
}

// A body is one module's version of a function.
type body struct {
	bodyKey
	emitted   bool    // whether the object has it
	baseBytes float64 // measured if it was emitted, and otherwise rough
	term      int32   // its size, with what has been learned of the rough ones
	uses      float64 // in its module, when the first call of it is decided
	calls     []int32 // its own
}

type bodyKey struct{ module, function int32 }

type call struct {
	caller, callee int32 // bodies
	signals        int32
	inlined        bool
	cost           formula.Cost
	term           int32 // the bytes that inlining it adds to its caller
	features       []int32
}

// Add takes in a build of the projects. The first must be under [formula.Sparing].
func (s *Simulator) Add(programs []rollout.Program) error {
	if s.projects == nil {
		return s.addSparing(programs)
	}
	sameFunctions := func(p *project, program rollout.Program) bool { return len(p.functions) == len(program.Functions) }
	if !slices.EqualFunc(s.projects, programs, sameFunctions) {
		return errors.New("a rollout has other programs or functions: the source changed during training")
	}
	for i, p := range s.projects {
		p.compare(programs[i], &s.problem)
	}
	return nil
}

// addSparing makes a project of each program.
func (s *Simulator) addSparing(programs []rollout.Program) error {
	for _, program := range programs {
		p := &project{bytes: float64(program.Bytes), functions: program.Functions, bodyIndex: make(map[bodyKey]int32)}
		p.addModules(program.Modules)
		p.bearing = formula.Bearing(p.signals)
		p.findRoots()
		s.addTerms(p)
		s.projects = append(s.projects, p)
	}
	if len(s.Features()) == 0 {
		return errors.New("the sources have no calls to decide")
	}
	return nil
}

// Features returns those of each call whose inlining is in doubt.
func (s *Simulator) Features() (rows [][]int32) {
	for _, p := range s.projects {
		for _, c := range p.calls {
			rows = append(rows, c.features)
		}
	}
	return rows
}

// bodyOf returns the index of a module's body of a function, which it adds if it is new.
func (p *project) bodyOf(module int, function int32) int32 {
	key := bodyKey{int32(module), function}
	i, ok := p.bodyIndex[key]
	if !ok {
		i = int32(len(p.bodies))
		p.bodyIndex[key] = i
		p.bodies = append(p.bodies, body{bodyKey: key})
	}
	return i
}

// addModules adds the bodies that the sparing build emitted, and the calls that are in doubt.
func (p *project) addModules(modules []rollout.Module) {
	read := formula.NewReader()
	signalIndex := make(map[string]int32)
	for m, module := range modules {
		for _, emitted := range module.Emitted {
			i := p.bodyOf(m, emitted.Function)
			p.bodies[i].emitted = true
			p.bodies[i].baseBytes = float64(emitted.Bytes)
		}
		first, _ := splitRepeated(module.Calls)
		decided := make(map[int32]float64) // by callee
		for _, c := range inDoubt(first) {
			signals, uses := read(c.Features)
			callee := p.bodyOf(m, c.Callee)
			if decided[callee] == 0 {
				p.meetCallee(callee, uses, c.Features)
			}
			decided[callee]++
			if decided[callee] > p.bodies[callee].uses && !c.Inlined {
				continue // LLVM goes over some functions twice
			}

			key := fmt.Sprint(signals)
			if _, known := signalIndex[key]; !known {
				signalIndex[key] = int32(len(p.signals))
				p.signals = append(p.signals, signals)
			}
			caller := p.bodyOf(m, c.Caller)
			p.bodies[caller].calls = append(p.bodies[caller].calls, int32(len(p.calls)))
			p.calls = append(p.calls, call{
				caller: caller, callee: callee, signals: signalIndex[key],
				inlined: c.Inlined, cost: costOf(c.Features), features: c.Features,
			})
		}
	}
}

// meetCallee takes in what the first call of a body shows of it.
func (p *project) meetCallee(callee int32, uses float64, features []int32) {
	b := &p.bodies[callee]
	b.uses = uses
	if !b.emitted {
		b.baseBytes = functionOverhead + roughCode(features)
	}
}

// splitRepeated sets apart the calls that were declined before, and came up again because their caller was inlined.
// A policy of the formula's form nearly always declines those again.
func splitRepeated(calls []rollout.Call) (first, repeated []rollout.Call) {
	type edge struct{ caller, callee int32 }
	declined := make(map[int32][]int32) // the callees that each function still calls
	copied := make(map[edge]int)        // such calls that inlining has brought into a caller, and that have yet to come up
	for _, c := range calls {
		if copied[edge{c.Caller, c.Callee}] > 0 {
			copied[edge{c.Caller, c.Callee}]--
			repeated = append(repeated, c)
		} else {
			first = append(first, c)
		}
		if !c.Inlined {
			declined[c.Caller] = append(declined[c.Caller], c.Callee)
			continue
		}
		for _, inner := range declined[c.Callee] {
			copied[edge{c.Caller, inner}]++
		}
	}
	return first, repeated
}

// inDoubt leaves out the calls of tiny functions, which any policy inlines. They are about half of all.
func inDoubt(calls []rollout.Call) []rollout.Call {
	const tinyCost = -20
	doubtful := make(map[int32]bool) // by function
	for _, c := range calls {
		if !c.Inlined || c.Features[costSum] > tinyCost {
			doubtful[c.Callee] = true
		}
		if doubtful[c.Callee] {
			doubtful[c.Caller] = true
		}
	}
	return slices.DeleteFunc(calls, func(c rollout.Call) bool { return !doubtful[c.Callee] })
}

// findRoots picks one body of each function that stays in the program whatever is inlined.
func (p *project) findRoots() {
	// In a cycle of calls, one function is called before its own calls are decided. It can hardly go away.
	inCycle := make([]bool, len(p.functions))
	isCalled := make([]bool, len(p.bodies))
	for _, c := range p.calls {
		if isCalled[c.caller] {
			inCycle[p.bodies[c.caller].function] = true
		}
		isCalled[c.callee] = true
	}
	hasRoot := make([]bool, len(p.functions))
	for i, b := range p.bodies {
		f := p.functions[b.function]
		if b.emitted && f.Kept && (f.Pinned || inCycle[b.function]) && !hasRoot[b.function] {
			hasRoot[b.function] = true
			p.roots = append(p.roots, int32(i))
		}
	}
}
