// Package protobuf reads protocol buffers in place, by field number.
//
// Generated code for ONNX's and TensorFlow's schemas would register its types as the program
// starts, and mlpolicy starts once for each file that is compiled.
// Bad input fails through [graph.Failf], so callers defer [graph.Recover].
package protobuf

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// Corrupt is the error message for bad input.
const Corrupt = "the file is truncated or corrupt"

// A Field is a field's number in its schema.
type Field = protowire.Number

// A Message is an encoded protocol buffer, or the bytes of a string.
type Message []byte

// consumed checks a length that package protowire returned, which is negative for an error.
func consumed(n int) int {
	if n < 0 {
		graph.Failf(Corrupt)
	}
	return n
}

// next returns the field, the wire type and the encoding of m's first value, and the rest of m.
func (m Message) next() (f Field, wire protowire.Type, value, rest Message) {
	f, wire, n := protowire.ConsumeTag(m)
	m = m[consumed(n):]
	if wire == protowire.StartGroupType {
		graph.Failf(Corrupt)
	}
	n = consumed(protowire.ConsumeFieldValue(f, wire, m))
	value = m[:n]
	if wire == protowire.BytesType {
		value, _ = protowire.ConsumeBytes(value)
	}
	return f, wire, value, m[n:]
}

// Fields yields the encoding of every value in m, with its field.
func (m Message) Fields() iter.Seq2[Field, Message] {
	return func(yield func(Field, Message) bool) {
		for rest := m; len(rest) > 0; {
			f, _, value, after := rest.next()
			if !yield(f, value) {
				return
			}
			rest = after
		}
	}
}

// Messages yields the elements of a repeated field of messages or strings.
func (m Message) Messages(f Field) iter.Seq[Message] {
	return func(yield func(Message) bool) {
		for rest := m; len(rest) > 0; {
			number, wire, value, after := rest.next()
			if number == f && wire != protowire.BytesType {
				graph.Failf(Corrupt)
			}
			if number == f && !yield(value) {
				return
			}
			rest = after
		}
	}
}

// Message returns a field's last value, or nil if it is absent.
func (m Message) Message(f Field) Message {
	var last Message
	for value := range m.Messages(f) {
		last = value
	}
	return last
}

// String returns a field's last value, or "" if it is absent.
func (m Message) String(f Field) string { return string(m.Message(f)) }

// Map returns a field of the type map<string, M>.
func (m Message) Map(f Field) map[string]Message {
	const key, value = 1, 2
	entries := make(map[string]Message)
	for entry := range m.Messages(f) {
		entries[entry.String(key)] = entry.Message(value)
	}
	return entries
}

// Ints returns a repeated field of integers, packed or not.
func (m Message) Ints(f Field) []int64 { return AppendInts(nil, m.Packed(f)) }

// AppendInts appends the integers in one value of a field, which has several if it is packed.
func AppendInts(ints []int64, value []byte) []int64 {
	for len(value) > 0 {
		x, n := protowire.ConsumeVarint(value)
		value = value[consumed(n):]
		ints = append(ints, int64(x))
	}
	return ints
}

// Int returns a field's last value, or 0 if it is absent.
func (m Message) Int(f Field) int64 {
	ints := m.Ints(f)
	if len(ints) == 0 {
		return 0
	}
	return ints[len(ints)-1]
}

// Packed returns the encodings of a repeated field of numbers one after another, whether or not the file packs them.
func (m Message) Packed(f Field) (all []byte) {
	for number, value := range m.Fields() {
		if number == f {
			all = append(all, value...)
		}
	}
	return all
}
