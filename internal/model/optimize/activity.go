package optimize

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A layer is cheapest when most of its terms are zero and the kernel can pass over them. In a trained network,
// about half of the units after a ReLU are zero for nearly every input, and most of a compiler's features usually
// have one value. So the optimizer runs the program on some made-up rows. Then it sorts each layer's units
// by how often they were not zero, and moves into the bias what each feature adds for its usual value.
//
// It needs no log, because MLGO's models hold each feature's quantiles, and those are its distribution.
// A wrong guess costs only time. The rows are the same on every machine, and so is the result.

const (
	madeUpRows  = 128
	rawExponent = 12 // a feature that nothing scales is often a size
	// maxSampledWork keeps that from slowing the load of a large model, whose layers skip single zeros anyway.
	maxSampledWork = 1 << 19
)

// An activity is what a layer was given for the made-up rows.
type activity struct {
	before, layer *kernels.Layer
	active        []int           // if it skips groups: in how many rows each input was not zero
	values        []map[int64]int // if its network has one row: how often each lookup saw each value
}

// favourUsualRows rearranges the layers of p, which was compiled from g.
func favourUsualRows(p *interp.Program, g *graph.Graph) {
	activities, columns := make([][]activity, len(p.Calls)), make([]columnActivity, len(p.Calls))
	for i, call := range p.Calls {
		if network, ok := call.Step.(*kernels.Network); ok {
			activities[i], columns[i] = newActivities(network), newColumnActivity(network)
		}
	}
	if !slices.ContainsFunc(columns, func(a columnActivity) bool { return a.network != nil }) {
		return
	}

	ev, source := interp.New(p), newRowSource(g)
	for range madeUpRows {
		source.fill(ev)
		for i, call := range p.Calls {
			if network := columns[i].network; network != nil {
				first := *network
				first.Rows = 1 // even if that row is masked
				first.Run(ev.Memory)
				columns[i].observe(ev.Memory)
				for _, a := range activities[i] {
					a.observe(ev.Memory)
				}
			}
			call.Step.Run(ev.Memory) // a step only reports an index that is out of range, and then later ones clamp it
		}
	}
	for i := range p.Calls {
		network := columns[i].network
		if network == nil {
			continue
		}
		for _, a := range activities[i] {
			a.sortInputs()
			a.skipUsualValues()
		}
		columns[i].skipUsualColumns()
		if pieces := asPiecewise(network, ev.Memory, source); pieces != nil {
			p.Calls[i].Step = pieces
		}
	}
}

func newActivities(network *kernels.Network) (list []activity) {
	for i := range network.Layers {
		a := activity{layer: &network.Layers[i]}
		if i > 0 && slices.Contains([]kernels.Form{kernels.SkipGroups, kernels.SkipForeseen, kernels.Bounded}, a.layer.Form) {
			a.before, a.active = &network.Layers[i-1], make([]int, a.layer.In)
		}
		for range a.layer.Lookups {
			if network.Rows == 1 {
				a.values = append(a.values, make(map[int64]int))
			}
		}
		if a.active != nil || a.values != nil {
			list = append(list, a)
		}
	}
	return list
}

func (a activity) observe(memory kernels.Memory) {
	for i := range a.active {
		if spec.Float32.Float(memory.Bytes(a.layer.Src.Buffer), i) != 0 {
			a.active[i]++
		}
	}
	for i, counts := range a.values {
		counts[int64(spec.Int64.Bits(memory.Bytes(a.layer.Lookups[i].Src), 0))]++
	}
}

// maxSkippedLookups is the most that a layer has bits for.
const maxSkippedLookups = 64

// skipUsualValues makes a lookup choose a row of zeros for a value that its feature has more often than not.
func (a activity) skipUsualValues() {
	l := a.layer
	if a.values == nil || !kernels.MaySkipZeros(l.Weights[:l.Out], l.Weights) {
		return
	}
	var always, skipped []kernels.Lookup
	var values []int64
	for i, k := range l.Lookups {
		usual, ok := majority(a.values[i])
		if ok && int64(int32(usual)) == usual && len(skipped) < maxSkippedLookups && moveToBias(l, &k, usual) {
			skipped, values = append(skipped, k), append(values, usual)
		} else {
			always = append(always, k)
		}
	}
	l.Lookups, l.Always = append(always, skipped...), int32(len(always))
	l.Usual = kernels.NewUsual(skipped, values)
}

