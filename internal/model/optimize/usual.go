package optimize

// This file rearranges the input of a network's first layer. Most of a compiler's features usually have one value.
// What a column adds for that value moves into the bias, so that the column is then zero, and such columns go last,
// where the kernel passes over them in groups. An integer that a Lookup reads anyway needs no column at all.

import (
	"cmp"
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A columnActivity is what a network's columns were given for the made-up rows.
type columnActivity struct {
	network *kernels.Network
	counts  []map[float32]int       // for each column, how often its feature had each value
	results []map[float32][]float32 // and what the column made of that
}

func newColumnActivity(network *kernels.Network) columnActivity {
	a := columnActivity{network: network}
	for range network.Columns {
		a.counts, a.results = append(a.counts, make(map[float32]int)), append(a.results, make(map[float32][]float32))
	}
	return a
}

func (a columnActivity) observe(memory kernels.Memory) {
	for i, c := range a.network.Columns {
		if c.Table == nil && c.Dst.Len > 1 {
			continue
		}
		x := float32(c.Src.Type.Float(memory.Bytes(c.Src), 0))
		if a.counts[i][x]++; a.counts[i][x] == madeUpRows/2 {
			for j := range int(c.Dst.Len) {
				a.results[i][x] = append(a.results[i][x], float32(spec.Float32.Float(memory.Bytes(c.Dst), j)))
			}
		}
	}
}

// skipUsualColumns makes each column zero for a value that its feature has more often than not.
func (a columnActivity) skipUsualColumns() {
	columns, l := a.network.Columns, &a.network.Layers[0]
	if l.Form == kernels.Dot || !kernels.MaySkipZeros(l.Weights[:l.Out], l.Weights) {
		return
	}
	rows, inputs := make([]int, len(columns)), 0 // how often each column will be zero
	values := make([]float32, len(columns))
	for i, c := range columns {
		value, ok := majority(a.counts[i])
		if ok && isModest(a.added(i, value)) {
			rows[i], values[i] = a.counts[i][value], value
			inputs += int(c.Dst.Len)
		}
	}
	if inputs < kernels.SkipGroup {
		setBusy(l, int(l.In))
		return
	}
	setBusy(l, int(l.In)-inputs)
	for i := range columns {
		if rows[i] == 0 {
			continue
		}
		for col, weight := range a.added(i, values[i]) {
			*l.Weight(0, col) += weight
		}
		c, usual := &columns[i], a.results[i][values[i]]
		if c.Table == nil {
			c.Shift = values[i] + 0 // with one sign of zero
		}
		for j := range c.Table {
			c.Table[j] -= usual[j%len(usual)]
		}
	}
	order := firstNumbers(len(columns))
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(rows[i], rows[j]) })
	reorderColumns(a.network, order)
	if l.Form == kernels.Dense {
		l.Form = kernels.SkipGroups
	}
}

// added returns what a column adds to the first layer's sums for a usual value.
func (a columnActivity) added(column int, value float32) []float32 {
	l := &a.network.Layers[0]
	sums, first := make([]float32, l.Out), firstRow(l, a.network.Columns[column])
	for i, x := range a.results[column][value] {
		for col := range sums {
			sums[col] += float32(x * *l.Weight(first+i, col))
		}
	}
	return sums
}

// isModest bounds the rounding error of adding a row to the bias and taking it from the other rows.
func isModest(row []float32) bool {
	const maxUsualWeight = 16
	return !slices.ContainsFunc(row, func(w float32) bool { return !(math.Abs(float64(w)) <= maxUsualWeight) })
}

// firstRow returns the row of l's weights that the first element of a column scales.
func firstRow(l *kernels.Layer, c kernels.Column) int { return 1 + int(c.Dst.Offset-l.Src.Offset)/4 }

func firstNumbers(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// reorderColumns puts a network's columns, and their rows of weights, in another order.
func reorderColumns(network *kernels.Network, order []int) {
	l := &network.Layers[0]
	var columns []kernels.Column
	var inputs []int
	for _, i := range order {
		c := network.Columns[i]
		was := firstRow(l, c) - 1
		c.Dst = part(l.Src.Buffer, len(inputs), int(c.Dst.Len))
		for j := range int(c.Dst.Len) {
			inputs = append(inputs, was+j)
		}
		columns = append(columns, c)
	}
	network.Columns = columns
	permuteInputs(l, inputs)
}

// foldSlopes hands each column that only scales an integer to a Lookup of that integer.
func foldSlopes(network *kernels.Network) {
	l := &network.Layers[0]
	if l.Form != kernels.Bounded {
		return
	}
	var kept, folded []int
	var lookups []*kernels.Lookup
	for i, c := range network.Columns {
		k := slices.IndexFunc(l.Lookups, func(k kernels.Lookup) bool { return k.Src == c.Src })
		if c.Table != nil || k < 0 || slices.Contains(lookups, &l.Lookups[k]) {
			kept = append(kept, i)
		} else {
			folded, lookups = append(folded, i), append(lookups, &l.Lookups[k])
		}
	}
	reorderColumns(network, slices.Concat(kept, folded))
	for i, c := range network.Columns[len(kept):] {
		row := firstRow(l, c)
		lookups[i].Slope, lookups[i].Shift = int32(row), c.Shift
		for col := range int(l.Out) {
			*l.Weight(row, col) *= c.Scale
		}
	}
	network.Columns = network.Columns[:len(kept)]
	l.In, l.Sloped = l.In-int32(len(folded)), len(folded) > 0
}
