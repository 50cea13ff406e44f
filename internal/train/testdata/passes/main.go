// Passes holds small compiler passes with known answers, one for each kind of decision, to test training on.
//
//	passes [flags] schedule|unroll|inline|prefetch|allocate|hoist
//
// It takes the variables of "mlpolicy train --run", and prints its total reward.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"strconv"

	"github.com/mlpolicy/mlpolicy"
	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/spec"
)

var (
	functions = flag.Int("functions", 50, "how many contexts to compile")
	length    = flag.Int("length", 30, "the decisions in each, where that is free")
	whole     = flag.Bool("whole", false, "reward only whole contexts")
	scale     = flag.Float64("scale", 1, "a factor for all rewards")
	noise     = flag.Float64("noise", 0, "the deviation of the noise in each logged reward")
	explore   = flag.Float64("explore", 0, "the share of the heuristic's answers to replace with random ones")
	best      = flag.Bool("best", false, "in place of the heuristic, decide as well as is known")
)

var passes = map[string]func(*compiler){
	"schedule": schedule, "unroll": unroll, "inline": inline, "prefetch": prefetch, "allocate": allocate, "hoist": hoist,
}

// A compiler is what the passes share.
type compiler struct {
	*evaluator.Logged
	seed           uint64
	work, luck     *rand.Rand // the first depends on the seed alone
	total, pending float64
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	flag.Parse()
	pass := passes[flag.Arg(0)]
	if pass == nil {
		log.Fatalf("there is no pass %q", flag.Arg(0))
	}
	seed, _ := strconv.ParseUint(os.Getenv("MLPOLICY_SEED"), 10, 64)
	c := &compiler{seed: seed, work: rand.New(rand.NewPCG(seed, 0)), luck: rand.New(rand.NewPCG(seed, 1))}
	pass(c)
	check(c.Close())
	fmt.Println(c.total)
}

// open gives c its evaluator, and returns the memory of the decision. The heuristic is the pass's own,
// ideal is the best known, and random picks any legal decision.
func open[T spec.Element](c *compiler, features []spec.Spec, decision string, heuristic, ideal, random func() T) []T {
	ev := must(evaluator.NewHeuristic(features, decision, func() T {
		switch {
		case c.luck.Float64() < *explore:
			return random()
		case *best:
			return ideal()
		}
		return heuristic()
	}))
	if model := os.Getenv("MLPOLICY_MODEL"); model != "" {
		ev = must(evaluator.Adapt(must(mlpolicy.Open(model, mlpolicy.Interp)), features))
	}
	out := io.Discard
	if path := os.Getenv("MLPOLICY_LOG"); path != "" {
		out = must(os.Create(path))
	}
	c.Logged = must(evaluator.NewLogged(ev, out, evaluator.LogOptions{Rewards: true}))
	return must(evaluator.Output[T](c, decision))
}

func input[T spec.Element](c *compiler, name string) []T { return must(evaluator.Input[T](c, name)) }

// eachFunction compiles the contexts.
func (c *compiler) eachFunction(compile func()) {
	for i := range *functions {
		check(c.Context(fmt.Sprint("f", i)))
		compile()
		if *whole {
			c.log(c.pending)
			c.pending = 0
		}
	}
}

// earn rewards the latest decision, or its context.
func (c *compiler) earn(reward float64) {
	c.total += reward
	if *whole {
		c.pending += reward
	} else {
		c.log(reward)
	}
}

func (c *compiler) log(reward float64) {
	// Like that of a timing, the noise is new for each way to do the work. Yet a run can be repeated.
	jitter := rand.New(rand.NewPCG(c.seed, math.Float64bits(c.total)))
	check(c.Reward(float32(*scale * (reward + *noise*jitter.NormFloat64()))))
}

func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
