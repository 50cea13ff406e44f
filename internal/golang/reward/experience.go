// Package reward works out from rollouts what each inlining decision is worth.
//
// [Experience.Assess] learns from the sizes of whole functions what inlining one call adds to its caller.
// [Experience.Advantages] then credits the calls whose inlining lets the linker drop their callee,
// and sets the bytes against the time that a call takes when it is not inlined.
package reward

import (
	"errors"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/rollout"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Experience holds the results of rollouts of one corpus.
// The first must have declined every call that it could, to show each function's own size.
type Experience struct {
	// Rows lists the distinct feature vectors. Their number is a site's row.
	Rows []Row

	rows   map[string]int32
	funcs  []*function
	byName map[string]int32
	trials []*trial
	places map[place]int32
}

// A Row holds one value for each of [goinline.Features].
type Row []int32

// Pack returns the row as a model reads it, followed by any more values.
func (r Row) Pack(more ...int32) []byte {
	v := graph.NewValue(spec.Int64, len(r)+len(more))
	for i, x := range slices.Concat(r, more) {
		v.Ints[i] = int64(x)
	}
	return v.Encode(spec.Int64)
}

// feature returns a function that reads one feature of a row.
func feature(name string) func(Row) float64 {
	i := goinline.FeatureIndex(name)
	return func(r Row) float64 { return float64(r[i]) }
}

// A function has a build for each trial, which is nil if the trial did not compile it.
type function struct{ builds []*build }

// in returns the function's build in a trial, or nil.
func (f *function) in(trial int) *build {
	if trial >= len(f.builds) {
		return nil
	}
	return f.builds[trial]
}

type build struct {
	bytes, allocs float64
	sites         []site
}

type site struct {
	row, callee, place, parent int32
	inlined, free, inLiteral   bool
	// The critic's estimates of what inlining the call adds to its caller, and takes off the heap.
	growth, savedAllocs float32
}

type place struct {
	file         string
	line, column int
}

// A trial is a rollout.
type trial struct{ programs []program }

type program struct {
	bytes float64
	kept  []int32
}

func intern[K comparable](ids map[K]int32, key K) (id int32, added bool) {
	id, ok := ids[key]
	if !ok {
		id = int32(len(ids))
		ids[key] = id
	}
	return id, !ok
}

// Add takes in a rollout's result.
func (e *Experience) Add(r *rollout.Result) error {
	if e.rows == nil {
		e.rows, e.byName, e.places = make(map[string]int32), make(map[string]int32), make(map[place]int32)
	}
	sameName := func(name string, f goinline.Feature) bool { return name == f.Name }
	if !slices.EqualFunc(r.Features, goinline.Features, sameName) || len(e.trials) > 0 && len(r.Programs) != len(e.trials[0].programs) {
		return errors.New("a rollout has other features or programs: it comes from another version of mlpolicy or of the source")
	}
	funcID := func(name string) int32 {
		id, added := intern(e.byName, name)
		if added {
			e.funcs = append(e.funcs, new(function))
		}
		return id
	}
	ids := make([]int32, len(r.Funcs))
	for i, f := range r.Funcs {
		b := &build{bytes: float64(f.Bytes), allocs: float64(f.Allocs), sites: make([]site, len(f.Sites))}
		for j, s := range f.Sites {
			row, added := intern(e.rows, s.Features)
			if added {
				values := make(Row, len(goinline.Features))
				for k, v := range s.Values() {
					values[k] = int32(v)
				}
				e.Rows = append(e.Rows, values)
			}
			at, _ := intern(e.places, place{symbol.PortablePath(s.File), s.Line, s.Column})
			b.sites[j] = site{row: row, callee: funcID(s.Callee), place: at, parent: int32(s.Parent), inlined: s.Inlined, free: s.Rule == "", inLiteral: s.InLiteral}
		}
		ids[i] = funcID(f.Name)
		fn := e.funcs[ids[i]]
		fn.builds = append(fn.builds, make([]*build, len(e.trials)+1-len(fn.builds))...)
		fn.builds[len(e.trials)] = b
	}
	t := new(trial)
	for _, p := range r.Programs {
		kept := make([]int32, len(p.Kept))
		for i, f := range p.Kept {
			kept[i] = ids[f]
		}
		t.programs = append(t.programs, program{float64(p.Bytes), kept})
	}
	e.trials = append(e.trials, t)
	return nil
}

// own returns a function's build with nothing inlined, or an empty one.
func (e *Experience) own(id int32) *build {
	if b := e.funcs[id].in(0); b != nil {
		return b
	}
	return new(build)
}

// Specs returns the features of a [Row], followed by any more int64s.
func Specs(more ...string) []spec.Spec {
	var specs []spec.Spec
	for _, f := range goinline.Features {
		specs = append(specs, spec.Of[int64](f.Name, 1))
	}
	for _, name := range more {
		specs = append(specs, spec.Of[int64](name, 1))
	}
	return specs
}
