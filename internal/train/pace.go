package train

// This file is the part of [Reinforce] that fits training to its budget. From how long a rollout takes,
// it sets the size of the next round, when to score the policy, and when to stop.

import (
	"math"
	"time"

	"github.com/mlpolicy/mlpolicy/internal/train/episode"
	"github.com/mlpolicy/mlpolicy/internal/train/rl"
)

// leastRollouts returns the size of the smallest round, which is whole groups and keeps every processor busy.
func (m *reinforceMethod) leastRollouts() int {
	const unknownCluster = 4 * groupSize
	if !m.Launcher.isLocal() && m.Launcher.Jobs == 0 {
		return unknownCluster
	}
	return wholeGroups(min(m.width(), mostRollouts))
}

// roundTime returns how long a round's rollouts may take, if the budget is to allow enough rounds.
func (m *reinforceMethod) roundTime() time.Duration {
	const leastRounds = 100
	if m.Budget == 0 {
		return math.MaxInt64
	}
	return m.Budget / leastRounds
}

// resize sets the size of the next round: large enough for a useful gradient, if there is time.
func (m *reinforceMethod) resize(set *episode.Set) {
	if m.Rollouts > 0 {
		return
	}
	const enoughMutants = 16
	wanted := enoughMutants
	if !m.evolves() {
		wanted = int(min(float64(m.RoundSize)/rl.Sufficiency(set), mostRollouts))
	}
	affordable := int(min(m.roundTime()/max(1, m.PerRollout), mostRollouts))
	m.RoundSize = max(m.leastRollouts(), wholeGroups(min(wanted, affordable)))
}

// advance sets the share of training that is done after a round that took some time.
// It is 1 once there is no time for another round and the judging.
func (m *reinforceMethod) advance(round int, took time.Duration) {
	if m.Rounds > 0 {
		m.Progress = max(m.Progress, float64(round+1)/float64(m.Rounds))
	}
	if m.Budget > 0 {
		reserve := m.judgingTime()
		if round > 0 {
			reserve += took
		}
		m.Progress = max(m.Progress, min(1, float64(m.elapsed())/float64(max(1, m.Budget-reserve))))
	}
}

// wholeGroups rounds a number of rollouts up to a multiple of groupSize.
func wholeGroups(rollouts int) int { return (rollouts + groupSize - 1) / groupSize * groupSize }

// judgingTime returns how long the end will take: it scores the last policy, and then judges it, the best and the heuristic.
func (m *reinforceMethod) judgingTime() time.Duration {
	const batches = 4
	return batches * time.Duration(m.Scoring) * m.PerRollout
}

// isScoringDue reports whether to score the policy after this round: after the first and the last,
// each time that the exploring so far has doubled, and then so as to take a small share of the rollouts.
func (m *reinforceMethod) isScoringDue() bool {
	const exploringPerScoring = 6
	return m.Progress >= 1 || 2*m.Unscored >= m.Total || m.Unscored >= exploringPerScoring*m.Scoring
}
