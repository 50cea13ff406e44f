package sparse

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

var errDamaged = errors.New("its stream of memory is damaged")

// Unpack spreads a stream over the memory before it, as the start function does. It is for tools that read a module.
func Unpack(memory, stream []byte) error {
	for at := 0; len(stream) > 0; {
		if len(stream) < chunkHeaderBytes {
			return errDamaged
		}
		at += wordBytes * int(binary.LittleEndian.Uint16(stream))
		count := binary.LittleEndian.Uint16(stream[2:])
		stream = stream[chunkHeaderBytes:]
		for range count {
			if len(stream) == 0 || len(stream) <= bits.OnesCount8(stream[0]) || at+wordBytes > len(memory) {
				return errDamaged
			}
			present := stream[0]
			for stream = stream[1:]; present != 0; present, stream = present&(present-1), stream[1:] {
				memory[at+bits.TrailingZeros8(present)] = stream[0]
			}
			at += wordBytes
		}
	}
	return nil
}
