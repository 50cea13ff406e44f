// Package episode reads logs as reinforcement learning sees them.
//
// An episode is the decisions of one context, such as a function, in order and with their rewards.
// A decision can affect the later rewards of its own episode, and no others.
// Episodes that did the same work with different decisions are siblings, and are compared with one another.
package episode

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// An Episode holds the rewards of one context.
type Episode struct {
	Index  int // in its [Set]
	Len    int // the number of decisions
	own    rewards
	family *family
}

// A family is a set of siblings.
type family struct {
	size  int
	total rewards
}

// rewards keeps the reward of the last decision apart, because it may be for the whole context.
type rewards struct {
	sums  []float64 // sums[i] is the total of the first i rewards, short of the final one
	final float64
}

// between returns the total of the rewards from one step up to another, either of which may be past the end.
func (r *rewards) between(from, to int) float64 {
	last := len(r.sums) - 1
	return r.sums[min(to, last)] - r.sums[min(from, last)]
}

// Between returns the total reward of the decisions from one step up to, but not including, another.
// It leaves out the episode's last decision. It also returns the mean of the same over the siblings, or 0.
func (e *Episode) Between(from, to int) (own, siblings float64) {
	own = e.own.between(from, to)
	return own, e.meanOfOthers(e.family.total.between(from, to), own)
}

// Final is like [Episode.Between], for the last decision alone.
func (e *Episode) Final() (own, siblings float64) {
	return e.own.final, e.meanOfOthers(e.family.total.final, e.own.final)
}

// HasSiblings reports whether any other episode did the same work.
func (e *Episode) HasSiblings() bool { return e.family.size > 1 }

func (e *Episode) meanOfOthers(total, own float64) float64 {
	return (total - own) / float64(max(1, e.family.size-1))
}

// add takes a finished episode's rewards into the total. A shorter episode counts as earning nothing more.
func (f *family) add(member *rewards) {
	f.size++
	f.total.final += member.final
	sums := f.total.sums
	for len(sums) < len(member.sums) {
		sums = append(sums, sums[len(sums)-1])
	}
	for i := range sums {
		sums[i] += member.between(0, i)
	}
	f.total.sums = sums
}

// A Decision is one row of an episode.
type Decision struct {
	Episode *Episode
	Step    int
	Row     []byte
}

// A Set holds the episodes of some logs, and an even sample of their decisions.
type Set struct {
	Schema    *Schema
	Episodes  []*Episode
	Decisions []Decision
	Usable    int // how many decisions the sample was drawn from
	Runs      []Run
	Rewarded  bool // some reward is not 0
	Dense     bool // some reward before the end of its episode is not 0
	// BadReward describes the first reward that was NaN or infinite. Those count as 0.
	BadReward error

	limit    int
	random   *rand.Rand
	families map[familyKey]*family
}

// A Run sums up the logs that one call has added to a [Set].
type Run struct {
	Reward float64 // the total
	// Hashes of the decisions and of the rewards, which tell whether two runs went the same way.
	Decisions, Rewards uint64
}

func (r *Run) add(decision, reward float64) {
	if reward == 0 {
		reward = 0 // not -0
	}
	r.Reward += reward
	r.Decisions = extendHash(r.Decisions, decision)
	r.Rewards = extendHash(r.Rewards, reward)
}

// extendHash leaves a hash of 0 as it is for an x of 0, so runs that earn nothing have equal hashes.
func extendHash(hash uint64, x float64) uint64 {
	const oddMultiplier, rotation = 0x9e3779b97f4a7c15, 29
	return bits.RotateLeft64((hash^math.Float64bits(x))*oddMultiplier, rotation)
}

// Rewards returns the reward of each run.
func (s *Set) Rewards() []float64 {
	rewards := make([]float64, len(s.Runs))
	for i, run := range s.Runs {
		rewards[i] = run.Reward
	}
	return rewards
}

// MeanReward returns the mean of [Set.Rewards].
func (s *Set) MeanReward() float64 { return stat.Mean(s.Rewards(), nil) }

// A familyKey names a context's work. A name may come up in several logs of one run, as "main" does.
type familyKey struct {
	work       uint64
	context    string
	occurrence int
}

// NewSet returns an empty set that samples at most limit decisions.
func NewSet(schema *Schema, limit int, random *rand.Rand) *Set {
	const maxBytes = 128 << 20
	limit = min(limit, maxBytes/schema.Header.RowSize())
	return &Set{Schema: schema, limit: limit, random: random, families: make(map[familyKey]*family)}
}

// ReadRun adds the logs of one run of a compiler. Runs with the same work have sibling episodes.
func (s *Set) ReadRun(work uint64, paths []string) error {
	occurrences := make(map[string]int)
	return s.read(paths, func(context string) familyKey {
		occurrences[context]++
		return familyKey{work, context, occurrences[context]}
	})
}

// ReadLogs adds logs of unknown origin. Contexts of the same name are taken to be siblings.
func (s *Set) ReadLogs(paths []string) error {
	return s.read(paths, func(context string) familyKey { return familyKey{context: context} })
}

// read adds the logs of one run. FamilyOf names the family of each new episode.
func (s *Set) read(paths []string, familyOf func(context string) familyKey) error {
	var run Run
	first := len(s.Episodes)
	episodes := make(map[string]*Episode)
	err := s.Schema.Read(paths, func(o *logfile.Row) error {
		// A context goes on counting when the compiler comes back to it, and starts at 0 in the next log.
		if episodes[o.Context] == nil || o.Observation == 0 {
			episodes[o.Context] = s.newEpisode(familyOf(o.Context))
		}
		e := episodes[o.Context]
		if s.Schema.Usable(o.Data) {
			s.sample(Decision{Episode: e, Step: e.Len, Row: o.Data})
		}
		reward := s.Schema.Reward(o.Score)
		if !learn.IsFinite(reward) {
			s.BadReward = cmp.Or(s.BadReward, fmt.Errorf("decision %d of context %q has the reward %v", o.Observation, o.Context, reward))
			reward = 0
		}
		s.addReward(e, reward)
		run.add(s.Schema.Label.Value(o.Data), reward)
		return nil
	})
	s.Runs = append(s.Runs, run)
	for _, e := range s.Episodes[first:] {
		e.family.add(&e.own)
	}
	return err
}

// newEpisode starts an episode in a family, which it founds if need be.
func (s *Set) newEpisode(key familyKey) *Episode {
	f := s.families[key]
	if f == nil {
		f = &family{total: rewards{sums: []float64{0}}}
		s.families[key] = f
	}
	e := &Episode{Index: len(s.Episodes), family: f, own: rewards{sums: []float64{0}}}
	s.Episodes = append(s.Episodes, e)
	return e
}

// addReward ends an episode with one more decision's reward.
func (s *Set) addReward(e *Episode, reward float64) {
	if e.Len > 0 { // the one before was not the last after all
		e.own.sums = append(e.own.sums, e.own.sums[e.Len-1]+e.own.final)
		s.Dense = s.Dense || e.own.final != 0
	}
	e.Len++
	e.own.final = reward
	s.Rewarded = s.Rewarded || reward != 0
}

// sample offers a decision to the reservoir, and copies its row if it is taken.
func (s *Set) sample(d Decision) {
	s.Usable++
	if len(s.Decisions) < s.limit {
		d.Row = slices.Clone(d.Row)
		s.Decisions = append(s.Decisions, d)
	} else if i := s.random.IntN(s.Usable); i < s.limit {
		d.Row = append(s.Decisions[i].Row[:0], d.Row...)
		s.Decisions[i] = d
	}
}
