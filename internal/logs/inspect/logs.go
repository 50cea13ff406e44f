// Package inspect describes models and logs.
package inspect

import (
	"hash/maphash"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Summary describes the logs that have one header.
type Summary struct {
	Logs         []string   `json:"logs"`
	Model        string     `json:"model,omitempty"` // that the features were compared with
	Contexts     int        `json:"contexts"`
	Observations int        `json:"observations"`
	Outcomes     int        `json:"outcomes"`
	Features     []Feature  `json:"features"`
	Score        *Feature   `json:"score,omitempty"`
	Advice       *spec.Spec `json:"advice,omitempty"`
	// Largest has the contexts with the most observations.
	Largest []logfile.Context `json:"largest_contexts"`
	Cut     logfile.Cut       `json:"cut,omitempty"`
}

// Logs sums up logs, with one Summary for each header among them. It ranks up to show contexts.
// If m is not nil, it counts the values outside what m was trained on.
func Logs(paths []string, show int, m *Model) ([]Summary, error) {
	var groups []*group
	for log, err := range logfile.Each(paths) {
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(groups, func(g *group) bool { return g.header.Compare(log.Header()) == nil })
		if i < 0 {
			var ranges map[int]Range
			if m != nil {
				if ranges, err = m.rangesIn(log.Header()); err != nil {
					return nil, log.Blame(err)
				}
			}
			i, groups = len(groups), append(groups, newGroup(log.Header(), show, ranges))
		}
		if err := groups[i].read(log); err != nil && !groups[i].Cut.Absorb(err) {
			return nil, err
		}
	}
	if groups == nil {
		return []Summary{{Logs: paths}}, nil // all are empty
	}
	summaries := make([]Summary, len(groups))
	for i, g := range groups {
		if summaries[i] = g.result(); m != nil {
			summaries[i].Model = m.Name
		}
	}
	return summaries, nil
}

// A group gathers a Summary.
type group struct {
	Summary
	header   logger.Header
	offsets  []int
	features []stats
	score    stats
	largest  logfile.Ranking
}

func newGroup(header logger.Header, show int, ranges map[int]Range) *group {
	g := &group{header: header, offsets: header.Offsets()}
	g.largest = logfile.Ranking{Size: show, By: func(c logfile.Context) int { return c.Observations }}
	for i, feature := range header.Features {
		g.features = append(g.features, newStats(feature))
		if trained, ok := ranges[i]; ok {
			g.features[i].Outside = &Outside{Trained: trained}
		}
	}
	if header.Score != nil {
		g.score = newStats(*header.Score)
	}
	return g
}

// maxRemembered bounds the memory that tells a new context from one that comes back.
const maxRemembered = 1 << 18

func (g *group) read(log *logfile.Log) error {
	g.Logs = append(g.Logs, log.Name)
	seed, seen := maphash.MakeSeed(), make(map[uint64]bool)
	for {
		record, err := log.Next()
		if err != nil {
			return log.Blame(err)
		}
		switch context := g.largest.Enter(record.Context); record.Kind {
		case logger.ContextRecord:
			if hash := maphash.String(seed, record.Context); !seen[hash] {
				g.Contexts++
				if len(seen) < maxRemembered {
					seen[hash] = true
				}
			}
		case logger.ObservationRecord:
			g.Observations++
			context.Observations++
			for i := range g.features {
				g.features[i].add(record.Data[g.offsets[i]:])
			}
		case logger.OutcomeRecord:
			g.Outcomes++
			g.score.add(record.Data)
			for i := range g.score.len {
				context.Reward += logfile.Float(g.score.Spec.Type.Float(record.Data, i))
			}
		}
	}
}

func (g *group) result() Summary {
	for i := range g.features {
		g.Features = append(g.Features, g.features[i].result())
	}
	if g.header.Score != nil {
		g.Score = new(g.score.result())
	}
	g.Advice, g.Largest = g.header.Advice, g.largest.Top()
	return g.Summary
}
