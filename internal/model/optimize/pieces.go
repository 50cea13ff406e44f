package optimize

// This file turns a network of very few inputs into a [kernels.Piecewise]. It starts with a cell that holds all the
// inputs that the kernel takes. Over a cell, each sum of the current layer is a linear function of the inputs.
// While one of those crosses a bound of its clamp within the cell, that plane cuts the cell in two. When none does,
// the layer's outputs are linear too, and so are the next layer's sums.
//
// There are thousands of pieces, so it follows only the cells that some made-up inputs fall in, and leaves the
// others to the layers. A wrong guess costs only time. The conversions of products keep Go from fusing
// them, so that every machine makes the same cuts.

import (
	"math"
	"math/bits"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/spec"
)

const (
	maxPiecewiseUnits   = 256
	maxPiecewiseOutputs = 4
	madeUpPoints        = 2048
	minPoints           = 3  // in a cell that is worth following
	maxCuts             = 40 // around one cell; a search any longer saves little
	maxCorners          = 256
)

type linear = kernels.Linear

// A point is a 1, and then a value for each input. None is negative.
type point [len(linear{})]float64

// A cell is a convex part of the space of the inputs.
type cell struct {
	corners []corner
	faces   int     // how many planes bound it or once did
	points  []point // the made-up ones inside it
}

type corner struct {
	point
	faces uint64 // a bit for each plane that it lies on
}

// A cutter builds a Piecewise.
type cutter struct {
	*kernels.Piecewise
	layers []kernels.Layer
}

// asPiecewise returns nil unless net is a function of very few numbers. It runs net in the memory that it is given.
func asPiecewise(net *kernels.Network, memory kernels.Memory, source *rowSource) *kernels.Piecewise {
	if !isSmallAndSmooth(net) {
		return nil
	}
	first, last := &net.Layers[0], &net.Layers[len(net.Layers)-1]
	c := cutter{&kernels.Piecewise{Dst: last.Dst.Buffer, Otherwise: *net}, net.Layers}
	columns := net.Columns
	if len(columns) == 0 {
		columns = []kernels.Column{{Src: first.Src.Buffer, Dst: first.Src.Buffer, Scale: 1}}
	}
	var inputs []linear
	for _, column := range columns {
		for i := range int(column.Dst.Len) {
			c.Inputs = append(c.Inputs, part(column.Src, i, 1))
			f := linear{-float64(column.Shift) * float64(column.Scale)}
			f[len(c.Inputs)] = float64(column.Scale)
			inputs = append(inputs, f)
		}
	}
	for _, infinite := range c.Inputs {
		for _, b := range c.Inputs {
			clear(memory.Bytes(b))
		}
		infinite.Type.SetFloat(memory.Bytes(infinite), 0, math.Inf(1))
		net.Run(memory)
		for i := range int(last.Out) {
			y := float32(spec.Float32.Float(memory.Bytes(c.Dst), i))
			if y != y {
				y = float32(math.NaN()) // with the same payload on every machine
			}
			c.AtInfinity = append(c.AtInfinity, y)
		}
	}
	c.enter(wholeSpace(c.Inputs, source), 0, inputs)
	return c.Piecewise
}

// isSmallAndSmooth reports whether net has few inputs, outputs and units, and no tables.
func isSmallAndSmooth(net *kernels.Network) bool {
	units := int32(0)
	for _, l := range net.Layers {
		if len(l.Lookups) > 0 || slices.ContainsFunc(l.Weights, func(w float32) bool { return w-w != 0 }) {
			return false
		}
		units += l.Out
	}
	for _, c := range net.Columns {
		// Past this, a column might overflow for an input that a Piecewise takes.
		const limit = kernels.PiecewiseLimit
		if c.Table != nil || !(math.Abs(float64(c.Shift)) < limit && math.Abs(float64(c.Scale)) < limit) {
			return false
		}
	}
	in, out := net.Layers[0].In, net.Layers[len(net.Layers)-1].Out
	return net.Rows == 1 && len(net.Layers) > 1 && in <= kernels.MaxPiecewiseInputs && out <= maxPiecewiseOutputs && units <= maxPiecewiseUnits
}

// wholeSpace returns a simplex that holds every input that a Piecewise takes.
func wholeSpace(inputs []kernels.Buffer, source *rowSource) cell {
	c := cell{faces: 1 + len(inputs)}
	for i := range c.faces {
		var p point
		p[i] = kernels.MaxPiecewiseInputs * kernels.PiecewiseLimit
		p[0] = 1
		c.corners = append(c.corners, corner{p, (1<<c.faces - 1) &^ (1 << i)})
	}
	for range madeUpPoints {
		p := point{1}
		for i, input := range inputs {
			p[1+i] = source.rawFeature(input.Type)
		}
		c.points = append(c.points, p)
	}
	return c
}

// rawFeature makes up a feature that nothing has scaled: as likely a size as a small number or a fraction.
func (s *rowSource) rawFeature(t spec.Type) float64 {
	const steps, smallNumbers = 64, 4
	x := math.Ldexp(float64(steps+s.below(steps))/steps, s.below(rawExponent))
	switch isSize := s.below(2) == 0; {
	case isSize && t.IsFloat():
		return x
	case isSize:
		return math.Floor(x)
	case t.IsFloat():
		return 1 / x
	}
	return float64(s.below(smallNumbers))
}

