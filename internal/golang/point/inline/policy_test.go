package inline

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
	"github.com/mlpolicy/mlpolicy/spec"
)

func model(t testing.TB, output string, answer int64, inputs ...spec.Spec) evaluator.Evaluator {
	ev, err := evaluator.NewHeuristic(inputs, output, func() int64 { return answer })
	require.NoError(t, err)
	return ev
}

// constant returns a policy whose model always gives the same answer.
func constant(t testing.TB, answer int64, config wire.Config) *Policy {
	return open(t, model(t, goinline.DecisionName, answer), config)
}

func open(t testing.TB, model evaluator.Evaluator, config wire.Config) *Policy {
	if config.Plan == nil {
		config.SetPlan(nil)
	}
	session, err := Point.Open(model, config)
	require.NoError(t, err)
	return New(session)
}

func function(traits callsite.Traits) *callsite.Func {
	return &callsite.Func{Name: "p.f", Cost: 10, Uses: 2, Summary: callsite.Summary{Traits: traits}}
}

// decide stands in for the compiler, in which inlining moves nothing.
func decide(_ testing.TB, p *Policy, s *callsite.Site) bool {
	return p.Decide(s, func() { s.Copy = &callsite.Copy{Layout: s.Callee.Layout} })
}

func decisions(t testing.TB, p *Policy) []wire.Decision {
	record, err := wire.DecodeRecord(p.Record.Bytes())
	require.NoError(t, err)
	return record.Decisions
}

func TestRules(t *testing.T) {
	for _, test := range []struct {
		caller, parent, callee callsite.Traits
		hot                    bool
		// Whether a model can go against the stock decision in each direction, and which rule stops it.
		adds, declines bool
		rule           string
	}{
		{adds: true, declines: true},
		{caller: callsite.PinsStack, rule: "pinned-stack"},
		{parent: callsite.PinsStack, rule: "pinned-stack"},
		{callee: callsite.PinsStack, rule: "nosplit-callee"},
		{callee: callsite.PinsStack | callsite.Runtime, declines: true, rule: "runtime"},
		{caller: callsite.HasPragma, rule: "pragma"},
		{caller: callsite.HidesPointer, rule: "hidden-pointer"},
		{caller: callsite.HidesPointer | callsite.Runtime, declines: true, rule: "runtime"},
		{caller: callsite.Shared, declines: true, rule: "shared-body"},
		{callee: callsite.ConstantTime, rule: "constant-time"},
		{callee: callsite.Fuses, rule: "fused-multiply"},
		{caller: callsite.Fuses, rule: "fused-multiply"},
		{callee: callsite.HasLiteral, rule: "literals"},
		{callee: callsite.HasHotCall, declines: true, rule: "pgo"},
		{hot: true, rule: "pgo"},
		{parent: callsite.Planned, rule: "plan"},
		{callee: callsite.Planned, adds: true, declines: true},
		{caller: callsite.Sampled, adds: true},
		{callee: callsite.Sampled, rule: SampledCall},
		{caller: callsite.NearSampled, callee: callsite.SampledInline, adds: true},
		{caller: callsite.NearSampled, adds: true, declines: true},
		{callee: callsite.ReadsTypes, declines: true, rule: "type-descriptor"},
		{callee: callsite.LinkerMark, declines: true, rule: "linker-mark"},
	} {
		site := func(stock bool) *callsite.Site {
			caller := &callsite.Caller{Func: *function(test.caller)}
			parent := &callsite.Site{Caller: caller, Callee: function(test.parent), Default: true, Hot: test.hot, Index: -1}
			return &callsite.Site{Caller: caller, Callee: function(test.callee), Parent: parent, Default: stock}
		}
		always := constant(t, 1, wire.Config{})
		assert.Equal(t, test.adds, decide(t, always, site(false)), "%+v", test)
		assert.Equal(t, test.rule, decisions(t, always)[0].Rule)
		assert.Equal(t, test.declines, !decide(t, constant(t, 0, wire.Config{}), site(true)), "%+v", test)
	}
}

func TestGrowth(t *testing.T) {
	// inlined counts the calls that one caller takes, of 100 offered side by side or each inside the last.
	inlined := func(callee callsite.Func, nested bool) (n int) {
		p, caller := constant(t, 1, wire.Config{}), new(callsite.Caller)
		var parent *callsite.Site
		for range 100 {
			s := &callsite.Site{Caller: caller, Callee: &callee, Parent: parent}
			if decide(t, p, s) {
				n++
				if nested {
					parent = s
				}
			}
		}
		return n
	}
	assert.Equal(t, 3, inlined(callsite.Func{Cost: 100, Uses: 2}, false))
	assert.Equal(t, 0, inlined(callsite.Func{Cost: 1000, Uses: 2}, false))
	assert.Equal(t, 4, inlined(callsite.Func{Cost: 1000, Uses: 1}, false))
	assert.Equal(t, 4, inlined(callsite.Func{Cost: 100, Uses: 1}, true))
}

