package sparse

// This file assembles the start function. In Go it would read:
//
//	for from := stream; ; {
//		to += 8 * load16(from)
//		words := load16(from + 2)
//		from += 4
//		for ; words != 0; words, to = words-1, to+8 {
//			mask := load8(from)
//			from++
//			for ; mask != 0; mask, from = mask&(mask-1), from+1 {
//				store8(to+trailingZeros(mask), load8(from))
//			}
//		}
//		if from >= streamEnd {
//			break
//		}
//	}
//	clear(stream)
//	for n := counter.Count; n != 0; {
//		n--
//		store32(counter.Address+n*counter.Stride, n)
//	}

import "slices"

// The opcodes of WebAssembly. Those of numbers are for 32 bits.
const (
	opBlock, opLoop, opEnd, opBranch, opBranchIf = 0x02, 0x03, 0x0b, 0x0c, 0x0d
	opGet, opSet                                 = 0x20, 0x21
	opLoad8, opLoad16, opStore32, opStore8       = 0x2d, 0x2f, 0x36, 0x3a
	opConst, opIsZero, opBelow, opTrailingZeros  = 0x41, 0x45, 0x49, 0x68
	opAdd, opMultiply, opAnd                     = 0x6a, 0x6c, 0x71
	opBulk, bulkFill                             = 0xfc, 0x0b

	noResult, int32Type = 0x40, 0x7f
)

// The function's variables, which start at zero.
const (
	from = iota
	to
	words
	mask
	variables
)

// code is some instructions.
type code = []byte

func startFunction(stream Segment, counter Counter) code {
	spreadWord := slices.Concat(
		set(mask, access(opLoad8, get(from))),
		increase(from, constant(1)),
		whileNotZero(mask,
			access(opStore8, apply(opAdd, get(to), apply(opTrailingZeros, get(mask))), access(opLoad8, get(from))),
			increase(from, constant(1)),
			set(mask, apply(opAnd, get(mask), apply(opAdd, get(mask), constant(-1)))),
		),
	)
	spreadChunk := slices.Concat(
		increase(to, apply(opMultiply, access(opLoad16, get(from)), constant(wordBytes))),
		set(words, access(opLoad16, apply(opAdd, get(from), constant(2)))),
		increase(from, constant(chunkHeaderBytes)),
		whileNotZero(words, spreadWord, increase(to, constant(wordBytes)), increase(words, constant(-1))),
	)
	counterAddress := apply(opAdd, constant(counter.Address), apply(opMultiply, get(words), constant(counter.Stride)))
	return slices.Concat(
		code{1, variables, int32Type}, // one group of variables
		set(from, constant(stream.Address)),
		code{opLoop, noResult},
		spreadChunk,
		apply(opBelow, get(from), constant(stream.Address+len(stream.Data))),
		code{opBranchIf, 0, opEnd},

		constant(stream.Address), constant(0), constant(len(stream.Data)), code{opBulk, bulkFill, 0},

		set(words, constant(counter.Count)),
		whileNotZero(words, increase(words, constant(-1)), access(opStore32, counterAddress, get(words))),
		code{opEnd},
	)
}

func apply(op byte, operands ...code) code { return append(slices.Concat(operands...), op) }

// access is a load or a store, with no promise of alignment and no offset.
func access(op byte, operands ...code) code { return append(apply(op, operands...), 0, 0) }

func get(variable byte) code { return code{opGet, variable} }

func set(variable byte, value code) code { return append(apply(opSet, value), variable) }

func increase(variable byte, by code) code { return set(variable, apply(opAdd, get(variable), by)) }

func whileNotZero(variable byte, body ...code) code {
	test := append(apply(opIsZero, get(variable)), opBranchIf, 1)
	return slices.Concat(code{opBlock, noResult, opLoop, noResult}, test, slices.Concat(body...), code{opBranch, 0, opEnd, opEnd})
}

// constant has its value in signed LEB128: 7 bits to a byte, until the rest is only the sign.
func constant(value int) code {
	const more, payload, sign = 0x80, 0x7f, 0x40
	c, v := code{opConst}, int32(value)
	for ; v < -sign || v >= sign; v >>= 7 {
		c = append(c, byte(v)&payload|more)
	}
	return append(c, byte(v)&payload)
}
