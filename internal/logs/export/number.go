package export

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/spec"
)

// appendNumbers appends the elements in data, each followed by a comma.
// Most of a compiler's features are int64s of one or two digits, or floats that are 0 or 1.
func appendNumbers(b []byte, t spec.Type, data []byte, asJSON bool) []byte {
	switch t {
	case spec.Int64:
		for ; len(data) >= 8; data = data[8:] {
			n := binary.LittleEndian.Uint64(data)
			switch {
			case n < 10:
				b = append(b, '0'+byte(n), ',')
			case n < 100:
				b = append(b, '0'+byte(n/10), '0'+byte(n%10), ',')
			default:
				b = append(strconv.AppendInt(b, int64(n), 10), ',')
			}
		}
	case spec.Float32:
		for ; len(data) >= 4; data = data[4:] {
			switch binary.LittleEndian.Uint32(data) {
			case 0:
				b = append(b, "0.0,"...)
			case math.Float32bits(1):
				b = append(b, "1.0,"...)
			default:
				b = append(appendNumber(b, t, data, asJSON), ',')
			}
		}
	default:
		for ; len(data) > 0; data = data[t.Size():] {
			b = append(appendNumber(b, t, data, asJSON), ',')
		}
	}
	return b
}

// appendNumber appends the first element in data.
//
// A float32 gets a float64's digits, because that is what readers parse it as. A whole float
// keeps a point, or they would take its column for integers and lose the sign of -0.
func appendNumber(b []byte, t spec.Type, data []byte, asJSON bool) []byte {
	x := t.Float(data, 0)
	finite := logfile.IsFinite(x)
	switch {
	case !finite && asJSON:
		return append(b, logfile.NotFiniteJSON(x)...)
	case !finite || !t.IsFloat():
		return t.AppendExact(b, data, 0)
	}
	start := len(b)
	b = strconv.AppendFloat(b, x, 'g', -1, 64)
	if x == math.Trunc(x) && bytes.IndexByte(b[start:], 'e') < 0 {
		b = append(b, ".0"...)
	}
	return b
}
