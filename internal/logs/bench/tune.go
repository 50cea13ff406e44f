package bench

import (
	"fmt"
	"iter"
	"math"
	"math/bits"
	"time"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
)

const (
	tuneTime   = 400 * time.Millisecond // for all layers together, unless minRounds takes longer
	minRounds  = 5
	worthwhile = 0.98 // a smaller gain is likely to be noise
)

// Tune gives each dense layer of p the variant that is fastest on s. No output changes by a bit.
// Nothing else may be using p.
func Tune(p *interp.Program, s Sample) error {
	t, err := newTimer(interp.New(p), s)
	if err != nil {
		return err
	}
	active := t.activity()
	for layer := range tiledLayers(p) {
		choices := variants(*layer, usualInputs(active[layer]))
		times := make([]float64, len(choices))
		for i := range times {
			times[i] = math.Inf(1)
		}
		// Taking turns lets every variant see the machine's quiet moments.
		for round, start := 0, time.Now(); round < minRounds || time.Since(start) < tuneTime/time.Duration(len(Variants(p))); round++ {
			for i := range choices {
				*layer = choices[i]
				times[i] = min(times[i], t.pass())
			}
		}
		best := 0
		for i := range choices {
			if times[i] < worthwhile*times[0] && times[i] < times[best] {
				best = i
			}
		}
		*layer = choices[best]
	}
	return t.err
}

// Variants describes the choice that each dense layer of p has made.
func Variants(p *interp.Program) []string {
	var list []string
	for l := range tiledLayers(p) {
		text := fmt.Sprintf("%dx%d in tiles of %d", l.In+int32(len(l.Lookups)), l.Out, l.Tile*kernels.Lanes)
		if l.SkipZeros {
			text += " skipping zeros"
		}
		if n := bits.OnesCount64(l.Usual); n > 0 {
			text += fmt.Sprintf(" and expecting %d inputs", n)
		}
		list = append(list, text)
	}
	return list
}

// tiledLayers leaves out the dot products, which have no variant with the same bits.
func tiledLayers(p *interp.Program) iter.Seq[*kernels.Layer] {
	return func(yield func(*kernels.Layer) bool) {
		for _, call := range p.Calls {
			network, _ := call.Step.(*kernels.Network)
			for i := 0; network != nil && i < len(network.Layers); i++ {
				if network.Layers[i].Tile > 0 && !yield(&network.Layers[i]) {
					return
				}
			}
		}
	}
}

// variants returns l, and then the layers that give its bits in other ways.
func variants(l kernels.Layer, usual []uint64) []kernels.Layer {
	const minTile = 4 // narrower tiles only wait on their own sums
	list, matrix := []kernels.Layer{l}, l.Unpack()
	add := func(v kernels.Layer) {
		if v.Tile != l.Tile || v.SkipZeros != l.SkipZeros || v.Usual != l.Usual {
			list = append(list, v)
		}
	}
	vectors := (int(l.Out) + kernels.Lanes - 1) / kernels.Lanes
	for tile := min(vectors, minTile); tile <= min(vectors+1, kernels.MaxTile); tile++ {
		// AVX-512 takes vectors in pairs, so an even tile may repay a vector of padding.
		if passes := (vectors + tile - 1) / tile; passes*(tile-2+tile%2) >= vectors {
			continue // a narrower tile takes no more passes
		}
		v := l
		v.Pack(tile, matrix)
		v.SkipZeros, v.Usual = false, 0
		add(v)
		if v.SkipZeros = v.MaySkipZeros(); v.SkipZeros {
			for _, v.Usual = range usual {
				add(v)
			}
		}
	}
	return list
}
