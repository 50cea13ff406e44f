//go:build mlpolicy_hook

package runtime

// This file joins package runtime under every policy but stock. The linker may have a type's descriptor name
// the function here, in place of the one that the compiler wrote for that type (../equality.go).

import (
	"internal/abi"
	"internal/runtime/sys"
	"unsafe"
)

// equalByType is the code of a closure whose second word is the type.
// It must read that before anything can grow the stack, which would lose the closure.
//
//go:nosplit
func equalByType(p, q unsafe.Pointer) bool {
	closure := (*[2]*abi.Type)(unsafe.Pointer(sys.GetClosurePtr()))
	return partsEqual(closure[1], p, q)
}

// partsEqual compares two arrays or structs in the order that the Go spec gives, since a later part may panic.
func partsEqual(t *abi.Type, p, q unsafe.Pointer) bool {
	if array := t.ArrayType(); array != nil {
		for i := range array.Len {
			offset := i * array.Elem.Size_
			if !array.Elem.Equal(add(p, offset), add(q, offset)) {
				return false
			}
		}
		return true
	}
	for _, field := range t.StructType().Fields {
		if !field.Name.IsBlank() && !field.Typ.Equal(add(p, field.Offset), add(q, field.Offset)) {
			return false
		}
	}
	return true
}
