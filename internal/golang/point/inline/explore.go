package inline

import (
	"math/rand/v2"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// explore returns the model's answer, or at the given rate its opposite.
// It may depend on s.ID but on no other state, so that every copy of a shared body gets the same.
func explore(e wire.Explore, s *callsite.Site, answer bool) bool {
	if e.Rate == 0 {
		return answer
	}
	// A callee dies only if all its calls are inlined, so some reversals go by the callee alone.
	// Literals are named after whatever holds them, which differs between packages.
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
