package protobuf

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/spec"
)

// The bytes are written by hand from protobuf.dev's guide to the encoding.
func TestFields(t *testing.T) {
	m := Message("\x08\x96\x01" + // 1: 150
		"\x12\x03old" + "\x12\x07testing" + // 2: twice
		"\x32\x03\x03\x8e\x02" + "\x30\x07" + // 6: [3, 270] packed, then 7
		"\x3a\x07\x0a\x01k\x12\x02\x08\x05" + // 7: {"k": {1: 5}}
		"\x45\x00\x00\xc0\x3f") // 8: 1.5
	assert.EqualValues(t, 150, m.Int(1))
	assert.Equal(t, "testing", m.String(2))
	assert.Equal(t, []int64{3, 270, 7}, m.Ints(6))
	assert.EqualValues(t, 5, m.Map(7)["k"].Int(1))
	assert.Equal(t, []float64{1.5}, graph.Decode(spec.Float32, m.Packed(8)).Floats)
	assert.Nil(t, m.Message(9))
	assert.Zero(t, m.Int(9))
}

func TestCorruptInput(t *testing.T) {
	for _, m := range []Message{Message("\x12\x07test"), Message("\x08\x96"), Message("\x13\x14"), Message("\x10\x01")} {
		read := func() (err error) {
			defer graph.Recover(&err)
			m.Message(2)
			return nil
		}
		assert.EqualError(t, read(), Corrupt, "%q", m)
	}
}
