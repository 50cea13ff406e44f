package evaluator

// This file feeds an input from a feature of another type, as a model that was trained on a table needs:
// it takes floats, where a compiler's features are integers.

import (
	"slices"
	"unsafe"

	"github.com/mlpolicy/mlpolicy/spec"
)

// A conversion feeds an input from a feature of another type.
type conversion struct {
	input   Port
	feature spec.Type
	from    int // where the feature is: for a [Binding], its offset in a row
}

// apply sets the input from the feature's elements, which data starts with.
func (c *conversion) apply(data []byte) {
	to, memory := c.input.Spec(), c.input.Bytes()
	for i := range to.Len() {
		switch {
		case !to.Type.IsFloat() && !c.feature.IsFloat():
			to.Type.SetBits(memory, i, c.feature.Bits(data, i))
		case to.Type == spec.Float32 && c.feature == spec.Int64:
			// By way of a float64 it would round twice.
			to.Type.SetFloat(memory, i, float64(float32(int64(c.feature.Bits(data, i)))))
		default:
			to.Type.SetFloat(memory, i, c.feature.Float(data, i))
		}
	}
}

// conversions has loops of their own for single int64s, which nearly all of a compiler's features are.
type conversions struct {
	float32s integers[float32]
	float64s integers[float64]
	others   []conversion
}

func (cs *conversions) plan(list []conversion) {
	slices.SortFunc(list, func(x, y conversion) int { return x.from - y.from })
	for _, c := range list {
		to := c.input.Spec()
		isInteger := c.feature == spec.Int64 && to.Len() == 1
		switch {
		case isInteger && to.Type == spec.Float32:
			cs.float32s.add(c)
		case isInteger && to.Type == spec.Float64:
			cs.float64s.add(c)
		default:
			cs.others = append(cs.others, c)
		}
	}
}

func (cs *conversions) feed(row []byte) {
	cs.float32s.feed(row)
	cs.float64s.feed(row)
	for i := range cs.others {
		cs.others[i].apply(row[cs.others[i].from:])
	}
}

// integers are runs of adjacent int64 features, and the inputs that they become.
type integers[T float32 | float64] []integerRun[T]

type integerRun[T float32 | float64] struct {
	from int
	to   []*T
}

func (runs *integers[T]) add(c conversion) {
	last := len(*runs) - 1
	if last < 0 || (*runs)[last].from+8*len((*runs)[last].to) != c.from {
		*runs = append(*runs, integerRun[T]{from: c.from})
		last++
	}
	run := &(*runs)[last]
	run.to = append(run.to, (*T)(unsafe.Pointer(&c.input.Bytes()[0])))
}

func (runs integers[T]) feed(row []byte) {
	for _, run := range runs {
		from := unsafe.Slice((*int64)(unsafe.Pointer(&row[run.from])), len(run.to))
		i := 0
		for ; i+4 <= len(run.to); i += 4 {
			to, x := (*[4]*T)(run.to[i:i+4]), (*[4]int64)(from[i:i+4])
			*to[0], *to[1], *to[2], *to[3] = T(x[0]), T(x[1]), T(x[2]), T(x[3])
		}
		for ; i < len(run.to); i++ {
			*run.to[i] = T(from[i])
		}
	}
}
