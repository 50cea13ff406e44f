package profile

import (
	"regexp"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// The shares of all time from which things count. docs/training.md has what they give.
const (
	leastShare      = 0.0002 // below this a function costs nothing, however slow it gets
	hotPackageShare = 0.01
	hotEdgeShare    = 0.005
)

// maxDepth is how many frames of a stack count, from the innermost. Go's profiler keeps 128.
const maxDepth = 1024

// A function is one of a profile's, with its name taken apart.
type function struct {
	id symbol.ID
	// family is the declared function around a literal. Edits renumber literals, and inlining renames them.
	family, pkg symbol.ID
	name        string
	// runtime marks code that every program has, and own code that few others have.
	runtime, own bool
}

// literalSuffix matches what the compiler adds to the name of the function around a literal.
var literalSuffix = regexp.MustCompile(`(\.(func|gowrap|deferwrap)\d+|-range\d+)(\.\w*\d+|-range\d+)*$`)

func newFunction(f *pprof.Function) *function {
	name, pkg := symbol.PlainName(f.Name), symbol.PackageOf(f.Name)
	root, _, _ := strings.Cut(pkg, "/")

	fn := &function{id: symbol.NameID(name), name: name, pkg: wire.PackageID(pkg)}
	// The literals in a package's variables are named after its initializer, but have nothing else in common.
	if family := literalSuffix.ReplaceAllString(name, ""); family != pkg+".init" {
		fn.family = symbol.NameID(family)
	} else if name != family {
		fn.family = fn.id
	}
	fn.runtime = pkg == "" || root == "runtime" || root == "internal" || root == "testing" || strings.HasSuffix(f.Filename, "_test.go")
	fn.own = !fn.runtime && (strings.Contains(root, ".") || pkg == "main" && name != "main.main")
	return fn
}

// A tally sums the time of samples.
type tally struct {
	functions map[*pprof.Function]*function
	total     float64

	// Each of these counts a sample once for each thing that is on its stack.
	funcs, inlined, edges weights
	// These count it for one frame, near the top.
	packages, witnesses weights
	sample              int
}

type weights map[symbol.ID]*weight

type weight struct {
	time float64
	last int // sample
}

func newTally(functions []*pprof.Function) *tally {
	t := &tally{
		functions: make(map[*pprof.Function]*function),
		funcs:     weights{}, inlined: weights{}, edges: weights{}, packages: weights{}, witnesses: weights{},
	}
	for _, f := range functions {
		t.functions[f] = newFunction(f)
	}
	return t
}

func (t *tally) count(in weights, id symbol.ID, time float64) {
	if in[id] == nil {
		in[id] = new(weight)
	}
	if w := in[id]; w.last != t.sample {
		w.time, w.last = w.time+time, t.sample
	}
}

func (t *tally) add(stack []*pprof.Location, time float64) {
	if time <= 0 {
		return
	}
	t.sample++
	t.total += time
	var frames []*function
	for _, location := range stack {
		// All but a location's last line are inlined in that one.
		for i, line := range location.Line[:min(len(location.Line), maxDepth-len(frames))] {
			f := t.functions[line.Function]
			if i < len(location.Line)-1 {
				t.count(t.inlined, f.id, time)
			} else if f.family != 0 {
				t.count(t.funcs, f.id, time)
				t.count(t.funcs, f.family, time)
			}
			frames = append(frames, f)
		}
	}
	if len(frames) == 0 {
		return
	}
	for i, caller := range frames[1:] {
		t.count(t.edges, wire.EdgeID(caller.name, frames[i].name), time)
	}
	// Time in the runtime, allocation above all, is the doing of the code that called it.
	user := slices.IndexFunc(frames, func(f *function) bool { return !f.runtime })
	if user >= 0 {
		t.count(t.packages, frames[user].pkg, time)
		own := slices.IndexFunc(frames, func(f *function) bool { return f.own })
		if w := frames[max(user, own)]; w.family != 0 {
			t.count(t.witnesses, w.family, time)
		}
	}
}

func (t *tally) profile() *Profile {
	p := &Profile{Heat: make(wire.Profile), Witnesses: make(map[symbol.ID]float64)}
	mark := func(in weights, share float64, heat wire.Heat) {
		for id, w := range in {
			if w.time >= share*t.total {
				p.Heat[id] = max(p.Heat[id], heat)
			}
		}
	}
	mark(t.funcs, leastShare, wire.Hot)
	mark(t.inlined, leastShare, wire.Seen)
	mark(t.edges, leastShare, wire.Seen)
	mark(t.edges, hotEdgeShare, wire.Hot)
	mark(t.packages, hotPackageShare, wire.Hot)
	for id, w := range t.witnesses {
		if p.Heat[id] != 0 {
			p.Witnesses[id] = w.time / t.total
		}
	}
	return p
}