func TestPlannedCalls(t *testing.T) {
	entries, err := Point.Grammar.Parse("plan", []byte(plan.Header+`
		inline call a.io/p.F > g@2
		inline call a.io/p.F > g@2 > a.io/q.H
		inline call a.io/p.F > pinned
		stock call a.io/p.F > func`))
	require.NoError(t, err)
	var config wire.Config
	config.SetPlan(entries)
	p, caller := constant(t, 0, config), &callsite.Caller{Func: callsite.Func{Package: "a.io/p", Name: "a.io/p.F[go.shape.struct { x int }]"}}
	g, h := &callsite.Func{Package: "a.io/p", Name: "a.io/p.g", Cost: 1000, Uses: 9}, &callsite.Func{Package: "a.io/q", Name: "a.io/q.H"}
	second := &callsite.Site{Callee: g}
	for _, s := range []*callsite.Site{
		{Callee: g}, second, {Callee: h, Parent: second}, {Callee: h, Default: true},
		{Callee: &callsite.Func{Package: "a.io/p", Name: "a.io/p.pinned", Summary: callsite.Summary{Traits: callsite.PinsStack}}},
		{Callee: &callsite.Func{Name: "a.io/p.F.func3", Summary: callsite.Summary{Body: callsite.Body{Kind: callsite.Literal}}}, Default: true},
	} {
		s.Caller = caller
		decide(t, p, s)
		assert.Equal(t, symbol.NameID(s.CallName()), s.ID)
	}
	record := wire.Record{Decisions: decisions(t, p)}
	var got []string
	for i, d := range record.Decisions {
		got = append(got, fmt.Sprint(record.Name(i), ": ", d.Outcome, d.By))
	}
	assert.Equal(t, []string{
		"a.io/p.F > g: false rule", // a model may not copy so much, though a plan may
		"a.io/p.F > g@2: true plan",
		"a.io/p.F > g@2 > a.io/q.H: true plan",
		"a.io/p.F > a.io/q.H: false model",
		"a.io/p.F > pinned: false rule",
		"a.io/p.F > func: true plan",
	}, got)
}

func TestProfileEdges(t *testing.T) {
	site := func(heat wire.Heat, s callsite.Site) bool {
		s.Caller, s.Callee = &callsite.Caller{Func: callsite.Func{Name: "p.hot", Summary: callsite.Summary{Traits: callsite.Sampled}}}, function(0)
		return decide(t, constant(t, 0, wire.Config{Profile: wire.Profile{wire.EdgeID("p.hot", "p.f"): heat}}), &s)
	}
	afterError := callsite.Site{Default: true, Context: callsite.Context{Place: callsite.Place{ErrorPath: true}}}
	assert.False(t, site(0, afterError))
	assert.True(t, site(wire.Seen, afterError), "the profile knows better than the guess that errors are rare")
	assert.False(t, site(wire.Seen, callsite.Site{}))
	assert.True(t, site(wire.Hot, callsite.Site{}))
}

func TestAllowKeepsTheStockDecision(t *testing.T) {
	p := constant(t, 0, wire.Config{})
	p.Allow = func(symbol.ID, func() string) bool { return false }
	assert.True(t, decide(t, p, &callsite.Site{Caller: new(callsite.Caller), Callee: function(0), Default: true}))
}

