package optimize

// This file writes the Network call for a stack of dense layers that network.go has matched. It places the
// features in the first layer's input, packs each layer's bias, weights and tables into one matrix,
// and chooses the form of the kernel that should be fastest for the layer's size and its zeros.

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

func (l *lowering) network(n *graph.Node, net *network) kernels.Buffer {
	step := &kernels.Network{Rows: int32(net.rows)}
	if net.mask.cond != nil {
		step.Mask = l.mask(net.mask)
	}
	src := l.features(step, net)
	for i, layer := range net.layers {
		afterReLU := i > 0 && net.layers[i-1].lo == 0
		k := l.layer(layer, afterReLU)
		if k.Form == kernels.SkipGroups && hasFewPatterns(&step.Layers[0]) {
			k.Form = kernels.SkipForeseen
		}
		k.Src = src
		if i < len(net.layers)-1 {
			k.Dst = l.hidden(net, layer.width)
		} else {
			k.Dst.Buffer = l.memory.padded(spec.Float32, net.rows*layer.width, kernels.LineLanes)
			k.Dst.Stride = int32(4 * layer.width)
		}
		step.Layers, src = append(step.Layers, k), k.Dst
	}
	text := describe(step)
	if net.rows == 1 {
		markBounded(step)
		foldSlopes(step)
	} else {
		step.Together = rowsTogether(step)
	}
	return l.call(step, src.Buffer, n.Shape, text)
}

// markBounded gives the form Bounded to each layer that may have it. Integers and tables
// bound the first layer's inputs, and each layer's weights bound the next one's.
func markBounded(step *kernels.Network) {
	if len(step.Columns) == 0 && step.Layers[0].In > 0 {
		return
	}
	bound := 1.0
	for _, c := range step.Columns {
		switch {
		case c.Table != nil:
			bound = max(bound, largest(c.Table))
		case c.Src.Type == spec.Int64:
			bound = max(bound, (1<<63+math.Abs(float64(c.Shift)))*math.Abs(float64(c.Scale)))
		default:
			return
		}
	}
	for i := range step.Layers {
		k := &step.Layers[i]
		// Moving usual values into the bias can double a term, and rounding adds a little.
		const margin = 4
		bound = max(1, margin*bound*largest(k.Weights)*float64(1+int(k.In)+len(k.Lookups)))
		if !(bound < math.MaxFloat32) {
			return
		}
		isTiled := k.Form != kernels.Dot && k.Form != kernels.SkipEach
		if isTiled && k.Out <= kernels.MaxBoundedOutputs && math.Float32bits(k.Lo) == 0 && float64(k.Hi) > bound {
			k.Form = kernels.Bounded
		}
		if step.Layers[0].Form != kernels.Bounded {
			return
		}
		bound = max(bound, float64(k.Lo), -float64(k.Hi))
	}
}

// largest returns the greatest magnitude in a list, or NaN if it has one.
func largest(list []float32) (size float64) {
	for _, x := range list {
		size = max(size, math.Abs(float64(x)))
	}
	return size
}

// rowsTogether returns how many rows may go through a network's layers together.
func rowsTogether(step *kernels.Network) int32 {
	out := step.Layers[len(step.Layers)-1].Out
	skipsEach := slices.ContainsFunc(step.Layers, func(k kernels.Layer) bool { return k.Form == kernels.SkipEach })
	if skipsEach || out > kernels.MaxPairedOutputs && out%kernels.LineLanes != 0 {
		return 1
	}
	return min(step.Rows, kernels.MaxTogether)
}

// hasFewPatterns reports whether a network that starts with this layer is a function of very few numbers,
// as a register's priority is. Then which of its first units are zero nearly tells which of the others are.
func hasFewPatterns(first *kernels.Layer) bool {
	const maxNumbers = 3
	return int(first.In)+len(first.Lookups) <= maxNumbers
}

