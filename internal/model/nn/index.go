package nn

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// In this file an index outside its axis fails the evaluation, with an error that calls the table name.

// Take is [graph.Take]. One constant index, such as a loop's counter, makes a view.
func (b *Builder) Take(table, indices *graph.Node, axis int, name string) *graph.Node {
	taken := graph.Take(table, indices, axis, name)
	if indices.Len() != 1 || !b.Admit(indices) {
		return taken
	}
	return graph.Reshape(Index(table, axis, b.Int(indices, "the index")), taken.Shape...)
}

// FromEnd returns int64 indices in which the negative ones have counted back from size.
func FromEnd(indices, size *graph.Node) *graph.Node {
	indices = wideIndices(indices)
	return graph.Select(graph.Less(indices, indices.Scalar(0)), graph.Add(indices, size), indices)
}

func wideIndices(indices *graph.Node) *graph.Node {
	if indices.Type.IsFloat() {
		graph.Failf("indices must be of an integer type, not %v", indices.Type)
	}
	return graph.Cast(indices, spec.Int64)
}

// positions returns, for each element of indices, the position in a row-major tensor of this shape
// that has the element's own coordinates on the first axes, and the element itself on one axis.
func positions(shape []int, indices *graph.Node, axes, axis int, name string) *graph.Node {
	strides := graph.Strides(shape)
	at := Scale(graph.Check(wideIndices(indices), shape[axis], name), float64(strides[axis]))
	base := at.Scalar(0)
	for i := range axes {
		n := indices.Dim(i)
		if i != axis {
			if n > shape[i] {
				graph.Failf("indices of shape %v do not fit shape %v", indices.Shape, shape)
			}
			base = graph.Add(base, Along(Scale(Iota(spec.Int64, n), float64(strides[i])), indices, i))
		}
	}
	return graph.Add(at, base)
}

// ElementPositions returns where in the flattened x the elements are that [TakeElements] takes.
func ElementPositions(x, indices *graph.Node, axis int, name string) *graph.Node {
	if indices.Rank() != x.Rank() {
		graph.Failf("indices of shape %v do not fit shape %v", indices.Shape, x.Shape)
	}
	return positions(x.Shape, indices, x.Rank(), graph.Axis(axis, x.Rank()), name)
}

// TakeElements returns, for each element of indices, the element of x that has
// the same coordinates but for one axis, where the index gives it.
func TakeElements(x, indices *graph.Node, axis int, name string) *graph.Node {
	return graph.Gather(Reshape(x, -1), ElementPositions(x, indices, axis, name))
}

// TakeBatched is [graph.Take] where the first batch axes of table and indices go together.
func TakeBatched(table, indices *graph.Node, axis, batch int, name string) *graph.Node {
	axis = graph.Axis(axis, table.Rank())
	if batch < 0 || batch > min(axis, indices.Rank()) {
		graph.Failf("cannot index axis %d under %d batch axes", axis, batch)
	}
	table = graph.MoveAxis(table, axis, batch)
	x := graph.Gather(rowsOf(table, batch+1), positions(table.Shape[:batch+1], indices, batch, batch, name))
	for i := range axis - batch {
		x = graph.MoveAxis(x, indices.Rank()+i, batch+i)
	}
	return x
}

// rowsOf merges the first axes of x.
func rowsOf(x *graph.Node, axes int) *graph.Node {
	return graph.Reshape(x, slices.Concat([]int{graph.Product(x.Shape[:axes])}, x.Shape[axes:])...)
}

// Locate reads the last axis of coordinates as coordinates in x, after its first batch axes.
// It returns x as a table, and the row of each.
func Locate(x, coordinates *graph.Node, batch int, name string) (table, rows *graph.Node) {
	depth := coordinates.Dim(-1)
	if batch < 0 || batch >= coordinates.Rank() || depth == 0 || batch+depth > x.Rank() {
		graph.Failf("coordinates of shape %v do not fit shape %v", coordinates.Shape, x.Shape)
	}
	rows = positions(x.Shape[:batch+depth], Index(coordinates, -1, 0), batch, batch, name)
	for i := 1; i < depth; i++ {
		rows = graph.Add(rows, positions(x.Shape[:batch+depth], Index(coordinates, -1, i), 0, batch+i, name))
	}
	return rowsOf(x, batch+depth), rows
}