func majority[T int64 | float32](counts map[T]int) (value T, ok bool) {
	for value, count := range counts {
		if 2*count > madeUpRows {
			return value, true
		}
	}
	return 0, false
}

// moveToBias adds the row for k's usual value to l's bias, and takes it from each of k's rows, unless it is large.
func moveToBias(l *kernels.Layer, k *kernels.Lookup, value int64) (ok bool) {
	row := func(x int64) int { return int(l.Index[int64(k.Base)+max(k.Lo, min(x, k.Hi))]) }
	usual, sloped := make([]float32, l.Out), make([]float32, l.Out)
	for col := range usual {
		usual[col] = *l.Weight(row(value), col)
		if k.Slope != 0 {
			sloped[col] = float32((float32(value) - k.Shift) * *l.Weight(int(k.Slope), col))
		}
	}
	if !isModest(usual) || !isModest(sloped) {
		return false
	}
	if k.Slope != 0 {
		k.Shift = float32(value)
	}
	for col, weight := range usual {
		*l.Weight(0, col) += weight + sloped[col]
		for r := row(k.Lo); r <= row(k.Hi); r++ {
			*l.Weight(r, col) -= weight
		}
	}
	return true
}

// sortInputs puts the inputs that are most often zero last, where they form groups.
func (a activity) sortInputs() {
	if a.active == nil {
		return
	}
	order := firstNumbers(len(a.active))
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(a.active[j], a.active[i]) })
	for row := range int(a.before.Rows) {
		permute(order, func(unit int) *float32 { return a.before.Weight(row, unit) })
	}
	permuteInputs(a.layer, order)
	// A group that is needed even a quarter of the time costs less to add than its branch does to mispredict.
	busy := 0
	for _, rows := range a.active {
		if 4*rows > madeUpRows {
			busy++
		}
	}
	setBusy(a.layer, busy)
}

// setBusy has a Bounded layer take the groups of its first inputs without a test.
func setBusy(l *kernels.Layer, inputs int) {
	if l.Form == kernels.Bounded {
		l.Busy = min(int32(roundUp(inputs, kernels.SkipGroup)), l.In-l.In%kernels.SkipGroup)
	}
}

// permuteInputs gives input i of l the weights that input order[i] had.
func permuteInputs(l *kernels.Layer, order []int) {
	for output := range int(l.Out) {
		permute(order, func(input int) *float32 { return l.Weight(1+input, output) })
	}
}

func permute(order []int, weight func(int) *float32) {
	old := make([]float32, len(order))
	for i := range old {
		old[i] = *weight(i)
	}
	for i, was := range order {
		*weight(i) = old[was]
	}
}

// A rowSource makes up inputs for a graph.
type rowSource struct {
	random    *rand.PCG
	quantiles [][]float64 // of each input, where the graph has them
	// maxExponent bounds the other inputs. Beside features with quantiles those are flags and fractions.
	maxExponent int
}

func newRowSource(g *graph.Graph) *rowSource {
	s := &rowSource{random: rand.NewPCG(1, 1), maxExponent: rawExponent}
	quantiles := make(map[*graph.Node][]float64)
	for _, n := range g.Nodes() {
		if n.Op != graph.OpBucketize || n.Args[1].Len() == 0 {
			continue
		}
		x := n.Args[0]
		for len(x.Args) == 1 {
			x = x.Args[0]
		}
		quantiles[x], s.maxExponent = n.Args[1].Value.Floats, 0
	}
	for _, in := range g.Inputs {
		s.quantiles = append(s.quantiles, quantiles[in.Node])
	}
	return s
}

// below returns a number in [0, n). Unlike those of package rand, its algorithm cannot change with Go's version.
func (s *rowSource) below(n int) int { return int(s.random.Uint64() % uint64(n)) }

func (s *rowSource) fill(ev *interp.Evaluator) {
	const steps, flagOdds = 64, 16
	for i, input := range ev.Inputs() {
		t, quantiles := input.Spec().Type, s.quantiles[i]
		for j := range input.Spec().Len() {
			x := math.Ldexp(float64(s.below(steps))/steps, s.below(s.maxExponent+1))
			if len(quantiles) > 0 {
				x = quantiles[s.below(len(quantiles))]
			} else if s.maxExponent == 0 && !t.IsFloat() {
				x = float64(spec.Bit(s.below(flagOdds) == 0))
			}
			t.SetFloat(input.Bytes(), j, x)
		}
	}
}
