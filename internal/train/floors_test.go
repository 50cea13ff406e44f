//go:build unix && floors

package train

import "testing"

// These take too long for every run of the tests. They have the command's defaults, but a number of rounds
// in place of its budget, which would make them depend on the machine.
func TestFloors(t *testing.T) {
	for _, c := range []learningCase{
		{"-whole schedule", nil, 30, 0.04},
		{"-noise 10 inline", nil, 30, 0.9},
		{"-whole unroll", factors, 25, 0.9},
		{"-whole allocate", nil, 20, 0.9},
		{"-noise 30 prefetch", nil, 20, 0.9},
	} {
		t.Run(c.args, func(t *testing.T) {
			o := reinforceOptions(t, c.rounds)
			o.Hidden, o.Rollouts = []int{48, 24}, 0
			c.check(t, o)
		})
	}
}