// Scatter returns table with some of its rows replaced by updates. Of several updates to one row
// the last wins; or, if merge is not nil, it reduces them all together with the row itself.
func Scatter(table, rows, updates *graph.Node, merge Reducer) *graph.Node {
	if rows.Len() == 0 || table.Len() == 0 {
		return table
	}
	flat := Reshape(table, table.Dim(0), -1)
	updates = graph.Reshape(updates, rows.Len(), flat.Dim(1))
	hits := graph.Equal(Unsqueeze(Iota(rows.Type, flat.Dim(0)), 1), Reshape(rows, -1))
	if merge != nil {
		neutral := merge(Fill(table.Type, 0, 0)) // what it makes of no elements
		terms := graph.Select(Unsqueeze(hits, 1), graph.Transpose(updates, 1, 0), neutral)
		return graph.Reshape(merge(graph.Concat(-1, Unsqueeze(flat, -1), terms)), table.Shape...)
	}
	// For each row, the number of the last update that hits it, from 1 on.
	last := Largest(graph.Mul(hits, Shift(Iota(rows.Type, rows.Len()), 1)))
	return graph.Reshape(graph.Select(Unsqueeze(last, 1), graph.Gather(updates, Shift(last, -1)), flat), table.Shape...)
}

// Overwrite returns x with update in its place from the coordinates start on.
func Overwrite(x, update *graph.Node, start []int) *graph.Node {
	if len(start) != x.Rank() || update.Rank() != x.Rank() {
		graph.Failf("cannot write shape %v at %v of shape %v", update.Shape, start, x.Shape)
	}
	var write func(x *graph.Node, axis int) *graph.Node
	write = func(x *graph.Node, axis int) *graph.Node {
		if axis == x.Rank() {
			return update
		}
		size := update.Shape[axis]
		from := max(0, min(start[axis], x.Shape[axis]-size))
		middle := write(Span(x, axis, from, size), axis+1)
		return Join(axis, Span(x, axis, 0, from), middle, Span(x, axis, from+size, x.Shape[axis]-from-size))
	}
	return write(x, 0)
}

// Join is [graph.Concat] without the parts that are empty along the axis.
func Join(axis int, parts ...*graph.Node) *graph.Node {
	kept := slices.DeleteFunc(slices.Clone(parts), func(p *graph.Node) bool { return p.Dim(axis) == 0 })
	if len(kept) == 0 {
		return graph.Concat(axis, parts...)
	}
	return graph.Concat(axis, kept...)
}

// OneHot inserts an axis of size depth that holds on at each index, and off elsewhere.
func OneHot(indices *graph.Node, depth, axis int, on, off *graph.Node) *graph.Node {
	// A float32 holds every index below depth exactly, and no other integer rounds to one.
	x := Unsqueeze(graph.Cast(wideIndices(indices), spec.Float32), axis)
	return graph.Select(graph.Equal(x, Along(Iota(x.Type, depth), x, axis)), graph.Reshape(on), graph.Reshape(off))
}

// ReverseSequences reverses the first lengths[i] steps of sequence i.
func ReverseSequences(x, lengths *graph.Node, timeAxis, batchAxis int) *graph.Node {
	step, end := Along(Iota(spec.Int64, x.Dim(timeAxis)), x, timeAxis), Along(wideIndices(lengths), x, batchAxis)
	from := graph.Select(graph.Less(step, end), graph.Sub(Shift(end, -1), step), step)
	return TakeElements(x, graph.Broadcast(from, x.Shape...), timeAxis, "a sequence")
}
