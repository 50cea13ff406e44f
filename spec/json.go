package spec

// This file reads and writes specs as JSON. It accepts what LLVM accepts, and writes the bytes that LLVM writes.

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"
)

// MarshalJSON returns the bytes that LLVM writes for s.
func (s Spec) MarshalJSON() ([]byte, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	b := AppendQuoted([]byte(`{"name":`), s.Name)
	b = fmt.Appendf(b, `,"type":"%v","port":%d,"shape":[`, s.Type, s.Port)
	for i, dim := range s.Shape {
		if i > 0 {
			b = append(b, ',')
		}
		b = strconv.AppendInt(b, int64(dim), 10)
	}
	return append(b, "]}"...), nil
}

// UnmarshalJSON reads an object with the keys name, type, port and shape, and ignores any others.
// It accepts what LLVM does, as long as the spec is valid.
func (s *Spec) UnmarshalJSON(data []byte) error {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	parsed, err := fromValue(value)
	if err == nil {
		*s = parsed
	}
	return err
}

// An object is a JSON object, and the first thing that was found wrong with it.
// It is a map because encoding/json would match a struct's keys in any case, and LLVM does not.
type object struct {
	fields map[string]any
	err    error
}

func (o *object) failf(format string, args ...any) {
	o.err = cmp.Or(o.err, fmt.Errorf(format, args...))
}

// field returns an object's value for key. Want describes a T, for the error.
func field[T any](o *object, key, want string) T {
	value, present := o.fields[key]
	typed, ok := value.(T)
	if !present {
		o.failf("the key %q is missing", key)
	} else if !ok {
		o.failf("%q must be %s", key, want)
	}
	return typed
}

// integer accepts 2.0 as well as 2, as LLVM does.
func (o *object) integer(what string, x float64) int {
	if x != math.Trunc(x) {
		o.failf("%s %v is not an integer", what, x)
	} else if math.Abs(x) > math.MaxInt32 {
		o.failf("%s %.0f is too large", what, x)
	}
	return int(x)
}

func fromValue(value any) (Spec, error) {
	fields, ok := value.(map[string]any)
	if !ok {
		return Spec{}, errors.New(`a tensor spec must be an object with the keys "name", "type", "port" and "shape"`)
	}
	o := &object{fields: fields}
	s := Spec{Name: field[string](o, "name", "a string"), Shape: []int{}}
	if o.err != nil {
		return s, fmt.Errorf("tensor spec: %w", o.err)
	}
	typeName := field[string](o, "type", "a string")
	if o.err == nil {
		s.Type, o.err = ParseType(typeName)
	}
	s.Port = o.integer("port", field[float64](o, "port", "an integer"))
	for _, value := range field[[]any](o, "shape", "an array of integers") {
		dim, ok := value.(float64)
		if !ok {
			o.failf(`"shape" must be an array of integers`)
		}
		s.Shape = append(s.Shape, o.integer("dimension", dim))
	}
	if o.err != nil {
		return s, fmt.Errorf("tensor %q: %w", s.Name, o.err)
	}
	return s, s.Validate()
}

// ParseOutputs reads the UTF-8 text of a model's output_spec.json. The first output is the decision.
func ParseOutputs(text []byte) ([]Named, error) {
	var value any
	if err := ParseJSON(text, &value); err != nil {
		return nil, err
	}
	entries, _ := value.([]any)
	if len(entries) == 0 {
		return nil, errors.New(`expected an array of one or more {"logging_name", "tensor_spec"} objects`)
	}
	var outputs []Named
	for i, entry := range entries {
		output, err := outputFromValue(entry)
		if err != nil {
			return nil, fmt.Errorf("output %d: %w", i+1, err)
		}
		outputs = append(outputs, output)
	}
	return outputs, nil
}

func outputFromValue(value any) (Named, error) {
	fields, ok := value.(map[string]any)
	if !ok {
		return Named{}, errors.New(`expected an object with the keys "logging_name" and "tensor_spec"`)
	}
	o := &object{fields: fields}
	name := field[string](o, "logging_name", "a string")
	if o.err != nil {
		return Named{}, o.err
	}
	s, err := fromValue(field[map[string]any](o, "tensor_spec", "an object"))
	if err != nil {
		return Named{}, fmt.Errorf("%s: %w", name, cmp.Or(o.err, err))
	}
	return Named{name, s}, nil
}

// ParseJSON is [json.Unmarshal] for the files in a model's folder, which people edit.
// It allows a byte-order mark, and its errors give the line and the column.
func ParseJSON(text []byte, v any) error {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	if len(bytes.TrimSpace(text)) == 0 {
		return errors.New("the file is empty")
	}
	err := json.Unmarshal(text, v)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		what := cmp.Or(wrong.Field, "the file")
		return errorAt(text, int(wrong.Offset)-1, fmt.Errorf("%s cannot hold this %s", what, wrong.Value))
	}
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return err
	}
	at := max(int(syntax.Offset)-1, 0)
	followsComma := bytes.HasSuffix(bytes.TrimSpace(text[:at]), []byte(","))
	switch {
	case text[at] == '/' || text[at] == '#':
		err = errors.New("JSON allows no comments")
	case (text[at] == ']' || text[at] == '}') && followsComma:
		at = bytes.LastIndexByte(text[:at], ',')
		err = errors.New("JSON allows no trailing comma")
	}
	return errorAt(text, at, err)
}

// errorAt puts the line and the column of a byte before err.
func errorAt(text []byte, offset int, err error) error {
	before := text[:min(max(offset, 0), len(text))]
	line := 1 + bytes.Count(before, []byte("\n"))
	lineStart := bytes.LastIndexByte(before, '\n') + 1
	column := 1 + utf8.RuneCount(before[lineStart:])
	return fmt.Errorf("line %d, column %d: %w", line, column, err)
}

// FormatOutputs returns the text of an output_spec.json.
func FormatOutputs(outputs []Named) ([]byte, error) {
	type entry struct {
		Name string `json:"logging_name"`
		Spec Spec   `json:"tensor_spec"`
	}
	entries := make([]entry, len(outputs))
	for i, output := range outputs {
		entries[i] = entry(output)
	}
	text, err := json.MarshalIndent(entries, "", "  ")
	return append(text, '\n'), err
}

// AppendQuoted appends name as a JSON string, escaped as LLVM does it and encoding/json does not.
// Bytes that are not UTF-8 become U+FFFD.
func AppendQuoted(b []byte, name string) []byte {
	b = append(b, '"')
	for _, r := range name {
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case r == '\t':
			b = append(b, `\t`...)
		case r == '\n':
			b = append(b, `\n`...)
		case r == '\r':
			b = append(b, `\r`...)
		case r < ' ':
			b = fmt.Appendf(b, `\u%04x`, r)
		default:
			b = utf8.AppendRune(b, r)
		}
	}
	return append(b, '"')
}
