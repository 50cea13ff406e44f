package spec

// Nearly all of a compiler's features are single int64_t values, and a row holds them one after another.
// This file has the two steps that every host takes to build such a row.

import "encoding/binary"

// Bit returns the number that stands for a yes or a no in a feature or a decision: 1 or 0.
func Bit(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

// AppendInt64s appends each value to a row as an element of type [Int64].
// [Type.Bits] reads one back.
func AppendInt64s[T ~int | ~int32 | ~int64](row []byte, values ...T) []byte {
	for _, value := range values {
		row = binary.LittleEndian.AppendUint64(row, uint64(value))
	}
	return row
}
