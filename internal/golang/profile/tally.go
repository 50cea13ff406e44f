package profile

// This file marks the functions, packages and call edges that take enough of a profile's time to matter.
// A large profile has millions of frames, so each function points straight at its sums and a sample needs no lookups.

import (
	"regexp"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// The shares of all time from which things count. docs/bundled.md has what they give.
const (
	leastShare      = 0.0002 // below this a function costs nothing, however slow it gets
	hotPackageShare = 0.01
	hotEdgeShare    = 0.005
)

// callerShare is how much of a function's time counts for its caller too. In a short profile,
// that makes up for the samples that missed the caller. In a long one it counts for little.
const callerShare = 1.0 / 8

// A function is one of a profile's, with its name taken apart.
type function struct {
	symbol    string
	startLine int64

	name string // plain
	id   symbol.ID
	// family is the declared function around a literal. Edits renumber literals, and inlining renames them.
	family, pkg symbol.ID
	// The flag runtime marks code that every program has. The flag own marks code outside the standard library.
	runtime, own bool

	// These point at the sums in a tally that the function adds to. "Own" time leaves out that of its callees.
	asFrame, asFamily, asInlined              *weight
	ownTime, familyTime, asPackage, asWitness *weight
}

// unnamed stands for code that a profile has no symbol for.
var unnamed = new(function)

// literalSuffix matches what the compiler adds to the name of the function around a literal.
var literalSuffix = regexp.MustCompile(`(\.(func|gowrap|deferwrap)\d+|-range\d+)(\.\w*\d+|-range\d+)*$`)

func newFunction(linkName, file string, startLine int64) *function {
	name, pkg := symbol.PlainName(linkName), symbol.PackageOf(linkName)
	root, _, _ := strings.Cut(pkg, "/")
	f := &function{symbol: linkName, startLine: startLine, name: name, id: symbol.NameID(name), pkg: wire.PackageID(pkg)}

	// The literals in a package's variables are named after its initializer, but have nothing else in common.
	family := literalSuffix.ReplaceAllString(name, "")
	if family != pkg+".init" {
		f.family = symbol.NameID(family)
	} else if name != family {
		f.family = f.id
	}
	f.runtime = pkg == "" || root == "runtime" || root == "internal" || root == "testing" || strings.HasSuffix(file, "_test.go")
	f.own = !f.runtime && (strings.Contains(root, ".") || pkg == "main" && name != "main.main")
	return f
}

// A tally sums the time of samples, in two passes. Distinct edges can be nearly as many as frames, so the first
// pass only sums them in buckets, by a hash. The second counts those whose bucket has enough time to matter.
type tally struct {
	total  float64
	sample int

	// Each of these counts a sample once for each thing that is on its stack.
	funcs, inlined, edges weights
	// own counts it for the function that was running, and a part of it for that one's caller.
	own weights
	// These count it for one frame: packages for the innermost outside the runtime,
	// and witnesses for the innermost that is the program's own.
	packages, witnesses weights

	buckets []bucket
}

// A bucket sums the time of all the edges with one hash, which bounds the time of each.
type bucket struct {
	time float64
	// The edge that came here last, since working out its ID takes a pass over the callee's name.
	caller, callee *function
	edge           *weight
}

type weights map[symbol.ID]*weight

type weight struct {
	time float64
	last int // the number of the last sample that was counted
}

func (w weights) at(id symbol.ID) *weight {
	if w[id] == nil {
		w[id] = new(weight)
	}
	return w[id]
}

const bucketBits = 16

func newTally(functions []*function) *tally {
	t := &tally{
		funcs: weights{}, inlined: weights{}, edges: weights{}, own: weights{}, packages: weights{}, witnesses: weights{},
		buckets: make([]bucket, 1<<bucketBits),
	}
	for _, f := range functions {
		f.asFrame, f.asFamily, f.asInlined = t.funcs.at(f.id), t.funcs.at(f.family), t.inlined.at(f.id)
		f.ownTime, f.familyTime = t.own.at(f.id), t.own.at(f.family)
		f.asPackage, f.asWitness = t.packages.at(f.pkg), t.witnesses.at(f.family)
	}
	return t
}

func (t *tally) bucket(caller, callee *function) *bucket {
	const odd = 0x9e3779b97f4a7c15 // any large odd number mixes the bits upwards
	return &t.buckets[(caller.id*odd+callee.id)*odd>>(64-bucketBits)]
}

// count adds a sample to w, unless a recursion has added it already.
func (t *tally) count(w *weight, time float64) {
	if w.last != t.sample {
		w.time += time
		w.last = t.sample
	}
}

// addFunctions is the first pass.
func (t *tally) addFunctions(stack []*location, time float64) {
	t.sample++
	t.total += time
	t.addOwnTime(stack, time)
	var callee, user, own *function
	for _, l := range stack {
		for i, frame := range l.frames {
			f := frame.function
			if f == unnamed {
				continue
			}
			if i < len(l.frames)-1 {
				t.count(f.asInlined, time)
			} else if f.family != 0 {
				t.count(f.asFrame, time)
				t.count(f.asFamily, time)
			}
			if callee != nil {
				t.bucket(f, callee).time += time
			}
			callee = f
			if user == nil && !f.runtime {
				user = f
			}
			if own == nil && f.own {
				own = f
			}
		}
	}
	// Time in the runtime, allocation above all, is the doing of the code that called it.
	if user == nil {
		return
	}
	t.count(user.asPackage, time)
	if own == nil {
		own = user
	}
	if own.family != 0 {
		t.count(own.asWitness, time)
	}
}

// addOwnTime charges a sample to the code that it shows to be busy. A function that only waits
// for its callees, like main, loses nothing by being compact.
func (t *tally) addOwnTime(stack []*location, time float64) {
	shares := [...]float64{1, callerShare}
	for i, l := range stack[:min(len(stack), len(shares))] {
		f := l.frames[len(l.frames)-1].function
		if f.family == 0 {
			continue
		}
		f.ownTime.time += shares[i] * time
		if f.family != f.id {
			f.familyTime.time += shares[i] * time
		}
	}
}

// addEdges is the second pass.
func (t *tally) addEdges(stack []*location, time float64) {
	t.sample++
	var callee *function
	for _, l := range stack {
		for _, caller := range l.frames {
			if caller.function == unnamed {
				continue
			}
			if callee != nil {
				t.addEdge(caller.function, callee, time)
			}
			callee = caller.function
		}
	}
}

func (t *tally) addEdge(caller, callee *function, time float64) {
	b := t.bucket(caller, callee)
	if b.time < leastShare*t.total {
		return
	}
	if b.caller != caller || b.callee != callee {
		b.caller, b.callee = caller, callee
		b.edge = t.edges.at(wire.EdgeID(caller.name, callee.name))
	}
	t.count(b.edge, time)
}

// profile turns the sums into marks.
func (t *tally) profile() *Profile {
	p := &Profile{Heat: make(wire.Profile), Witnesses: make(map[symbol.ID]float64)}
	mark := func(in weights, share float64, heat wire.Heat) {
		for id, w := range in {
			if w.time > 0 && w.time >= share*t.total {
				p.Heat[id] = max(p.Heat[id], heat)
			}
		}
	}
	mark(t.own, leastShare, wire.Hot)
	mark(t.funcs, leastShare, wire.Seen)
	mark(t.inlined, leastShare, wire.Seen)
	mark(t.edges, leastShare, wire.Seen)
	mark(t.edges, hotEdgeShare, wire.Hot)
	mark(t.packages, hotPackageShare, wire.Hot)
	for id, w := range t.witnesses {
		if w.time > 0 && p.Heat[id] != 0 {
			p.Witnesses[id] = w.time / t.total
		}
	}
	return p
}
