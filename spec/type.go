package spec

import (
	"fmt"
	"reflect"
	"strings"
)

// A Type is the element type of a tensor. The zero Type is not valid.
type Type uint8

// The element types, in LLVM's order.
const (
	Float32 Type = iota + 1
	Float64
	Int8
	Uint8
	Int16
	Uint16
	Int32
	Uint32
	Int64
	Uint64
)

// Element is the set of Go types that a tensor can hold.
type Element interface {
	float32 | float64 | int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64
}

// types is the one list from which every property of a Type derives.
var types = [...]struct {
	name string // in LLVM's JSON
	kind reflect.Kind
	size int
}{
	{name: "invalid"},
	Float32: {"float", reflect.Float32, 4},
	Float64: {"double", reflect.Float64, 8},
	Int8:    {"int8_t", reflect.Int8, 1},
	Uint8:   {"uint8_t", reflect.Uint8, 1},
	Int16:   {"int16_t", reflect.Int16, 2},
	Uint16:  {"uint16_t", reflect.Uint16, 2},
	Int32:   {"int32_t", reflect.Int32, 4},
	Uint32:  {"uint32_t", reflect.Uint32, 4},
	Int64:   {"int64_t", reflect.Int64, 8},
	Uint64:  {"uint64_t", reflect.Uint64, 8},
}

// TypeOf returns the Type whose elements are Ts.
func TypeOf[T Element]() Type {
	t := Float32
	for types[t].kind != reflect.TypeFor[T]().Kind() {
		t++
	}
	return t
}

// String returns LLVM's name for t, such as "int64_t".
func (t Type) String() string { return types[t].name }

// Kind returns the kind of t's Go type.
func (t Type) Kind() reflect.Kind { return types[t].kind }

// Size returns the size of one element in bytes.
func (t Type) Size() int { return types[t].size }

// IsFloat reports whether t is Float32 or Float64.
func (t Type) IsFloat() bool { return t == Float32 || t == Float64 }

// IsUnsigned reports whether t is an unsigned integer type.
func (t Type) IsUnsigned() bool { return t.Kind() >= reflect.Uint8 && t.Kind() <= reflect.Uint64 }

// ParseType returns the Type that LLVM calls name.
func ParseType(name string) (Type, error) {
	var names []string
	for t := Float32; t.valid(); t++ {
		if t.String() == name {
			return t, nil
		}
		names = append(names, t.String())
	}
	return 0, fmt.Errorf("unknown type %q; the types are %s", name, strings.Join(names, ", "))
}

func (t Type) valid() bool { return t != 0 && int(t) < len(types) }
