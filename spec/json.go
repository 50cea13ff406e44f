package spec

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

// fromValue works on a map because encoding/json would match a struct's keys in any case, and LLVM does not.
func fromValue(value any) (Spec, error) {
	object, ok := value.(map[string]any)
	if !ok {
		return Spec{}, errors.New(`a tensor spec must be an object with the keys "name", "type", "port" and "shape"`)
	}
	name, err := field[string](object, "name", "a string")
	if err != nil {
		return Spec{}, fmt.Errorf("tensor spec: %w", err)
	}
	s := Spec{Name: name}
	if err := s.setLayout(object); err != nil {
		return s, fmt.Errorf("tensor %q: %w", s.Name, err)
	}
	return s, s.Validate()
}

// setLayout sets the type, the port and the shape.
func (s *Spec) setLayout(object map[string]any) error {
	name, err := field[string](object, "type", "a string")
	if err != nil {
		return err
	}
	s.Type, err = ParseType(name)
	if err != nil {
		return err
	}
	port, err := field[float64](object, "port", "an integer")
	if err != nil {
		return err
	}
	s.Port, err = integer("port", port)
	if err != nil {
		return err
	}
	shape, err := field[[]any](object, "shape", "an array of integers")
	if err != nil {
		return err
	}
	s.Shape = make([]int, len(shape))
	for i, value := range shape {
		dim, ok := value.(float64)
		if !ok {
			return errors.New(`"shape" must be an array of integers`)
		}
		s.Shape[i], err = integer("dimension", dim)
		if err != nil {
			return err
		}
	}
	return nil
}

// field returns an object's value for key. Want describes a T, for the error.
func field[T any](object map[string]any, key, want string) (T, error) {
	value, present := object[key]
	typed, ok := value.(T)
	if !present {
		return typed, fmt.Errorf("the key %q is missing", key)
	}
	if !ok {
		return typed, fmt.Errorf("%q must be %s", key, want)
	}
	return typed, nil
}

// integer accepts 2.0 as well as 2, as LLVM does.
func integer(what string, x float64) (int, error) {
	if x != math.Trunc(x) {
		return 0, fmt.Errorf("%s %v is not an integer", what, x)
	}
	if math.Abs(x) > math.MaxInt32 {
		return 0, fmt.Errorf("%s %s is too large", what, strconv.FormatFloat(x, 'f', -1, 64))
	}
	return int(x), nil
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
	object, ok := value.(map[string]any)
	if !ok {
		return Named{}, errors.New(`expected an object with the keys "logging_name" and "tensor_spec"`)
	}
	name, err := field[string](object, "logging_name", "a string")
	if err != nil {
		return Named{}, err
	}
	tensor, err := field[map[string]any](object, "tensor_spec", "an object")
	if err != nil {
		return Named{}, fmt.Errorf("%s: %w", name, err)
	}
	s, err := fromValue(tensor)
	if err != nil {
		return Named{}, fmt.Errorf("%s: %w", name, err)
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