// hidden returns room for what a layer passes on, for the rows that the kernel has in hand.
func (l *lowering) hidden(net *network, width int) kernels.Place {
	width = roundUp(width, kernels.LineLanes)
	return kernels.Place{Buffer: l.memory.temporary(spec.Float32, min(net.rows, kernels.MaxTogether)*width), Second: int32(4 * width)}
}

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
func (l *lowering) features(step *kernels.Network, net *network) kernels.Place {
	width := 0
	for _, f := range net.features {
		width += f.width
	}
	for _, f := range net.features {
		c := kernels.Column{Shift: f.shift, Scale: f.scale}
		if f.source.Type.IsFloat() {
			c.Src = l.buffer(f.source)
		} else {
			c.Src = l.int64s(f.source)
		}
		c.Stride = c.Src.Len / int32(net.rows) * int32(c.Src.Type.Size())
		if f.table != nil {
			c.Buckets = kernels.NewBuckets(float32s(f.boundaries))
			c.Table = append(float32s(f.table), make([]float32, kernels.ColumnSlack)...)
		} else if f.width == width && c.Src.Type == spec.Float32 && !f.isScaled() {
			return kernels.Place{Buffer: c.Src, Stride: c.Stride}
		}
		step.Columns = append(step.Columns, c)
	}
	rowWidth := roundUp(width+kernels.ColumnSlack, kernels.Lanes)
	x := kernels.Place{Buffer: l.memory.temporary(spec.Float32, net.rows*rowWidth), Stride: int32(4 * rowWidth)}
	start := 0
	for i, f := range net.features {
		step.Columns[i].Dst = part(x.Buffer, start, f.width)
		start += f.width
	}
	return x
}

func (l *lowering) layer(from *layer, afterReLU bool) kernels.Layer {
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
		k.Lookups = append(k.Lookups, kernels.Lookup{Src: l.int64s(by.x), Lo: int64(by.lo), Hi: int64(by.hi), Base: int32(len(k.Index) - by.lo)})
		for x := by.lo; x <= by.hi; x++ {
			k.Index = append(k.Index, uint16(first+by.row(x)))
		}
		matrix = append(matrix, float32s(lookup.table)...)
	}
	k.Rows, k.Always = int32(len(matrix)/from.width), int32(len(k.Lookups))
	k.Form = chooseForm(&k, matrix, afterReLU)
	if k.Form == kernels.SkipEach {
		k.Work = l.memory.padded(spec.Int32, int(k.In), kernels.Lanes)
	}
	k.Pack(matrix)
	return k
}

func chooseForm(k *kernels.Layer, matrix []float32, afterReLU bool) kernels.Form {
	hasLookups := len(k.Lookups) > 0
	switch {
	case !hasLookups && prefersDot(int(k.In), int(k.Out)):
		return kernels.Dot
	case !kernels.MaySkipZeros(matrix[:k.Out], matrix):
		return kernels.Dense
	case !hasLookups && (k.In*k.Out >= minSkippedWeights || afterReLU && k.In >= minSkippedInputs):
		return kernels.SkipEach
	case afterReLU:
		return kernels.SkipGroups
	}
	return kernels.Dense
}

// Listing a layer's zeros, and a mispredicted branch at the end of the list, pay from these sizes on.
const (
	minSkippedWeights = 1 << 13 // which outgrow a core's first cache
	minSkippedInputs  = 128     // of which half are zero
)

// prefersDot compares two estimates of a layer's time, in cycles.
// A dot product ends by adding its lanes together, and otherwise each input waits for the sum of the last.
func prefersDot(in, out int) bool {
	const perVector, addingLanes, perInput = 2, 6, 2
	vectors := func(n int) int { return roundUp(n, kernels.Lanes) / kernels.Lanes }
	return out*(perVector*vectors(in)+addingLanes) < in*max(perInput, vectors(out))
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
		separator = ", "
		if len(k.Lookups) > 0 {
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
