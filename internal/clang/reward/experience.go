// Package reward works out from rollouts what each of clang's inlining decisions is worth to the linked program.
//
// [Experience.Assess] learns two things of a call from the sizes of whole functions: how large its callee is as a
// function of its own, and what inlining it adds to the caller. [Experience.Advantages] sets the one against the other.
//
// That is how the Go trainer works too, but LLVM inlines bottom-up: a callee already holds what was inlined
// into it. So a decision is paid for in every copy that is later made of its caller.
package reward

import (
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/clang/rollout"
	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/internal/train/additive"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// Experience holds the results of rollouts of the same projects.
type Experience struct {
	rows     [][]int32 // the distinct rows of features
	rowIndex map[string]int32
	projects [][]*build // the builds of each
}

// A build is a project in one rollout.
type build struct {
	bytes     float64
	functions []rollout.Function
	bodies    []body
	calls     []call // within a module, in the order of the decisions
}

// A body is one module's version of a function.
type body struct {
	module, function int32
	emitted          bool    // whether the object has it
	bytes            float64 // as a function of its own: measured if it was emitted, and otherwise estimated
}

type call struct {
	caller, callee int32 // bodies
	row            int32
	inlined        bool
	// repeated is set for a call that was declined before, and came up again because its caller was inlined.
	repeated bool
	growth   float64 // the estimate of what inlining it adds to its caller
}

// Rows returns the number of distinct rows of features, and Row one of them.
func (e *Experience) Rows() int         { return len(e.rows) }
func (e *Experience) Row(i int) []int32 { return e.rows[i] }

// Pack returns a row as a model reads it.
func Pack(row []int32) []byte {
	packed := make([]byte, 0, 8*len(row))
	for _, value := range row {
		packed = binary.NativeEndian.AppendUint64(packed, uint64(value))
	}
	return packed
}

// Add takes in a rollout's programs.
func (e *Experience) Add(programs []rollout.Program) error {
	if e.projects == nil {
		e.rowIndex = make(map[string]int32)
		e.projects = make([][]*build, len(programs))
	}
	for i, program := range programs {
		if len(programs) != len(e.projects) || len(e.projects[i]) > 0 && len(program.Functions) != len(e.projects[i][0].functions) {
			return errors.New("a rollout has other programs or functions: the source changed during training")
		}
		b := &build{bytes: float64(program.Bytes), functions: program.Functions}
		for j, module := range program.Modules {
			e.addModule(b, int32(j), module)
		}
		e.projects[i] = append(e.projects[i], b)
	}
	return nil
}

func (e *Experience) addModule(b *build, index int32, module rollout.Module) {
	bodies := make(map[int32]int32)
	bodyOf := func(function int32) int32 {
		if _, ok := bodies[function]; !ok {
			bodies[function] = int32(len(b.bodies))
			b.bodies = append(b.bodies, body{module: index, function: function})
		}
		return bodies[function]
	}
	for _, emitted := range module.Emitted {
		i := bodyOf(emitted.Function)
		b.bodies[i].emitted, b.bodies[i].bytes = true, float64(emitted.Bytes)
	}

	type edge struct{ caller, callee int32 }
	declined := make(map[int32][]int32) // the callees that each function still calls
	copied := make(map[edge]int)        // such calls that inlining has brought into a caller, and that have yet to come up
	for _, c := range module.Calls {
		repeated := copied[edge{c.Caller, c.Callee}] > 0
		if repeated {
			copied[edge{c.Caller, c.Callee}]--
		}
		if c.Inlined {
			for _, inner := range declined[c.Callee] {
				copied[edge{c.Caller, inner}]++
			}
		} else {
			declined[c.Caller] = append(declined[c.Caller], c.Callee)
		}
		b.calls = append(b.calls, call{caller: bodyOf(c.Caller), callee: bodyOf(c.Callee), row: e.intern(c.Features), inlined: c.Inlined, repeated: repeated})
	}
}

func (e *Experience) intern(row []int32) int32 {
	key := make([]byte, 0, 2*len(row))
	for _, value := range row {
		key = binary.AppendVarint(key, int64(value))
	}
	i, ok := e.rowIndex[string(key)]
	if !ok {
		i = int32(len(e.rows))
		e.rowIndex[string(key)] = i
		e.rows = append(e.rows, row)
	}
	return i
}

// Assess estimates the sizes that [Experience.Advantages] needs, going over the decisions about so many times.
// It returns the share of the differences between a function's builds that its estimates explain.
func (e *Experience) Assess(ctx context.Context, passes int, random *rand.Rand) (explained float64, err error) {
	steps := train.Steps(passes, len(e.rows))
	if err := e.estimateBodies(ctx, steps/2, random); err != nil {
		return 0, err
	}
	return e.estimateGrowth(ctx, steps, random)
}

// Rough sizes in bytes, from which the estimates start. They are for x86-64, but any target's are learned.
const (
	functionOverhead = 36 // its entries for unwinding, its prologue and its return
	bytesPerCost     = 0.6
	callBytes        = 10 // with its arguments
	leastError       = 12
)

var (
	costSum          = rollout.Feature("cost_sum")
	callSiteCost     = rollout.Feature("callsite_cost")
	isCxx            = rollout.Feature("is_cxx")
	lastCallToStatic = rollout.Feature("last_call_to_static_bonus")
	calleeCalls      = rollout.Feature("callee_calls")
)

// roughCode returns the size of a callee's code by LLVM's cost, which has the call's own taken off.
func (e *Experience) roughCode(row int) float64 {
	return bytesPerCost * max(0, float64(e.rows[row][costSum])-float64(e.rows[row][callSiteCost]))
}

// problem returns a regression whose terms are the rows, and whose errors grow by some share of the callee's code.
func (e *Experience) problem(errorShare float64) *additive.Problem {
	return &additive.Problem{
		Features: llvm.InlineCallee.Features,
		Channels: 1,
		Terms:    len(e.rows),
		Row:      func(row int) []byte { return Pack(e.rows[row]) },
		Scale:    func(row, _ int) float64 { return leastError + errorShare*e.roughCode(row) },
	}
}

func (e *Experience) eachBuild(visit func(*build)) {
	for _, builds := range e.projects {
		for _, b := range builds {
			visit(b)
		}
	}
}

// estimateBodies finds the size of each callee that was not emitted, by learning from those that were.
func (e *Experience) estimateBodies(ctx context.Context, steps int, random *rand.Rand) error {
	rough := func(row int32) float64 { return functionOverhead + e.roughCode(int(row)) }
	problem := e.problem(0.5)
	e.eachBuild(func(b *build) {
		for _, c := range b.calls {
			if callee := b.bodies[c.callee]; callee.emitted {
				sum := additive.Sum{Terms: []int32{c.row}, Total: []float64{callee.bytes - rough(c.row)}}
				problem.Groups = append(problem.Groups, []additive.Sum{sum})
			}
		}
	})
	corrections, _, err := problem.Fit(ctx, steps, random)
	if err != nil {
		return err
	}
	e.eachBuild(func(b *build) {
		calls := make([]float64, len(b.bodies))
		for _, c := range b.calls {
			if callee := &b.bodies[c.callee]; !callee.emitted {
				calls[c.callee]++
				callee.bytes += (rough(c.row) + corrections[c.row] - callee.bytes) / calls[c.callee] // a running mean
			}
		}
	})
	return nil
}

// estimateGrowth finds what each call adds to its caller, by comparing the builds of each function.
// It learns the difference from the callee's size, so that an error in that size cancels when the two are compared.
func (e *Experience) estimateGrowth(ctx context.Context, steps int, random *rand.Rand) (explained float64, err error) {
	problem := e.problem(0.15)
	for _, builds := range e.projects {
		problem.Groups = append(problem.Groups, compareBuilds(builds)...)
	}
	corrections, explained, err := problem.Fit(ctx, steps, random)
	if err != nil {
		return 0, err
	}
	e.eachBuild(func(b *build) {
		for i := range b.calls {
			c := &b.calls[i]
			c.growth = b.roughGrowth(c) + corrections[c.row]
		}
	})
	return explained, nil
}

func (b *build) roughGrowth(c *call) float64 {
	return b.bodies[c.callee].bytes - functionOverhead - callBytes
}

// compareBuilds returns a group for each body that several of a project's builds emitted.
// A sum in it is the body's size in one build, less the rough growth of the calls that were inlined there.
func compareBuilds(builds []*build) [][]additive.Sum {
	type key struct{ module, function int32 }
	var groups [][]additive.Sum
	groupIndex := make(map[key]int)
	for _, b := range builds {
		sums := make([]additive.Sum, len(b.bodies))
		for i, body := range b.bodies {
			sums[i].Total = []float64{body.bytes}
		}
		for _, c := range b.calls {
			if sum := &sums[c.caller]; c.inlined {
				sum.Terms = append(sum.Terms, c.row)
				sum.Total[0] -= b.roughGrowth(&c)
			}
		}
		for i, body := range b.bodies {
			if !body.emitted {
				continue
			}
			group, ok := groupIndex[key{body.module, body.function}]
			if !ok {
				group = len(groups)
				groupIndex[key{body.module, body.function}] = group
				groups = append(groups, nil)
			}
			groups[group] = append(groups[group], sums[i])
		}
	}
	return slices.DeleteFunc(groups, func(group []additive.Sum) bool { return len(group) < 2 })
}