// No trait, plan or profile, and no pair of them, can undo a rule that keeps the stock decision.
func TestRulesDoNotCancel(t *testing.T) {
	type cause func(*callsite.Site, *wire.Config)
	inCaller := func(trait callsite.Traits) cause {
		return func(s *callsite.Site, _ *wire.Config) { s.Caller.Traits |= trait }
	}
	inCallee := func(trait callsite.Traits) cause {
		return func(s *callsite.Site, _ *wire.Config) { s.Callee.Traits |= trait }
	}
	line := func(verb plan.Verb) cause {
		return func(_ *callsite.Site, c *wire.Config) {
			if c.Plan == nil {
				c.SetPlan(plan.Plan{{Verb: verb, Kind: "call", Pattern: "p.f > p.f"}})
			}
		}
	}
	binding := map[string]cause{
		"pinned-stack": inCaller(callsite.PinsStack), "hidden-pointer": inCallee(callsite.HidesPointer),
		"constant-time": inCallee(callsite.ConstantTime), "fused-multiply": inCallee(callsite.Fuses),
		"pragma": inCaller(callsite.HasPragma), "leaf": func(s *callsite.Site, _ *wire.Config) { s.InLeaf = true },
		"literals": inCallee(callsite.HasLiteral), "stock func": inCaller(callsite.Planned), "stock call": line(plan.Stock),
	}
	others := []cause{line(plan.Inline), line(plan.NoInline), func(_ *callsite.Site, c *wire.Config) {
		c.Profile = wire.Profile{wire.EdgeID("p.f", "p.f"): wire.Hot}
	}}
	for trait := callsite.Shared; trait <= callsite.PassesCheck; trait <<= 1 {
		if trait != callsite.Runtime { // which is exempt from hidden-pointer
			others = append(others, inCaller(trait), inCallee(trait))
		}
	}
	for name, rule := range binding {
		for i, other := range others {
			for _, stock := range []bool{false, true} {
				s := &callsite.Site{Caller: &callsite.Caller{Func: *function(callsite.Sampled)}, Callee: function(0), Default: stock}
				var config wire.Config
				rule(s, &config)
				other(s, &config)
				assert.Equal(t, stock, decide(t, constant(t, int64(spec.Bit(!stock)), config), s), "%s and cause %d", name, i)
			}
		}
	}
}

func TestACopyThatMovesAValueIsRefused(t *testing.T) {
	for _, stock := range []bool{false, true} {
		p := constant(t, int64(spec.Bit(!stock)), wire.Config{})
		s := &callsite.Site{Caller: new(callsite.Caller), Callee: function(0), Default: stock}
		makeCopy := func() { s.Copy = &callsite.Copy{Layout: callsite.Layout{Placement: 1}} }
		if stock {
			makeCopy()
		}
		assert.Equal(t, stock, p.Decide(s, makeCopy))
		d := decisions(t, p)[0]
		assert.Equal(t, []any{"placement", policies.ByRule, false}, []any{d.Rule, d.By, d.Answer})
	}
}

func TestALoopKeepsAPreemptionPoint(t *testing.T) {
	for _, test := range []struct {
		site                callsite.Site
		callee              callsite.Traits
		dropsCheck, inlined bool
	}{
		{site: callsite.Site{Repeats: true}, dropsCheck: true},
		{site: callsite.Site{Repeats: true}, inlined: true},
		{site: callsite.Site{}, dropsCheck: true, inlined: true},
		{site: callsite.Site{Repeats: true, AfterCheck: true}, dropsCheck: true, inlined: true},
		{site: callsite.Site{Repeats: true}, callee: callsite.PassesCheck, dropsCheck: true, inlined: true},
	} {
		s := &test.site
		s.Caller, s.Callee = new(callsite.Caller), function(test.callee)
		makeCopy := func() { s.Copy = &callsite.Copy{DropsCheck: test.dropsCheck} }
		assert.Equal(t, test.inlined, constant(t, 1, wire.Config{}).Decide(s, makeCopy), "%+v", test)
	}
}

type failing struct{ evaluator.Evaluator }

func (failing) Evaluate() error { return errors.New("index 9 is outside the table") }

func TestAModelThatFailsGetsTheStockDecision(t *testing.T) {
	p := open(t, failing{model(t, goinline.DecisionName, 0)}, wire.Config{})
	for _, stock := range []bool{false, true} {
		assert.Equal(t, stock, decide(t, p, &callsite.Site{Caller: new(callsite.Caller), Callee: function(0), Default: stock}))
	}
	record, err := wire.DecodeRecord(p.Record.Bytes())
	require.NoError(t, err)
	assert.Equal(t, "index 9 is outside the table", record.Decisions[0].Failure)
	assert.Equal(t, "model-failed", record.Decisions[1].Rule)
}

func TestPackageTraits(t *testing.T) {
	for path, want := range map[string]callsite.Traits{
		"runtime": callsite.Runtime, "runtime/secret": callsite.Runtime, "example.com/runtime": 0, "runtimes": 0,
		"crypto/internal/fips140/v1.0.0/bigmod": callsite.ConstantTime, "crypto/tls": 0,
		"vendor/golang.org/x/crypto/chacha20": callsite.ConstantTime, "golang.org/x/crypto/ssh": 0,
	} {
		assert.Equal(t, want, callsite.PackageTraits(path), path)
	}
}

