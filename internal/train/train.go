// Package train learns policies, and writes them as ordinary model folders. It knows no compiler.
//
// All training is one loop (loop.go), which makes a better [Policy] in each round and can resume after any.
// It sees a compiler only as an [Environment], whose rollouts may run on other machines (rollout.go).
// There are three methods for a round:
//
//   - [Builds.Train] builds some programs, and hands the builds to a step that its caller brings.
//   - [Reinforce] runs a compiler that only logs rewards, such as a user's [Command], and learns from those.
//   - [Logs] goes over decisions that have already been logged, and runs nothing.
//
// The learners are libraries in the folders below, and know nothing of the loop.
package train

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/episode"
)

// Options are the user's choices for a run of training. Each method reads those that concern it.
type Options struct {
	Out     string // the model folder to write
	Work    string // the folder for checkpoints and rollouts; Out if it is empty
	Init    Initial
	Seed    uint64
	Hidden  []int  // the widths of a new network's layers
	Command string // for the card

	// These are for training from logs, whether they exist or a command writes them.
	Columns episode.Columns
	Epochs  int // chosen from the number of observations if it is 0
	Memory  int // bytes of examples to hold at once; larger logs are streamed

	// These are for training against an environment. Where one is 0, the method says what applies.
	Budget   time.Duration
	Rounds   int
	Rollouts int // in each round
	Launcher Launcher

	Notes    io.Writer         // takes warnings, and news of a resumed run
	Progress func(line string) // replaces the line of progress, or clears it; may be called concurrently
}

// Initial is the model that training starts from. If there is none, its fields are zero.
type Initial struct {
	Name, Path, Hash string // as in a [model.Model]
	Graph            *graph.Graph
	Summary          string // from the record of its training, if it has one
}

// LoadInitial reads the model to start from. An empty name stands for none.
func LoadInitial(name string) (Initial, error) {
	if name == "" {
		return Initial{}, nil
	}
	m, err := model.Load(name)
	if err != nil {
		return Initial{}, err
	}
	// A model is as good a start without a record, or with one that another tool wrote.
	var record Record
	text, _ := m.ReadFile(recordFile)
	json.Unmarshal(text, &record)
	g, err := m.Graph()
	return Initial{Name: m.Name, Path: m.Path, Hash: m.Hash, Graph: g, Summary: record.Summary}, err
}

// random returns one of the seed's streams. Each stage has its own, so a resumed run draws the same numbers.
func (o *Options) random(stream int) *rand.Rand { return rand.New(rand.NewPCG(o.Seed, uint64(stream))) }

// stream returns the number of one of a round's random streams.
func stream(round, index int) int { return round<<16 | index }

// MaxRollouts is the most that a user may ask for in a round.
const MaxRollouts = 1000

// status replaces the line of progress. An empty format clears it.
func (o *Options) status(format string, args ...any) { o.Progress(fmt.Sprintf(format, args...)) }

// notef tells the user something that should stay on the screen.
func (o *Options) notef(format string, args ...any) {
	o.status("")
	fmt.Fprintf(o.Notes, "mlpolicy: "+format+"\n", args...)
}
