// Package inspect describes models and logs.
package inspect

import (
	"hash/maphash"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/known"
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
	// Decision is set if the log is of a decision point that we know.
	Decision *Decision `json:"decision,omitempty"`
	// DecidedBy counts the observations by what settled them, where that is not always the model.
	// The statistics of a model's outputs are of the rows where it was asked.
	DecidedBy map[string]int `json:"decided_by,omitempty"`
	// Largest has the contexts with the most observations.
	Largest []logfile.Context `json:"largest_contexts"`
	Cut     logfile.Cut       `json:"cut,omitempty"`
}

// A Decision describes the question that a log's observations were for.
type Decision struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	Use  string `json:"use"` // the command that puts a model there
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
			g, err := newGroup(log.Header(), show, m)
			if err != nil {
				return nil, log.Blame(err)
			}
			i = len(groups)
			groups = append(groups, g)
		}
		if err := groups[i].Cut.Absorb(groups[i].read(log)); err != nil {
			return nil, err
		}
	}
	if groups == nil {
		return []Summary{{Logs: paths}}, nil // all are empty
	}
	summaries := make([]Summary, len(groups))
	for i, g := range groups {
		summaries[i] = g.result()
	}
	return summaries, nil
}

// A group gathers the Summary of the logs that have one header.
type group struct {
	Summary
	header    logger.Header
	offsets   []int
	columns   *policies.Columns
	isOutput  []bool // of each feature
	features  []stats
	integers  []integer // the inputs among them that are one int64
	others    []int     // the indexes of the rest
	score     stats
	largest   logfile.Ranking
	decidedBy [policies.ByPlan + 1]int
}

func newGroup(header logger.Header, show int, m *Model) (*group, error) {
	g := &group{
		header:   header,
		offsets:  header.Offsets(),
		columns:  known.Columns(header),
		isOutput: make([]bool, len(header.Features)),
		largest:  logfile.Ranking{Size: show, By: func(c logfile.Context) int { return c.Observations }},
	}
	for _, output := range g.columns.Outputs {
		g.isOutput[output.Index] = true
	}
	for _, feature := range header.Features {
		g.features = append(g.features, newStats(feature))
	}
	if header.Score != nil {
		g.score = newStats(*header.Score)
	}
	if m == nil {
		return g, nil
	}
	g.Model = m.Name
	ranges, err := m.rangesIn(header)
	for i, trained := range ranges {
		g.features[i].Outside = &Outside{Trained: trained}
	}
	return g, err
}

// maxRemembered bounds the memory that tells a new context from one that comes back.
const maxRemembered = 1 << 18

func (g *group) read(log *logfile.Log) error {
	g.Logs = append(g.Logs, log.Name)
	seed := maphash.MakeSeed()
	seen := make(map[uint64]bool) // the hashes of contexts' names
	for {
		record, err := log.Next()
		if err != nil {
			return log.Blame(err)
		}
		context := g.largest.Enter(record.Context)
		switch record.Kind {
		case logger.ContextRecord:
			hash := maphash.String(seed, record.Context)
			if !seen[hash] {
				g.Contexts++
			}
			if len(seen) < maxRemembered {
				seen[hash] = true
			}
		case logger.ObservationRecord:
			context.Observations++
			g.observe(record.Data)
		case logger.OutcomeRecord:
			g.Outcomes++
			g.score.add(record.Data)
			for i := range g.score.Spec.Len() {
				context.Reward += logfile.Float(g.score.Spec.Type.Float(record.Data, i))
			}
		}
	}
}

// sortFeatures chooses the loop that counts each feature. It waits for the first row,
// so that a header alone, however wide, takes no memory for counts.
func (g *group) sortFeatures() {
	for i := range g.features {
		s := &g.features[i]
		if s.Spec.Type == spec.Int64 && s.Spec.Len() == 1 && !g.isOutput[i] {
			s.counts = new(counts)
			g.integers = append(g.integers, integer{g.offsets[i], &s.counts.small, s})
		} else {
			g.others = append(g.others, i)
		}
	}
}

func (g *group) observe(row []byte) {
	if g.Observations == 0 {
		g.sortFeatures()
	}
	g.Observations++
	decider := g.columns.Decider(row)
	g.decidedBy[decider]++
	addIntegers(g.integers, row)
	for _, i := range g.others {
		if decider == policies.ByModel || !g.isOutput[i] {
			g.features[i].add(row[g.offsets[i]:])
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
	g.Advice = g.header.Advice
	g.Largest = g.largest.Top()
	if slices.Contains(known.Points, g.columns.Point) {
		p := g.columns.Point
		g.Decision = &Decision{Name: p.Decision.Name, Kind: p.Kind.String(), Use: p.Use}
	}
	if asked := g.decidedBy[policies.ByModel]; asked < g.Observations {
		g.DecidedBy = map[string]int{policies.ByModel.String(): asked}
		for decider, count := range g.decidedBy {
			if count > 0 {
				g.DecidedBy[policies.Decider(decider).String()] = count
			}
		}
	}
	return g.Summary
}
