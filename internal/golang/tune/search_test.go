package tune

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/rollout"
)

// A toy stands in for the compiler and the linker. Its functions call only later ones.
type toy []toyFunc

type toyFunc struct {
	bytes int
	root  bool
	calls []toyCall
}

type toyCall struct{ callee, growth int }

// overhead is what a function costs by being one.
const overhead = 135

func newToy(random *rand.Rand, funcs, calls int) toy {
	t := make(toy, funcs)
	for i := range t {
		t[i] = toyFunc{bytes: overhead + random.IntN(150), root: i == 0 || random.IntN(4) == 0}
	}
	for range calls {
		from := random.IntN(funcs - 1)
		to := from + 1 + random.IntN(funcs-from-1)
		t[from].calls = append(t[from].calls, toyCall{to, t[to].bytes - overhead - 30 + random.IntN(60)})
	}
	return t
}

func (t toy) build(decisions map[string]bool) *trial {
	r := &rollout.Result{Funcs: make([]rollout.Func, len(t)), Programs: make([]rollout.Program, 1)}
	kept := make([]bool, len(t))
	for i := range t {
		f := &r.Funcs[i]
		f.Name, f.Bytes, kept[i] = fmt.Sprint("p.f", i), t[i].bytes, kept[i] || t[i].root
		var compile func(name string, body, parent int)
		compile = func(name string, body, parent int) {
			for j, c := range t[body].calls {
				name := fmt.Sprintf("%s > f%d@%d", name, c.callee, j)
				f.Sites = append(f.Sites, rollout.Site{Name: name, Callee: fmt.Sprint("p.f", c.callee), Parent: parent, Inlined: decisions[name]})
				if decisions[name] {
					f.Bytes += c.growth
					compile(name, c.callee, len(f.Sites)-1)
				} else if kept[i] {
					kept[c.callee] = true
				}
			}
		}
		if compile(f.Name, i, -1); kept[i] {
			r.Programs[0].Kept = append(r.Programs[0].Kept, i)
			r.Programs[0].Bytes += f.Bytes
		}
	}
	return &trial{Result: r}
}

// optimum tries every choice for the sites in kept functions that decisions leaves open.
func (t toy) optimum(decisions map[string]bool) int {
	built := t.build(decisions)
	for _, f := range built.kept() {
		open := slices.IndexFunc(f.Sites, func(s rollout.Site) bool { _, decided := decisions[s.Name]; return !decided })
		if open < 0 {
			continue
		}
		name := f.Sites[open].Name
		defer delete(decisions, name)
		decisions[name] = false
		called := t.optimum(decisions)
		decisions[name] = true
		return min(called, t.optimum(decisions))
	}
	return built.bytes()
}

func TestSearchFindsMostOfWhatThereIs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var found, possible int
	for range 40 {
		toy := newToy(random, 6, 6)
		p, best := program{byName: make(map[string]*function)}, toy.build(nil)
		start := best.bytes()
		for p.observe(best.Result, nil, nil); p.builds < 17; {
			decisions := p.next(best, false, random)
			built := toy.build(decisions)
			if p.observe(built.Result, decisions, nil); built.smaller(best) {
				best = built
			}
		}
		optimum := toy.optimum(make(map[string]bool))
		require.GreaterOrEqual(t, best.bytes(), optimum)
		found, possible = found+start-best.bytes(), possible+start-optimum
	}
	assert.Greater(t, float64(found)/float64(possible), 0.98)
}
