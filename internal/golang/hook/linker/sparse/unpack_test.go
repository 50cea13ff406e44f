package sparse

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUnpackFollowsTheFormat(t *testing.T) {
	stream := []byte{1, 0, 2, 0, 0b101, 'a', 'b', 0x80, 'c'}
	memory := make([]byte, 3*wordBytes)
	require.NoError(t, Unpack(memory, stream))
	assert.Equal(t, "\x00\x00\x00\x00\x00\x00\x00\x00"+"a\x00b\x00\x00\x00\x00\x00"+"\x00\x00\x00\x00\x00\x00\x00c", string(memory))

	assert.Error(t, Unpack(memory[wordBytes:], stream))
	for length := 1; length < len(stream); length++ {
		assert.Error(t, Unpack(memory, stream[:length]), length)
	}
}
