package bench

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/spec"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// activity counts how often each input is not zero, in the layers that could use Usual.
// With several rows the CPU has other work while it waits, so those gain nothing.
func (t *timer) activity() map[*kernels.Layer][]int {
	counts, ev := make(map[*kernels.Layer][]int), t.ev.(*interp.Evaluator)
	visit := func(call *interp.Call, _ *tensor.Tensor) {
		n, ok := call.Step.(*kernels.Network)
		for i := 0; ok && n.Rows == 1 && i < len(n.Layers); i++ {
			l := &n.Layers[i]
			if counts[l] == nil && l.In <= 64 {
				counts[l] = make([]int, l.In)
			}
			for j := range counts[l] {
				if spec.Float32.Float(ev.Memory.Bytes(l.Src), j) != 0 {
					counts[l][j]++
				}
			}
		}
	}
	const enough = 512 // rows, spread over the sample
	for chunk := range slices.Chunk(t.rows, 1+len(t.rows)/enough) {
		t.binding.Feed(chunk[0])
		ev.Trace(visit) // timing reports its errors
	}
	return counts
}

// usualInputs returns some candidates for a layer's Usual: none, and the inputs that are active more than rarely.
func usualInputs(counts []int) []uint64 {
	sets := []uint64{0}
	for _, percent := range []int{0, 2} {
		var set uint64
		for i, n := range counts {
			if 100*n > percent*slices.Max(counts) {
				set |= 1 << i
			}
		}
		sets = append(sets, set)
	}
	return slices.Compact(sets)
}
