package exe

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The forms are DYLD_CHAINED_PTR_64 and DYLD_CHAINED_PTR_64_OFFSET, whose link to the next pointer starts at bit 51.
func TestUnchain(t *testing.T) {
	const base, offset, next = 0x1_0000_0000, 0x1234, 2 << 51
	for _, stored := range []uint64{base + offset, base + offset | next, offset | next} {
		assert.EqualValues(t, base+offset, unchain(stored, base))
	}
}
