package inline

// This file makes a policy stray from its model during training, so that both answers are seen for similar calls.

import (
	"math/rand/v2"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// explore returns the model's answer, or at the given rate its opposite.
// The draws depend only on the seed and on names, so that every copy of a shared body gets the same answer.
func explore(e wire.Explore, s *callsite.Site, answer bool) bool {
	if e.Rate == 0 {
		return answer
	}
	// The linker drops a callee only if all its calls are inlined, so half of the reversals are drawn for all
	// of a callee's calls together. A literal's name differs between packages, so its call stands in for it.
	callee := s.ID
	if s.Callee.Body.Kind != callsite.Literal {
		callee = symbol.NameID(s.Callee.Name)
	}
	byCallee := rand.New(rand.NewPCG(e.Seed, uint64(callee)))
	bySite := rand.New(rand.NewPCG(^e.Seed, uint64(s.ID)))
	rate := e.Rate / 2
	if !answer && !s.Default && !s.Sole() {
		rate /= float64(max(2, s.Callee.Uses)) // copies of large bodies take long to compile, and seldom pay
	}
	return answer != (byCallee.Float64() < rate || bySite.Float64() < rate)
}
