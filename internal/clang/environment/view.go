package environment

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/clang/reward"
	"github.com/mlpolicy/mlpolicy/internal/clang/rollout"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// A corpus has only a few thousand different functions on which much depends. Shown every feature, a network
// learns those by heart, and does worse on other programs than a one-line rule. So a new policy is shown
// fewer features, each rounded down to a few steps. Its own buckets then start at those steps.
var (
	flagSteps  = []int32{0, 1}
	fewSteps   = []int32{0, 1, 2, 4}
	countSteps = []int32{0, 1, 2, 3, 4, 5, 6, 8, 12, 24}
	costSteps  = []int32{-60, -40, -30, -20, -10, -5, 0, 5, 10, 15, 20, 25, 30, 40, 50, 65, 80, 100, 130, 170, 220, 300, 400, 600, 1000}

	shownSteps = map[string][]int32{
		"is_cxx":                    flagSteps,
		"cost_sum":                  costSteps,
		"call_penalty":              {0, 25, 50, 100},
		"callsite_cost":             {-60, -45, -40, -35, -30},
		"constant_args":             flagSteps,
		"sroa_savings":              flagSteps,
		"is_multiple_blocks":        flagSteps,
		"last_call_to_static_bonus": flagSteps,
		"callee_users":              countSteps,
		"caller_users":              {0, 2, 3, 4, 8},
		"is_callee_avail_external":  flagSteps,
		"is_caller_avail_external":  flagSteps,
		"callee_linkage":            {0, 1, 2, 3, 4},
		"callee_references":         flagSteps,
		"callee_calls":              countSteps,
		"callee_paths":              countSteps,
		"callee_nounwind":           flagSteps,
		"callee_personality":        flagSteps,
		"callee_standard":           flagSteps,
		"callee_types":              {0, 1, 2},
		"callee_inlined":            flagSteps,
		"callee_declined":           fewSteps,
	}
)

// A view holds the rows that the policy learns from. Each stands for any number of the experience's, and sums their advantages.
type view struct {
	rows       [][]byte
	advantages []float64
	index      map[string]int
}

// Under LTO, for one, cc cannot tell the callee, and the policy has to work there too.
// So each decision is seen a second time without one, and then counts this much.
const anonymousWeight = 0.15

// newView keeps every feature as it is if exact is set, which is for a model that exists already.
func newView(experience *reward.Experience, exact bool) *view {
	v := &view{index: make(map[string]int)}
	steps := make([][]int32, len(llvm.InlineCallee.Features))
	for name, featureSteps := range shownSteps {
		steps[rollout.Feature(name)] = featureSteps
	}
	for i, advantage := range experience.Advantages() {
		row := slices.Clone(experience.Row(i))
		if !exact {
			for feature, value := range row {
				row[feature] = roundDown(value, steps[feature])
			}
		}
		v.add(row, advantage)
		clear(row[:len(llvm.Callee)])
		v.add(row, anonymousWeight*advantage)
	}
	return v
}

// roundDown returns the last step that is not above value, or else the first. With no steps it returns 0.
func roundDown(value int32, steps []int32) int32 {
	if len(steps) == 0 {
		return 0
	}
	i, found := slices.BinarySearch(steps, value)
	if !found {
		i = max(i-1, 0)
	}
	return steps[i]
}

func (v *view) add(row []int32, advantage float64) {
	packed := reward.Pack(row)
	i, ok := v.index[string(packed)]
	if !ok {
		i = len(v.rows)
		v.index[string(packed)] = i
		v.rows = append(v.rows, packed)
		v.advantages = append(v.advantages, 0)
	}
	v.advantages[i] += advantage
}
