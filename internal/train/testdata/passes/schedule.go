package main

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mlpolicy/mlpolicy/spec"
)

// The scheduler orders the instructions of a block, for a machine that issues one in each cycle.
// It pays for each cycle, and for each value beyond the registers that is live at each step.
const (
	instructions = 30
	slots        = 32
	registers    = 5
	spillCycles  = 1.5
)

var tune = flag.Bool("tune", false, "search for the weights of the scheduler's formula, and print them")

// A candidate is what is known of an instruction that is ready.
type candidate [len(candidateFeatures)]float32

var candidateFeatures = [...]string{"height", "stall", "pressure", "latency", "users", "unlocks"}

const pressureFeature = 2

// A formula has a weight for each feature, and then a second one for each while the registers are full.
type formula [2 * len(candidate{})]float64

// tuned is what -tune finds.
var tuned = formula{0.26, -5.27, -1.97, 0.29, -0.69, 1.71, 0.03, -7.16, -6.17, -0.02, -0.24, 1.11}

func (f *formula) choose(b *block) (best int) {
	bestScore := math.Inf(-1)
	weights := f[:len(candidate{})]
	if b.live >= registers {
		weights = f[len(candidate{}):]
	}
	for _, i := range b.ready {
		score := 0.0
		for k, x := range b.describe(i) {
			score += weights[k] * float64(x)
		}
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	return best
}

type instruction struct {
	operands, users []int
	latency, height int
	// While it is scheduled:
	waitsFor, usersLeft, readyAt int
}

type block struct {
	code        [instructions]instruction
	ready       []int
	cycle, live int
}

func newBlock(random *rand.Rand) *block {
	const reach = 12 // how far back an operand may be
	latencies := []int{1, 1, 1, 2, 3, 5}
	b := new(block)
	for i := range b.code {
		in := &b.code[i]
		in.latency = latencies[random.IntN(len(latencies))]
		for range min(i, random.IntN(3)) {
			operand := i - 1 - random.IntN(min(i, reach))
			if !slices.Contains(in.operands, operand) {
				in.operands = append(in.operands, operand)
				b.code[operand].users = append(b.code[operand].users, i)
			}
		}
	}
	for i := range slices.Backward(b.code[:]) {
		in := &b.code[i]
		for _, user := range in.users {
			in.height = max(in.height, b.code[user].height)
		}
		in.height += in.latency
		in.waitsFor, in.usersLeft = len(in.operands), len(in.users)
		if in.waitsFor == 0 {
			b.ready = append(b.ready, i)
		}
	}
	return b
}

func (b *block) describe(i int) candidate {
	in := &b.code[i]
	pressure, unlocks := bit(len(in.users) > 0), int64(0)
	for _, operand := range in.operands {
		pressure -= bit(b.code[operand].usersLeft == 1)
	}
	for _, user := range in.users {
		unlocks += bit(b.code[user].waitsFor == 1)
	}
	stall := max(0, in.readyAt-b.cycle)
	return candidate{float32(in.height), float32(stall), float32(pressure), float32(in.latency), float32(len(in.users)), float32(unlocks)}
}

// issue schedules an instruction, and returns what that costs.
func (b *block) issue(i int) float64 {
	in, before := &b.code[i], b.cycle
	b.live += int(b.describe(i)[pressureFeature])
	b.cycle = max(b.cycle, in.readyAt) + 1
	at := slices.Index(b.ready, i) // which is -1, and panics, for a masked one
	b.ready = slices.Delete(b.ready, at, at+1)
	for _, operand := range in.operands {
		b.code[operand].usersLeft--
	}
	for _, user := range in.users {
		u := &b.code[user]
		u.readyAt = max(u.readyAt, b.cycle-1+in.latency)
		u.waitsFor--
		if u.waitsFor == 0 {
			b.ready = append(b.ready, user)
		}
	}
	return float64(b.cycle-before) + spillCycles*float64(max(0, b.live-registers))
}

// schedule chooses among masked candidates.
func schedule(c *compiler) {
	if *tune {
		fmt.Printf("%.2f\n", search(c.work))
	}
	features := []spec.Spec{spec.Of[int64]("mask", slots), spec.Of[int64]("live", 1), spec.Of[int64]("remaining", 1)}
	for _, name := range candidateFeatures {
		features = append(features, spec.Of[float32](name, slots))
	}
	var b *block
	heuristic := func() int64 { return int64(tuned.choose(b)) }
	next := open(c, features, "next", heuristic, heuristic, func() int64 { return int64(b.ready[c.luck.IntN(len(b.ready))]) })
	mask, live, remaining := input[int64](c, "mask"), input[int64](c, "live"), input[int64](c, "remaining")
	var columns [][]float32
	for _, name := range candidateFeatures {
		columns = append(columns, input[float32](c, name))
	}
	c.eachFunction(func() {
		b = newBlock(c.work)
		for step := range instructions {
			clear(mask)
			for _, i := range b.ready {
				mask[i] = 1
				for k, x := range b.describe(i) {
					columns[k][i] = x
				}
			}
			live[0], remaining[0] = int64(b.live), int64(instructions-step)
			check(c.Evaluate())
			c.earn(-b.issue(int(next[0])))
		}
	})
}

// search tunes the formula by hill climbing, on one large set of blocks.
func search(random *rand.Rand) formula {
	const blocks, trials = 1000, 1000
	cost := func(f formula) (total float64) {
		same := rand.New(rand.NewPCG(1, 2))
		for range blocks {
			b := newBlock(same)
			for range instructions {
				total += b.issue(f.choose(b))
			}
		}
		return total
	}
	best, least := tuned, cost(tuned)
	for range trials {
		trial, step := best, math.Pow(10, 1-2*random.Float64())
		for range 2 {
			trial[random.IntN(len(trial))] += step * random.NormFloat64()
		}
		if trialCost := cost(trial); trialCost < least {
			best, least = trial, trialCost
		}
	}
	return best
}
