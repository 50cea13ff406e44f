package kernels

import (
	"math"
	"unsafe"

	"github.com/mlpolicy/mlpolicy/spec"
)

// Map is a fused run of elementwise operators: a program for a machine with
// one accumulator, which it runs for each of Len elements, a block of them at a time.
type Map struct {
	Type spec.Type
	Len  int32
	Code []Instr
}

// MapBlock is the most elements in a block. Only a Map of one block may use Total and Largest.
const MapBlock = 5 * Lanes

// An Instr combines the accumulator with an operand.
type Instr struct {
	Op      Op
	Reverse bool    // swap the accumulator and the operand first
	Value   float32 // the operand, if Arg is empty
	Arg     Buffer  // one element for all, or one for each
}

// An Op is what an [Instr] or a [Reduce] does.
type Op uint8

// The operations, in which a is the accumulator and b the operand.
const (
	Load   Op = iota // b
	Add              // a + b
	Mul              // a * b
	Horner           // a*b + Value
	Sub              // a - b
	Div              // a / b; for integers, 0 if b is
	Min              // b if b < a, else a
	Max              // b if b > a, else a
	Less             // 1 if a < b, else 0
	Equal            // 1 if a == b, else 0
	Test             // a, remembering whether b is zero
	Else             // b if the last Test saw zero, else a

	Store   // a, which it also writes to Arg
	Abs     // |a|
	Sqrt    // √a
	Floor   // ⌊a⌋
	Round   // the integer nearest a, ties to even
	Total   // the sum of every element's a
	Largest // the largest of every element's a; a NaN counts only in the first, and -0 becomes 0
	Exp     // e^a, on float32s like the next three
	Log     // ln a
	Tanh    // tanh a
	Erf     // erf a

	ShiftRight // a >> (b mod 64), for integers
	ArgMax     // only in a Reduce
)

var opNames = [...]string{
	"Load", "Add", "Mul", "Horner", "Sub", "Div", "Min", "Max", "Less", "Equal", "Test", "Else",
	"Store", "Abs", "Sqrt", "Floor", "Round", "Total", "Largest", "Exp", "Log", "Tanh", "Erf", "ShiftRight", "ArgMax",
}

func (op Op) String() string { return opNames[op] }

func (s *Map) Run(m Memory) error {
	if useAsm && s.Type == spec.Float32 {
		mapAsm(s, &m[0])
	} else {
		byType[s.Type].apply(s, m)
	}
	return nil
}

// An operand is a number for each element of a block, or one for all of them.
type operand[T spec.Element] struct {
	first *T
	mask  int // all ones, or zero to give every element the first
}

func (o operand[T]) at(i int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(o.first), (i&o.mask)*int(unsafe.Sizeof(*o.first))))
}

// apply is the portable kernel. Its Maps are often of a few indices, so an instruction makes no call.
func (of[T]) apply(s *Map, m Memory) {
	var accumulator [MapBlock]T
	var isZero [MapBlock]bool
	var value T
	for start := 0; start < int(s.Len); start += MapBlock {
		acc := accumulator[:min(MapBlock, int(s.Len)-start)]
		for pc := range s.Code {
			in := &s.Code[pc]
			value = T(in.Value)
			a, b := operand[T]{&accumulator[0], -1}, operand[T]{&value, 0}
			if in.Arg.Len > 0 {
				b = operand[T]{(*T)(unsafe.Pointer(&m[in.Arg.Offset])), -bit(in.Arg.Len > 1)}
				b.first = b.at(start)
			}
			if in.Reverse {
				a, b = b, a
			}
			switch in.Op {
			case Load:
				for i := range acc {
					acc[i] = *b.at(i)
				}
			case Store:
				for i, x := range acc {
					*b.at(i) = x
				}
			case Test:
				for i := range acc {
					isZero[i] = *b.at(i) == 0
				}
			case Else:
				for i, x := range acc {
					acc[i] = choose(isZero[i], *b.at(i), x)
				}
			case Add:
				for i := range acc {
					acc[i] = *a.at(i) + *b.at(i)
				}
			case Sub:
				for i := range acc {
					acc[i] = *a.at(i) - *b.at(i)
				}
			case Mul:
				for i := range acc {
					acc[i] = *a.at(i) * *b.at(i)
				}
			case Horner:
				for i := range acc {
					acc[i] = T(*a.at(i)**b.at(i)) + value
				}
			case Min:
				for i := range acc {
					x, y := *a.at(i), *b.at(i)
					acc[i] = choose(y < x, y, x)
				}
			case Max:
				for i := range acc {
					x, y := *a.at(i), *b.at(i)
					acc[i] = choose(y > x, y, x)
				}
			case Less:
				for i := range acc {
					acc[i] = T(bit(*a.at(i) < *b.at(i)))
				}
			case Equal:
				for i := range acc {
					acc[i] = T(bit(*a.at(i) == *b.at(i)))
				}
			case Div:
				for i := range acc {
					acc[i] = divide(*a.at(i), *b.at(i))
				}
			case ShiftRight:
				for i := range acc {
					x, by := *a.at(i), int64(*b.at(i))&63
					acc[i] = choose(x < 0, T(int64(x)>>by), T(uint64(x)>>by))
				}
			default:
				applyUnary(in.Op, acc)
			}
		}
	}
}

func divide[T spec.Element](a, b T) T {
	if b == 0 && !isFloat[T]() {
		return 0
	}
	return a / b
}

func applyUnary[T spec.Element](op Op, acc []T) {
	switch op {
	case Abs:
		for i, a := range acc {
			acc[i] = choose(a <= 0, 0-a, a)
		}
	case Sqrt:
		for i, a := range acc {
			acc[i] = T(math.Sqrt(float64(a)))
		}
	case Floor:
		for i, a := range acc {
			acc[i] = T(math.Floor(float64(a)))
		}
	case Round:
		for i, a := range acc {
			acc[i] = T(math.RoundToEven(float64(a)))
		}
	case Total:
		var lanes [Lanes]T
		for i, a := range acc {
			lanes[i%Lanes] += a
		}
		fill(acc, sumOfLanes(&lanes))
	case Largest:
		fill(acc, acc[argMax(acc)]+0)
	case Exp, Log, Tanh, Erf:
		f := [...]func(float32) float32{exp, log, tanh, erf}[op-Exp]
		for i, a := range acc {
			acc[i] = T(f(float32(a)))
		}
	}
}

func fill[T any](list []T, x T) {
	for i := range list {
		list[i] = x
	}
}

func choose[T any](cond bool, yes, no T) T {
	if cond {
		return yes
	}
	return no
}
