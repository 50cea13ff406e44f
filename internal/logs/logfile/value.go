package logfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Place says where an observation is.
type Place struct {
	Log         string `json:"log"`
	Row         int    `json:"row"` // counts all the log's observations from 0
	Context     string `json:"context"`
	Observation int    `json:"observation"`
}

func (p Place) String() string {
	return fmt.Sprintf("%s, row %d: observation %d of %q", p.Log, p.Row, p.Observation, p.Context)
}

// A Value is a tensor's elements in a report: a JSON number, or a flat array of them.
type Value struct {
	Name  string          `json:"name"`
	Value json.RawMessage `json:"value"`
}

// ValueOf returns the tensor at the start of data.
func ValueOf(s spec.Spec, data []byte) Value {
	return Value{s.Name, AppendJSON(nil, s, data, spec.Type.AppendExact)}
}

// Values returns the features in a row.
func Values(header logger.Header, row []byte) []Value {
	values := make([]Value, len(header.Features))
	for i, feature := range header.Features {
		values[i], row = ValueOf(feature, row), row[feature.Size():]
	}
	return values
}

// Text returns up to n of the elements, for a person to read. If n is 0, it returns all.
func (v Value) Text(n int) string {
	text := string(v.Value)
	if more := strings.Count(text, ",") + 1 - n; n > 0 && more > 0 {
		text = fmt.Sprintf("%s,… %d more]", strings.Join(strings.SplitN(text, ",", n+1)[:n], ","), more)
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, `"`, ""), ",", " ")
}

// AppendJSON appends a tensor, with appendNumber for its finite elements.
func AppendJSON(b []byte, s spec.Spec, data []byte, appendNumber func(t spec.Type, b, data []byte, i int) []byte) []byte {
	n := s.Len()
	if n != 1 {
		b = append(b, '[')
	}
	for i := range n {
		if i > 0 {
			b = append(b, ',')
		}
		if !s.Type.IsFloat() || IsFinite(s.Type.Float(data, i)) {
			b = appendNumber(s.Type, b, data, i)
		} else {
			b = append(b, notFiniteJSON(s.Type.Float(data, i))...)
		}
	}
	if n != 1 {
		b = append(b, ']')
	}
	return b
}

// IsFinite reports whether x is neither NaN nor infinite.
func IsFinite(x float64) bool { return x-x == 0 }

// notFiniteJSON spells what JSON has no number for, as a string that Python and JavaScript convert.
func notFiniteJSON(x float64) string {
	switch {
	case x > 0:
		return `"Infinity"`
	case x < 0:
		return `"-Infinity"`
	}
	return `"NaN"`
}

// A Float is a statistic in a report, which need not be finite.
type Float float64

// MarshalJSON implements [json.Marshaler].
func (f Float) MarshalJSON() ([]byte, error) {
	if !IsFinite(float64(f)) {
		return []byte(notFiniteJSON(float64(f))), nil
	}
	return json.Marshal(float64(f))
}

// Printable returns a name from a file as it is, or quoted if it could hide or disturb a terminal.
func Printable(name string) string {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}

// tolerance is how far floats may differ and still match: relative above 1, and absolute below.
const tolerance = 1e-4

// Match reports whether two tensors of type t hold the same answer.
// Integers must be equal and floats within 1e-4. NaN matches NaN.
func Match(t spec.Type, want, got []byte) bool {
	if bytes.Equal(want, got) {
		return true
	}
	if !t.IsFloat() {
		return false
	}
	for i := range len(want) / t.Size() {
		x, y := t.Float(want, i), t.Float(got, i)
		near := math.Abs(x-y) <= tolerance*max(1, math.Abs(x)) && IsFinite(x)
		if !near && x != y && !(math.IsNaN(x) && math.IsNaN(y)) {
			return false
		}
	}
	return true
}