func TestSharedBodiesHaveNoLocalFeatures(t *testing.T) {
	uses := slices.IndexFunc(goinline.Features, func(f goinline.Feature) bool { return f.Name == "callee_uses" })
	p := constant(t, 1, wire.Config{})
	for _, traits := range []callsite.Traits{0, callsite.Shared} {
		decide(t, p, &callsite.Site{Caller: &callsite.Caller{Func: *function(traits)}, Callee: function(0), Default: true})
	}
	d := decisions(t, p)
	assert.Equal(t, []int64{2, 0}, []int64{d[0].Features[uses], d[1].Features[uses]})
}

func TestExploringDependsOnlyOnTheSite(t *testing.T) {
	explore := func(seed uint64, lines []int) map[int]bool {
		p := constant(t, 1, wire.Config{Explore: wire.Explore{Seed: seed, Rate: 0.5}})
		inlined := make(map[int]bool)
		for _, line := range lines {
			inlined[line] = decide(t, p, &callsite.Site{Caller: &callsite.Caller{Func: callsite.Func{Name: fmt.Sprint("p.f", line), Summary: callsite.Summary{Traits: callsite.Shared}}}, Callee: function(0), Default: true})
		}
		return inlined
	}
	lines := make([]int, 64)
	for i := range lines {
		lines[i] = i
	}
	forward := explore(1, lines)
	slices.Reverse(lines)
	assert.Equal(t, forward, explore(1, lines))
	assert.NotEqual(t, forward, explore(2, lines))
}

func TestUnknownFeature(t *testing.T) {
	_, err := Point.Open(model(t, goinline.DecisionName, 0, spec.Of[int64]("inlining_defualt", 1)), wire.Config{})
	assert.ErrorContains(t, err, "inlining_defualt")
	assert.ErrorContains(t, err, "inlining_default")
}

func TestLog(t *testing.T) {
	p := open(t, model(t, "verdict", 1), wire.Config{})
	caller := &callsite.Caller{Func: callsite.Func{Name: "p.caller"}}
	outer := &callsite.Site{Caller: caller, Callee: function(callsite.PinsStack), File: "p.go", Line: 3, Column: 4, Default: true}
	decide(t, p, outer)
	decide(t, p, &callsite.Site{Caller: caller, Callee: function(0), Parent: outer})
	decide(t, p, &callsite.Site{Caller: caller, Callee: function(0)})

	var out bytes.Buffer
	d := decisions(t, p)
	assert.Equal(t, []any{"p.caller", "p.f", "p.go", 3, 4}, []any{d[0].Func, d[0].Subject, d[0].File, d[0].Line, d[0].Column})
	assert.Equal(t, []int{-1, 0, -1}, []int{d[0].Parent, d[1].Parent, d[2].Parent})
	require.NoError(t, p.WriteLog(&out, func(yield func(*wire.Record, error) bool) { yield(&wire.Record{Decisions: d}, nil) }))

	r, err := logger.NewReader(&out)
	require.NoError(t, err)
	var got [][]uint64
	for o, err := range r.Observations() {
		require.NoError(t, err)
		assert.Equal(t, "p.caller", o.Context)
		var row []uint64
		for _, name := range []string{"verdict", goinline.InlinedName, goinline.DecidedByName, goinline.DecisionName} {
			row = append(row, spec.Int64.Bits(o.Row, r.Header().Index(name)))
		}
		got = append(got, row)
	}
	assert.Equal(t, [][]uint64{{0, 1, 1, 0}, {0, 0, 1, 0}, {1, 1, 0, 1}}, got)
}

func FuzzDecodeRecord(f *testing.F) {
	p := constant(f, 1, wire.Config{})
	decide(f, p, &callsite.Site{Caller: new(callsite.Caller), Callee: function(0)})
	p.Record.AddShared([]wire.SharedBody{{Name: "p.f", Cost: 3}})
	f.Add(p.Record.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		if record, err := wire.DecodeRecord(data); err == nil {
			assert.LessOrEqual(t, len(record.Decisions), len(data))
		}
	})
}

func TestExplorationStraysAtItsRate(t *testing.T) {
	settings := wire.Explore{Seed: 1, Rate: 0.2}
	strays, whole := 0, 0
	for callee := range 1000 {
		n := 0
		for call := range 10 {
			s := &callsite.Site{Callee: &callsite.Func{Name: fmt.Sprint("f", callee)}, Default: true, ID: symbol.ID(10*callee + call)}
			n += spec.Bit(explore(settings, s, false))
			require.NotEqual(t, explore(settings, s, false), explore(settings, s, true))
		}
		strays, whole = strays+n, whole+n/10
	}
	assert.InDelta(t, 1900, strays, 300)
	assert.InDelta(t, 100, whole, 30, "callees with every call reversed")
}
