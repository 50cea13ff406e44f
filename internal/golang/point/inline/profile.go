package inline

// This file looks up a function or a call in the CPU profile. The rules in heat.go act on what it finds.

import (
	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// ProfileTraits returns the traits that a profile gives a function.
func ProfileTraits(p wire.Profile, f *callsite.Func) (traits callsite.Traits) {
	if len(p) == 0 {
		return 0
	}
	switch heat := max(p[symbol.NameID(f.PlainName(false))], p[symbol.NameID(f.PlainName(true))]); {
	case f.Is(callsite.Shared) && f.Body.Kind == callsite.Literal: // packages differ on its name, and it inherits what matters
	case heat == wire.Hot:
		traits |= callsite.Sampled
	case heat == wire.Seen:
		traits |= callsite.SampledInline
	case heat == wire.Idle:
		traits |= callsite.Idle
	}
	if p[wire.PackageID(f.Package)] == wire.Hot || f.TestPackage != "" && p[wire.PackageID(f.TestPackage)] == wire.Hot {
		traits |= callsite.NearSampled
	}
	return traits
}

// edgeHeat returns how a call shows in the profile, which may be of the program or of its tests.
func edgeHeat(p wire.Profile, s *callsite.Site) wire.Heat {
	if len(p) == 0 || s.Caller.Is(callsite.Shared) {
		return 0
	}
	heat := func(inTest bool) wire.Heat {
		return p[wire.EdgeID(s.Holder().PlainName(inTest), s.Callee.PlainName(inTest))]
	}
	return max(heat(false), heat(true))
}
