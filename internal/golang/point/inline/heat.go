package inline

import (
	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// hotForCompiler reports whether the compiler's own PGO has a stake in s.
// A copy made beyond stock would lose what PGO inlined in the callee.
func hotForCompiler(s *callsite.Site) bool {
	return s.InHotCall() || !s.Default && s.Callee.Is(callsite.HasHotCall)
}

// sampled reports whether a profile shows that inlining less at s would cost time.
func sampled(s *callsite.Site) bool {
	if s.Callee.Is(callsite.Sampled) {
		return true // its name stays in the next profile
	}
	if !s.Default || s.Edge == 0 && (s.ErrorPath || s.PanicPath) {
		return false
	}
	// Other input runs the code next to what was sampled. That gets the benefit of the doubt where the callee is known to run often.
	mayRun := s.Caller.Is(callsite.NearSampled) && !s.Caller.Is(callsite.Idle)
	return s.Within(callsite.Sampled) || mayRun && s.Callee.Is(callsite.SampledInline)
}

// hottest reports whether s takes so much of the time that inlining more than the stock compiler pays.
func hottest(s *callsite.Site) bool {
	cold := s.ErrorPath || s.PanicPath
	return s.Edge == wire.Hot && !s.Default && !cold && s.Caller.Is(callsite.Sampled) && s.Callee.Cost <= maxCopiedCost
}
