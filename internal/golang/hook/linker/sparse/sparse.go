// Package sparse stores the initial memory of a WebAssembly module without its zeros.
//
// A third of Go's data is zeros, such as the upper halves of pointers. A data segment can skip them, but costs 8 bytes
// itself. So here only text and other dense data go in segments of their own. The rest becomes one stream, which the
// module's start function spreads over memory before anything else runs:
//
//	stream = chunk...
//	chunk  = words to skip (16 bits), words that follow (16 bits), word...
//	word   = a byte with a bit for each of its 8 bytes that is not zero, and then those bytes
//
// The stream is loaded just past the data, into memory that must be zero, and so the start function clears it afterwards.
package sparse

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
)

// A Segment is data that the host copies into memory.
type Segment = struct {
	Address int
	Data    []byte
}

// A Counter is the numbers from 0 up to Count, as words of 32 bits that start at an address and are Stride bytes apart.
type Counter struct{ Address, Stride, Count int }

const (
	wordBytes        = 8
	chunkHeaderBytes = 4
	// blockBytes is how much memory is judged dense or sparse at once. A dense block must repay the cost of a segment.
	blockBytes = 256
	// mostSegments is well below the 100,000 that hosts accept.
	mostSegments = 50_000
)

// Pack returns segments in the order of their addresses, and the body of a start function. Together they
// give the memory, with the counter written over it. Pack overwrites its argument.
func Pack(memory []byte, counter Counter) (segments []Segment, start []byte) {
	memory = append(memory, make([]byte, -len(memory)&(wordBytes-1))...)
	segments = takeDense(memory)
	stream := Segment{Address: len(memory), Data: encode(memory)}
	return append(segments, stream), startFunction(stream, counter)
}

// takeDense moves to segments the stretches of memory that have too few zeros to pay for their bits in the stream.
func takeDense(memory []byte) (segments []Segment) {
	isDense := func(at, size int) bool {
		return at >= 0 && at+size <= len(memory) && bytes.Count(memory[at:at+size], []byte{0}) < size/wordBytes
	}
	taken := 0
	for start := 0; start < len(memory) && len(segments) < mostSegments; start += blockBytes {
		if !isDense(start, blockBytes) {
			continue
		}
		end := start
		for isDense(end, blockBytes) {
			end += blockBytes
		}
		// The words at each side are added too, so that no string is cut in two.
		for start > taken && isDense(start-wordBytes, wordBytes) {
			start -= wordBytes
		}
		for isDense(end, wordBytes) {
			end += wordBytes
		}
		start, end = max(start-wordBytes, taken), min(end+wordBytes, len(memory))
		segments = append(segments, Segment{start, slices.Clone(memory[start:end])})
		clear(memory[start:end])
		taken, start = end, end-blockBytes
	}
	return segments
}

// encode returns the stream for some words of memory. It has at least one chunk.
func encode(memory []byte) (stream []byte) {
	words := len(memory) / wordBytes
	// zeros counts the words from one on that are zero, up to a limit.
	zeros := func(from, limit int) (n int) {
		for n < limit && from+n < words && binary.LittleEndian.Uint64(memory[(from+n)*wordBytes:]) == 0 {
			n++
		}
		return n
	}
	for at := 0; at < words || stream == nil; {
		skip := zeros(at, math.MaxUint16)
		at += skip
		count := 0
		// A word of zeros takes a byte, so a few of them are cheaper than a new chunk.
		for count < math.MaxUint16 && at+count < words && zeros(at+count, chunkHeaderBytes+1) <= chunkHeaderBytes {
			count++
		}
		stream = binary.LittleEndian.AppendUint16(stream, uint16(skip))
		stream = binary.LittleEndian.AppendUint16(stream, uint16(count))
		for word := range slices.Chunk(memory[at*wordBytes:][:count*wordBytes], wordBytes) {
			stream = appendWord(stream, word)
		}
		at += count
	}
	return stream
}

func appendWord(stream, word []byte) []byte {
	mask := len(stream)
	stream = append(stream, 0)
	for i, b := range word {
		if b != 0 {
			stream[mask] |= 1 << i
			stream = append(stream, b)
		}
	}
	return stream
}
