// Package train learns policies: by imitating the decisions in logs, or by building Go packages
// over and over. Either way it writes an ordinary model folder.
package train

import (
	"fmt"
	"io"
	"math/rand/v2"

	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// Options are what both kinds of training need.
type Options struct {
	Out     string // the model folder to write
	Init    string // a model to start from, if any
	Seed    uint64
	Hidden  []int     // the widths of a new network's layers
	Command string    // for the card
	Work    string    // the folder for checkpoints and rollouts; Out if it is empty
	Notes   io.Writer // takes warnings, and news of a resumed run
	Meter   io.Writer // a terminal, for progress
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

// status replaces the line of progress. An empty format clears it.
func (o *Options) status(format string, args ...any) {
	const clearLine = "\r\x1b[K"
	fmt.Fprintf(o.Meter, clearLine+format, args...)
}

func (o *Options) notef(format string, args ...any) {
	o.status("")
	fmt.Fprintf(o.Notes, "mlpolicy: "+format+"\n", args...)
}
