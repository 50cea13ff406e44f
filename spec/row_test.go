package spec_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mlpolicy/mlpolicy/spec"
)

func TestAppendInt64s(t *testing.T) {
	row := spec.AppendInt64s(nil, spec.Bit(true), spec.Bit(false))
	row = spec.AppendInt64s(row, int32(-2))
	assert.Equal(t, "\x01\x00\x00\x00\x00\x00\x00\x00"+"\x00\x00\x00\x00\x00\x00\x00\x00"+"\xfe\xff\xff\xff\xff\xff\xff\xff", string(row))
}
