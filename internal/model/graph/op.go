package graph

// An Op is a primitive operator. [Node.Apply] defines each one.
type Op uint8

// The primitives. Elementwise operators broadcast as NumPy does, and take arguments of one type.
// Integers wrap around. There is no boolean type: any value but zero is true.
const (
	OpInput  Op = iota
	OpConst     // Node.Value
	OpRandom    // float32s uniform in (0, 1), from the evaluator's seeded stream

	OpCast // as on x86: a float that an integer cannot hold becomes the lowest int32 or int64
	OpAbs
	OpSqrt
	OpFloor
	OpRound // to the nearest integer, ties to even
	OpExp
	OpLog
	OpTanh
	OpErf
	OpAdd
	OpSub
	OpMul
	OpDiv        // integers truncate, and x/0 is 0
	OpMin        // b if b < a, else a: so a NaN in a survives, and one in b does not
	OpMax        // b if b > a, else a
	OpLess       // 1 or 0, in the arguments' type
	OpEqual      // 1 or 0, in the arguments' type
	OpShiftRight // of integers, by b mod 64
	OpSelect     // b where a is not zero, else c; a may have any type

	OpReshape
	OpView   // element i is the argument's element Offset + i·Strides
	OpConcat // along Node.Axis
	OpGather // rows of a chosen by b, which is clamped to them
	OpCheck  // its argument, or an error unless all of it is in [0, Node.Limit)

	OpSum     // over the last axis
	OpLargest // OpMax over the last axis, from the first element on
	OpArgMax  // the int64 index of OpLargest's result
	OpMatMul  // [..., m, k] by [k, n], or by [..., k, n] with the same leading axes

	OpBucketize // the int32 count of b's sorted boundaries that are not above float32 a; all, for NaN
	OpForest    // the sums of the decision trees in Node.Forest, for each row of a
)

var opNames = [...]string{
	OpInput: "input", OpConst: "const", OpRandom: "random",
	OpCast: "cast", OpAbs: "abs", OpSqrt: "sqrt", OpFloor: "floor", OpRound: "round",
	OpExp: "exp", OpLog: "log", OpTanh: "tanh", OpErf: "erf",
	OpAdd: "add", OpSub: "sub", OpMul: "mul", OpDiv: "div", OpMin: "min", OpMax: "max",
	OpLess: "less", OpEqual: "equal", OpShiftRight: "shiftright", OpSelect: "select",
	OpReshape: "reshape", OpView: "view", OpConcat: "concat", OpGather: "gather", OpCheck: "check",
	OpSum: "sum", OpLargest: "largest", OpArgMax: "argmax", OpMatMul: "matmul", OpBucketize: "bucketize",
	OpForest: "forest",
}

func (op Op) String() string { return opNames[op] }

// Elementwise reports whether each element of op's result depends only on
// the corresponding elements of its broadcast arguments.
func (op Op) Elementwise() bool { return OpCast <= op && op <= OpSelect }
