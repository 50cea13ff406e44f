package trees

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"strconv"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// Universal Binary JSON (ubjson.org) has JSON's values, each after a byte that marks its type.
// A container may give its length after '#', and before that one marker for all its values after '$'.

// isUBJSON reports whether data starts an object whose first key has a length, as no JSON does.
func isUBJSON(data []byte) bool {
	return len(data) > 1 && data[0] == '{' && (integerSizes[data[1]] > 0 || data[1] == '#')
}

var integerSizes = [256]int{'i': 1, 'U': 1, 'I': 2, 'l': 4, 'L': 8}

// maxNesting is several times that of a model.
const maxNesting = 32

// A transcoder rewrites UBJSON as JSON, so that one reader serves both.
type transcoder struct {
	rest []byte
	text []byte
}

func ubjsonToJSON(data []byte) []byte {
	t := transcoder{rest: data}
	t.value(t.marker(), 0)
	return t.text
}

func (t *transcoder) take(n int64) []byte {
	if n < 0 || n > int64(len(t.rest)) {
		graph.Failf("the XGBoost model is truncated or corrupt")
	}
	taken := t.rest[:n]
	t.rest = t.rest[n:]
	return taken
}

func (t *transcoder) marker() byte { return t.take(1)[0] }

// accept takes the next byte if it is marker.
func (t *transcoder) accept(marker byte) bool {
	if len(t.rest) == 0 || t.rest[0] != marker {
		return false
	}
	t.rest = t.rest[1:]
	return true
}

func (t *transcoder) integer(marker byte) int64 {
	if integerSizes[marker] == 0 {
		graph.Failf("the XGBoost model is corrupt: %q marks no UBJSON value here", marker)
	}
	digits := t.take(int64(integerSizes[marker]))
	n := int64(int8(digits[0]))
	if marker == 'U' {
		n = int64(digits[0])
	}
	for _, digit := range digits[1:] {
		n = n<<8 | int64(digit)
	}
	return n
}

func (t *transcoder) value(marker byte, depth int) {
	switch marker {
	case 'Z':
		t.text = append(t.text, "null"...)
	case 'T', 'F':
		t.text = strconv.AppendBool(t.text, marker == 'T')
	case 'd':
		t.float(float64(math.Float32frombits(binary.BigEndian.Uint32(t.take(4)))), 32)
	case 'D':
		t.float(math.Float64frombits(binary.BigEndian.Uint64(t.take(8))), 64)
	case 'C':
		t.string(1)
	case 'S':
		t.string(t.integer(t.marker()))
	case '[':
		t.container('[', ']', depth+1)
	case '{':
		t.container('{', '}', depth+1)
	default:
		t.text = strconv.AppendInt(t.text, t.integer(marker), 10)
	}
}

// float writes NaN and the infinities as bare words, as XGBoost does.
func (t *transcoder) float(x float64, bits int) {
	t.text = strconv.AppendFloat(t.text, x, 'g', -1, bits)
}

func (t *transcoder) string(length int64) {
	quoted, _ := json.Marshal(string(t.take(length))) // a string cannot fail
	t.text = append(t.text, quoted...)
}

func (t *transcoder) container(opening, closing byte, depth int) {
	if depth > maxNesting {
		graph.Failf("the XGBoost model is corrupt: its values nest more than %d deep", maxNesting)
	}
	var shared byte
	if t.accept('$') {
		shared = t.marker()
		if shared == 'Z' || shared == 'T' || shared == 'F' { // a short file could hold any number of these
			graph.Failf("the XGBoost model is corrupt: it has a list of %q", shared)
		}
	}
	counted := t.accept('#')
	var count int64
	if counted {
		count = t.integer(t.marker())
	}

	t.text = append(t.text, opening)
	for i := int64(0); counted && i < count || !counted && !t.accept(closing); i++ {
		if i > 0 {
			t.text = append(t.text, ',')
		}
		if opening == '{' {
			t.string(t.integer(t.marker()))
			t.text = append(t.text, ':')
		}
		marker := shared
		if marker == 0 {
			marker = t.marker()
		}
		t.value(marker, depth)
	}
	t.text = append(t.text, closing)
}