// enter adds the nodes that search a cell, over which the inputs of a layer are linear.
func (c cutter) enter(within cell, layer int, inputs []linear) {
	if layer == len(c.layers) {
		for _, f := range inputs {
			c.add(f, kernels.Leaf)
		}
		return
	}
	l := &c.layers[layer]
	sums := make([]linear, l.Out)
	for unit := range sums {
		sums[unit][0] = float64(*l.Weight(0, unit))
	}
	for i, f := range inputs {
		if f == (linear{}) {
			continue
		}
		for unit := range sums {
			weight := float64(*l.Weight(1+i, unit))
			for j := range f {
				sums[unit][j] += float64(weight * f[j])
			}
		}
	}
	var planes []linear
	for _, f := range sums {
		planes = append(planes, less(f, l.Lo), less(f, l.Hi))
	}
	c.split(within, layer, sums, planes)
}

// split cuts a cell by those of the planes that cross it, and takes each part to the next layer.
func (c cutter) split(within cell, layer int, sums, planes []linear) {
	planes = slices.DeleteFunc(slices.Clone(planes), func(f linear) bool { return !within.reaches(f, 1) || !within.reaches(f, -1) })
	if len(planes) == 0 {
		c.enter(within, layer+1, within.clamp(sums, &c.layers[layer]))
		return
	}
	if within.faces > maxCuts || len(within.corners) > maxCorners {
		c.add(linear{1}, 0)
		return
	}
	plane := within.nearest(planes)
	opposite := linear{-plane[0], -plane[1], -plane[2], -plane[3]}
	below, above := within.below(plane, len(c.Inputs)), within.below(opposite, len(c.Inputs))
	if len(above.points) > len(below.points) {
		plane, below, above = opposite, above, below
	}
	node := len(c.Jumps)
	c.add(plane, 0)
	c.split(below, layer, sums, planes)
	if len(above.points) >= minPoints {
		c.Jumps[node] = int32(len(c.Jumps))
		c.split(above, layer, sums, planes)
	}
}

func (c cutter) add(f linear, jump int32) {
	c.Functions, c.Jumps = append(c.Functions, f[:]...), append(c.Jumps, jump)
}

func less(f linear, bound float32) linear {
	f[0] -= float64(bound)
	return f
}

// measure returns f at p, and the sum of the sizes of its terms.
func (p *point) measure(f linear) (value, size float64) {
	for i := range f {
		term := float64(f[i] * p[i])
		value, size = value+term, size+math.Abs(term)
	}
	return value, size
}

// side returns the sign of f at p, or 0 if p is on the plane but for rounding.
func (p *point) side(f linear) int {
	const tolerance = 1e-10 // far above the errors of a float64, and far below those of a float32
	switch value, size := p.measure(f); {
	case math.Abs(value) <= tolerance*size && !math.IsInf(value, 0):
		return 0
	case value > 0:
		return 1
	}
	return -1
}

// reaches reports whether f has a sign anywhere in c.
func (c cell) reaches(f linear, sign int) bool {
	for i := range c.corners {
		if c.corners[i].side(f) == sign {
			return true
		}
	}
	return false
}

// clamp returns the outputs of a layer over c, where none of its sums crosses a bound.
func (c cell) clamp(sums []linear, l *kernels.Layer) []linear {
	outputs := slices.Clone(sums)
	for i, f := range sums {
		if !c.reaches(less(f, l.Lo), 1) {
			outputs[i] = linear{float64(l.Lo)}
		} else if !c.reaches(less(f, l.Hi), -1) {
			outputs[i] = linear{float64(l.Hi)}
		}
	}
	return outputs
}

// nearest returns the plane that passes nearest to the middle of c's points. It either halves
// them or is a face of their piece, and both keep the search short.
func (c cell) nearest(planes []linear) (best linear) {
	var middle point
	for _, p := range c.points {
		// Only its direction counts, or the largest points would outweigh the rest.
		share := 1 / (p[0] + p[1] + p[2] + p[3])
		for i := range p {
			middle[i] += float64(p[i] * share)
		}
	}
	best, least := planes[0], math.Inf(1)
	for _, f := range planes {
		if value, size := middle.measure(f); math.Abs(value)/size < least {
			best, least = f, math.Abs(value)/size
		}
	}
	return best
}

// below returns the part of c where f is not positive. Its new corners are where the plane meets an edge,
// whose two ends share a face for each dimension but one.
func (c cell) below(f linear, dimensions int) cell {
	part, face := cell{faces: c.faces + 1}, uint64(1)<<c.faces
	for _, p := range c.points {
		if value, _ := p.measure(f); value <= 0 {
			part.points = append(part.points, p)
		}
	}
	for _, inside := range c.corners {
		switch inside.side(f) {
		case 0:
			part.corners = append(part.corners, corner{inside.point, inside.faces | face})
		case -1:
			part.corners = append(part.corners, inside)
			for _, outside := range c.corners {
				shared := inside.faces & outside.faces
				if bits.OnesCount64(shared) >= dimensions-1 && outside.side(f) > 0 {
					part.corners = append(part.corners, corner{crossing(f, inside.point, outside.point), shared | face})
				}
			}
		}
	}
	return part
}

// crossing returns where f is zero, between p where it is negative and q where it is positive.
func crossing(f linear, p, q point) (between point) {
	atP, _ := p.measure(f)
	atQ, _ := q.measure(f)
	for i := range between {
		between[i] = (float64(atQ*p[i]) - float64(atP*q[i])) / (atQ - atP)
	}
	return between
}
