// Package reward works out from rollouts what each inlining decision is worth.
//
// One number for a whole binary says almost nothing about any of its calls. So credit is assigned in steps:
//
//   - [Experience] collects, from each build, every function's size and the calls that were inlined in it.
//   - [Experience.Assess] trains a critic on those sizes, to predict what inlining one call adds to its caller.
//   - [Experience.Advantages] adds what the linker saves when it drops a callee that nothing calls any more,
//     and sets the bytes against the time that a call takes when it is not inlined.
package reward

import (
	"iter"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/mlpolicy/mlpolicy/internal/golang/rollout"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Experience holds several builds of one corpus, which are numbered in the order that they were added.
// The first is the baseline. It must have declined every call that it could, to show each function's own size.
type Experience struct {
	// Rows lists the distinct feature vectors.
	Rows []Row

	builds []*build
	// growths holds the critic's estimates of the bytes that inlining a call adds to its caller.
	growths []float64

	// Rows, functions and places are referred to by these numbers.
	rowIDs   map[uint64]int32 // by a hash of the row, which takes far less memory
	funcIDs  map[string]int32
	placeIDs map[place]int32
}

const (
	baseline       = 0 // the number of the first build
	firstExploring = 1 // and of the next
)

// A build holds the programs that one rollout linked, always in the same order.
type build struct {
	programs []program
	bodies   map[int32]body // by function
	compiled []int32        // the functions that have a body, in order
	live     []int32        // those that any program keeps
}

type program struct {
	bytes float64
	kept  []int32 // the functions that the linker kept
}

// A body is a function as one build compiled it.
type body struct {
	bytes float64
	sites []site
}

// A site is a call that the inliner considered.
type site struct {
	row, callee, place int32
	parent             int32 // the index of the earlier site whose inlining brought this one in, or -1
	inlined            bool
	asked              bool // the policy decided, not a rule

	term int32 // its index in the critic's estimates
}

// A place is a position in the source. Inlining and instantiation make many sites of one place.
type place struct {
	file         string
	line, column int
}

// A Row holds one value for each of [goinline.Features].
type Row []int64

// featureOf returns a function that reads one feature from a row of a point's.
func featureOf(point *policies.Point, name string) func(Row) float64 {
	i := slices.IndexFunc(point.Features, func(f spec.Spec) bool { return f.Name == name })
	return func(r Row) float64 { return float64(r[i]) }
}

// feature is featureOf for a call.
func feature(name string) func(Row) float64 { return featureOf(goinline.Point, name) }

// Add takes in a rollout's result as the next build, which must have the same programs as the others.
func (e *Experience) Add(r *rollout.Result) error {
	if len(e.builds) == 0 {
		e.rowIDs, e.funcIDs, e.placeIDs = make(map[uint64]int32), make(map[string]int32), make(map[place]int32)
	}
	if err := r.Check(); err != nil {
		return err
	}

	added := &build{bodies: make(map[int32]body)}
	for _, f := range r.Funcs {
		b := body{bytes: float64(f.Bytes), sites: make([]site, len(f.Sites))}
		for j := range f.Sites {
			b.sites[j] = e.newSite(&f.Sites[j])
		}
		id, _ := intern(e.funcIDs, f.Name)
		added.bodies[id] = b
		added.compiled = append(added.compiled, id)
	}
	for _, p := range r.Programs {
		kept := make([]int32, len(p.Kept))
		for i, f := range p.Kept {
			kept[i] = added.compiled[f]
		}
		added.programs = append(added.programs, program{float64(p.Bytes), kept})
		added.live = append(added.live, kept...)
	}
	slices.Sort(added.live)
	added.live = slices.Compact(added.live)
	e.builds = append(e.builds, added)
	return nil
}

// newSite numbers the row, the callee and the place of a rollout's site.
func (e *Experience) newSite(s *rollout.Site) site {
	row, isNew := intern(e.rowIDs, xxhash.Sum64(spec.AppendInt64s(nil, s.Features...)))
	if isNew {
		e.Rows = append(e.Rows, s.Features)
	}
	callee, _ := intern(e.funcIDs, s.Callee)
	placeID, _ := intern(e.placeIDs, place{symbol.PortablePath(s.File), s.Line, s.Column})
	return site{
		row:     row,
		callee:  callee,
		place:   placeID,
		parent:  int32(s.Parent),
		inlined: s.Inlined,
		asked:   s.Rule == "",
	}
}

// intern numbers keys from 0, in the order that they are first seen.
func intern[K comparable](ids map[K]int32, key K) (id int32, isNew bool) {
	id, ok := ids[key]
	if !ok {
		id = int32(len(ids))
		ids[key] = id
	}
	return id, !ok
}

// ownBytes returns a function's size with nothing inlined, or 0 if it has no Go source.
func (e *Experience) ownBytes(id int32) float64 { return e.builds[baseline].bodies[id].bytes }

// sites yields the sites that some functions have in a build, each with its function.
func (e *Experience) sites(build int, funcs []int32) iter.Seq2[int32, *site] {
	return func(yield func(int32, *site) bool) {
		for _, id := range funcs {
			sites := e.builds[build].bodies[id].sites
			for i := range sites {
				if !yield(id, &sites[i]) {
					return
				}
			}
		}
	}
}

// linkedSites yields the sites in the functions that one program of a build keeps.
func (e *Experience) linkedSites(build, program int) iter.Seq2[int32, *site] {
	return e.sites(build, e.builds[build].programs[program].kept)
}

// liveSites yields the sites in the functions that any program of a build keeps.
func (e *Experience) liveSites(build int) iter.Seq2[int32, *site] {
	return e.sites(build, e.builds[build].live)
}
