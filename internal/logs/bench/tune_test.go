package bench

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/internal/model/optimize"
)

func TestEveryVariantGivesTheSameBitsOnRowsThatItWasNotTunedTo(t *testing.T) {
	for name, expects := range map[string]bool{"inline-clang19": true, "regalloc-priority": true, "regalloc-evict": false} {
		m, err := model.Load("../../../testdata/models/" + name)
		require.NoError(t, err)
		g, err := m.Graph()
		require.NoError(t, err)
		p, err := optimize.Compile(g)
		require.NoError(t, err)
		s, err := Read(m.Dir + "/golden.log")
		require.NoError(t, err)
		timer, err := newTimer(interp.New(p), Sample{s.Features, s.Rows[:3]})
		require.NoError(t, err)
		answers := func() (all []byte) {
			for _, row := range s.Rows {
				timer.binding.Feed(row)
				require.NoError(t, timer.ev.Evaluate())
				for _, out := range timer.ev.Outputs() {
					all = append(all, out.Bytes()...)
				}
			}
			return all
		}

		want, active, expected := answers(), timer.activity(), false
		for layer := range tiledLayers(p) {
			for _, *layer = range variants(*layer, usualInputs(active[layer])) {
				assert.True(t, bytes.Equal(want, answers()), "%s: %v", name, Variants(p))
				expected = expected || layer.Usual != 0
			}
		}
		assert.Equal(t, expects, expected, name)
	}
}

func TestUsualInputsLeaveOutTheRareOnes(t *testing.T) {
	assert.Equal(t, []uint64{0, 0b1101, 0b1001}, usualInputs([]int{200, 0, 4, 5}))
	assert.Equal(t, []uint64{0}, usualInputs(nil))
}
