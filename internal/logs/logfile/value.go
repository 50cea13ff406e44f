package logfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies"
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
	var text []byte
	for i := range s.Len() {
		if i > 0 {
			text = append(text, ',')
		}
		x := s.Type.Float(data, i)
		if IsFinite(x) {
			text = s.Type.AppendExact(text, data, i)
		} else {
			text = append(text, NotFiniteJSON(x)...)
		}
	}
	if s.Len() != 1 {
		text = fmt.Appendf(nil, "[%s]", text)
	}
	return Value{s.Name, text}
}

// Values returns the features in a row.
func Values(header logger.Header, row []byte) []Value {
	values := make([]Value, len(header.Features))
	for i, feature := range header.Features {
		values[i] = ValueOf(feature, row)
		row = row[feature.Size():]
	}
	return values
}

// Text returns up to n of the elements, for a person to read. If n is 0, it returns all.
func (v Value) Text(n int) string {
	elements := strings.Split(strings.ReplaceAll(string(v.Value), `"`, ""), ",")
	if n > 0 && len(elements) > n {
		elements = append(elements[:n], fmt.Sprintf("… %d more]", len(elements)-n))
	}
	return strings.Join(elements, " ")
}

// IsFinite reports whether x is neither NaN nor infinite.
func IsFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// AllFinite reports whether the given columns of a row hold no NaN and no Inf.
func AllFinite(columns []policies.Column, row []byte) bool {
	for _, column := range columns {
		for i := range column.Len() {
			if !IsFinite(column.Type.Float(column.Bytes(row), i)) {
				return false
			}
		}
	}
	return true
}

// NotFiniteJSON spells what JSON has no number for, as a string that Python and JavaScript convert.
func NotFiniteJSON(x float64) string {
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
		return []byte(NotFiniteJSON(float64(f))), nil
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

// Tolerance is how far floats may differ and still match: relative above 1, and absolute below.
const Tolerance = 1e-4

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
		same := x == y || math.IsNaN(x) && math.IsNaN(y)
		near := IsFinite(x) && math.Abs(x-y) <= Tolerance*max(1, math.Abs(x))
		if !same && !near {
			return false
		}
	}
	return true
}
