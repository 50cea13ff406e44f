// Package diff finds where two models, or two logs, make different decisions.
package diff

import "github.com/mlpolicy/mlpolicy/internal/logs/logfile"

// A Result sums up how two sides, A and B, differ.
type Result struct {
	// Decision names what was compared. It is empty for logs that record none:
	// then observations agree if all their features do.
	Decision string `json:"decision"`
	Compared int    `json:"compared"`
	Agree    int    `json:"agree"`
	// NotAsked counts the rows that two models were not compared on, because no model would be asked there.
	NotAsked int `json:"not_asked,omitempty"`
	// Unpaired counts the observations of each log for which the other has no partner.
	Unpaired [2]int `json:"unpaired,omitzero"`
	// Unshared names the features of each log that the other lacks, or has in another type or size.
	Unshared [2][]string `json:"unshared,omitzero"`
	// Contexts has those with the most differences.
	Contexts []logfile.Context `json:"contexts"`
	// Changed has the features whose values differ between two logs, the most often first.
	Changed []Change `json:"changed,omitempty"`
	// Shifted has the features whose values say most about where two models differ, the strongest first.
	Shifted     []Shift      `json:"shifted,omitempty"`
	Differences []Difference `json:"differences"`
	Cut         logfile.Cut  `json:"cut,omitempty"`
}

// A Difference is an observation on which the sides decide differently.
type Difference struct {
	logfile.Place
	// A and B hold what differs.
	A        []logfile.Value `json:"a"`
	B        []logfile.Value `json:"b"`
	Features []logfile.Value `json:"features"`
}

// A tally builds a Result.
type tally struct {
	Result
	show     int
	contexts logfile.Ranking
}

func newTally(show int) *tally {
	byDifferences := func(c logfile.Context) int { return c.Differ }
	return &tally{show: show, contexts: logfile.Ranking{Size: show, By: byDifferences}}
}

// count adds a pair of decisions, and reports whether it is a difference to describe.
func (t *tally) count(context string, agree bool) bool {
	c := t.contexts.Enter(context)
	t.Compared++
	c.Observations++
	if agree {
		t.Agree++
		return false
	}
	c.Differ++
	return len(t.Differences) < t.show
}

func (t *tally) result() Result {
	t.Contexts = t.contexts.Top()
	return t.Result
}
