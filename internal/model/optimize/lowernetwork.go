package optimize

import (
	"fmt"
	"strings"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// layerSlack is how far past its outputs a layer may write, whichever tile it is later tuned to.
const layerSlack = (kernels.MaxTile - 1) * kernels.Lanes

func (l *lowering) network(n *graph.Node, net *network) kernels.Buffer {
	step := &kernels.Network{Rows: int32(net.rows)}
	if net.mask.cond != nil {
		step.Mask = l.mask(net.mask)
	}
	src, stride := l.features(step, net)
	for i, layer := range net.layers {
		k := l.layer(layer)
		k.Src, k.SrcStride = src, stride
		k.SkipZeros = i > 0 && net.layers[i-1].lo == 0 && k.In*k.Tile >= minSkipped && k.MaySkipZeros()
		width := layer.width
		if i < len(net.layers)-1 {
			width = roundUp(width, kernels.Lanes)
		}
		k.Dst, k.DstStride = l.memory.padded(spec.Float32, net.rows*width, layerSlack), int32(4*width)
		step.Layers, src, stride = append(step.Layers, k), k.Dst, k.DstStride
	}
	return l.call(step, src, n.Shape, describe(step))
}

// minSkipped is the fewest vectors of weights for which skipping the zeros
// after a ReLU usually repays a mispredicted branch. Tuning measures it instead.
const minSkipped = 64

func (l *lowering) mask(m mask) kernels.Buffer {
	cond := m.cond
	if x := integer(cond); x != nil && cond.Type.IsFloat() {
		cond = x
	}
	if m.inverted || cond.Type.IsFloat() {
		cond = graph.Equal(cond, cond.Scalar(0))
		if !m.inverted {
			cond = graph.Equal(cond, cond.Scalar(0))
		}
	}
	return l.int64s(cond)
}

// features adds net's columns to step, and returns the first layer's input.
func (l *lowering) features(step *kernels.Network, net *network) (x kernels.Buffer, stride int32) {
	width := 0
	for _, f := range net.features {
		width += f.width
	}
	for _, f := range net.features {
		var c kernels.Column
		if f.source.Type.IsFloat() {
			c.Src = l.buffer(f.source)
		} else {
			c.Src = l.int64s(f.source)
		}
		c.SrcStride = c.Src.Len / int32(net.rows) * int32(c.Src.Type.Size())
		if f.table != nil {
			c.Buckets = kernels.NewBuckets(float32s(f.boundaries))
			c.Table = append(float32s(f.table), make([]float32, kernels.ColumnSlack)...)
		} else if f.width == width && c.Src.Type == spec.Float32 {
			return c.Src, c.SrcStride
		}
		step.Columns = append(step.Columns, c)
	}
	padded := roundUp(width+kernels.ColumnSlack, kernels.Lanes)
	x, stride = l.memory.temporary(spec.Float32, net.rows*padded), int32(4*padded)
	start := 0
	for i, f := range net.features {
		step.Columns[i].Dst, step.Columns[i].DstStride = part(x, start, f.width), stride
		start += f.width
	}
	return x, stride
}

func (l *lowering) layer(from *layer) kernels.Layer {
	k := kernels.Layer{Out: int32(from.width), Lo: float32(from.lo), Hi: float32(from.hi)}
	matrix := make([]float32, from.width)
	for _, c := range from.constants {
		for i := range matrix {
			matrix[i] += float32(c.Value.Floats[i%c.Len()])
		}
	}
	if from.dense != nil {
		k.In = int32(from.dense.Args[0].Dim(-1))
		matrix = append(matrix, float32s(from.dense.Args[1])...)
	}
	for _, lookup := range from.lookups {
		by, first := asIntegerLookup(lookup), len(matrix)/from.width
		k.Lookups = append(k.Lookups, kernels.Lookup{Src: l.int64s(by.x), Lo: int32(by.lo), Hi: int32(by.hi), Base: int32(len(k.Index) - by.lo)})
		for x := by.lo; x <= by.hi; x++ {
			k.Index = append(k.Index, uint16(first+by.row(x)))
		}
		matrix = append(matrix, float32s(lookup.table)...)
	}
	k.Rows = int32(len(matrix) / from.width)
	k.Pack(bestTile(&k), matrix)
	return k
}

// bestTile estimates each tile's time in half cycles. A core loads two vectors a cycle,
// and can add to one sum only every third cycle.
func bestTile(k *kernels.Layer) int {
	vectors := func(n int32) int { return int(n+kernels.Lanes-1) / kernels.Lanes }
	best, least := 0, int(k.Out)*(4*vectors(k.In)+12)
	for tile := 1; tile <= kernels.MaxTile; tile++ {
		passes := (vectors(k.Out) + tile - 1) / tile
		cost := passes * (int(k.In) + len(k.Lookups)) * max(tile+1, 6)
		if cost < least || best == 0 && len(k.Lookups) > 0 {
			best, least = tile, cost
		}
	}
	return best
}

func describe(step *kernels.Network) string {
	var b strings.Builder
	b.WriteString("network")
	if step.Rows > 1 {
		fmt.Fprintf(&b, " on %d rows", step.Rows)
	}
	if step.Mask.Len > 0 {
		b.WriteString(", but not masked ones")
	}
	separator := ": "
	if len(step.Columns) > 0 {
		fmt.Fprintf(&b, ": %s", counted(len(step.Columns), "feature"))
		separator = ", "
	}
	for _, k := range step.Layers {
		fmt.Fprintf(&b, "%sdense %d×%d", separator, k.In, k.Out)
		if separator = ", "; len(k.Lookups) > 0 {
			fmt.Fprintf(&b, " + %s", counted(len(k.Lookups), "lookup"))
		}
		if k.Lo == 0 {
			b.WriteString(" relu")
		}
	}
	return b.String()
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
