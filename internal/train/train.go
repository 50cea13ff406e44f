// Package train learns policies, and writes them as ordinary model folders. It knows no compiler.
//
// [Logs] learns from decisions that have already been logged. The other ways run a compiler, which they
// see only as an [Environment]. They share one loop, with its checkpoints, progress and launcher.
// [WithCritic] is for an environment that works out for itself what each decision was worth,
// and [Reinforce] for one that only logs rewards, such as a user's [Command].
package train

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// Options are what every kind of training needs.
type Options struct {
	Out      string // the model folder to write
	Init     string // a model to start from, if any
	Seed     uint64
	Hidden   []int  // the widths of a new network's layers
	Command  string // for the card
	Work     string // the folder for checkpoints and rollouts; Out if it is empty
	Launcher Launcher
	Budget   time.Duration     // for training against an environment; 0 is no limit
	Notes    io.Writer         // takes warnings, and news of a resumed run
	Progress func(line string) // replaces the line of progress, or clears it; may be called concurrently
}

// random returns one of the seed's streams. Each stage has its own, so a resumed run draws the same numbers.
func (o *Options) random(stream int) *rand.Rand { return rand.New(rand.NewPCG(o.Seed, uint64(stream))) }

// initial returns the model to start from and its graph, or an empty model and nil.
func (o *Options) initial() (*model.Model, *graph.Graph, error) {
	if o.Init == "" {
		return new(model.Model), nil, nil
	}
	m, err := model.Load(o.Init)
	if err != nil {
		return nil, nil, err
	}
	g, err := m.Graph()
	return m, g, err
}

// InitialHash identifies the model to start from, for a [Task.Identity]. It is zero if there is none.
func (o *Options) InitialHash() (any, error) {
	m, _, err := o.initial()
	if err != nil {
		return nil, err
	}
	return m.Hash, nil
}

// status replaces the line of progress. An empty format clears it.
func (o *Options) status(format string, args ...any) { o.Progress(fmt.Sprintf(format, args...)) }

func (o *Options) notef(format string, args ...any) {
	o.status("")
	fmt.Fprintf(o.Notes, "mlpolicy: "+format+"\n", args...)
}

// indices returns the numbers from 0 to n-1.
func indices(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

func shuffled[T any](elems []T, random *rand.Rand) []T {
	elems = slices.Clone(elems)
	random.Shuffle(len(elems), func(i, j int) { elems[i], elems[j] = elems[j], elems[i] })
	return elems
}
