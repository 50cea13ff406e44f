//go:build mlpolicy_hook

package reflect

// This file joins package reflect when a plan has reflect lines, under which the linker drops the methods that they do
// not name. A dropped method keeps its name and its index, so NumMethod and Implements answer as they did.
// Every lookup ends in Type.Method or Value.Method, which call the functions here.

// The go command offers only the packages that the rest of package reflect imports.
import (
	"internal/abi"
	"internal/bytealg"
	"unsafe"
)

// planName is set by the linker.
var planName string

// keptMethodType returns the type of one of t's methods, and panics if the method was dropped.
//
//go:noinline
func (t *rtype) keptMethodType(m abi.Method) *abi.Type {
	typ := t.typeOff(m.Mtyp)
	if typ == nil || t.isDropped(uintptr(t.textOff(m.Ifn))) || t.isDropped(uintptr(t.textOff(m.Tfn))) {
		t.panicDropped(t.nameOff(m.Name).Name())
	}
	return typ
}

// withKeptMethod returns v, and panics if its method with that index was dropped.
//
//go:noinline
func (v Value) withKeptMethod(i int) Value {
	t := toRType(v.typ())
	if t.Kind() != Interface {
		t.keptMethodType(t.exportedMethods()[i])
		return v
	}
	name := t.nameOff((*interfaceType)(unsafe.Pointer(t)).Methods[i].Name)
	table := (*nonEmptyInterface)(v.ptr).itab
	if name.IsExported() && t.isDropped(unsafe.Slice(&table.Fun[0], i+1)[i]) {
		toRType(table.Type).panicDropped(name.Name())
	}
	return v
}

// isDropped reports whether code is the function that the linker puts in the place of a method.
func (t *rtype) isDropped(code uintptr) bool {
	const droppedOffset = -1
	return code == uintptr(t.textOff(droppedOffset))
}

func (t *rtype) panicDropped(method string) {
	named, before, after := t, ".", "."
	if t.Kind() == Pointer {
		named, before, after = toRType(t.common().Elem()), ".(*", ")."
	}
	name := named.Name()
	if arguments := bytealg.IndexByteString(name, '['); arguments >= 0 {
		name = name[:arguments]
	}
	pattern := named.PkgPath() + before + name + after + method
	if name == "" {
		pattern = "...." + method // only a wildcard can stand for a type that has no name
	}
	panic("reflect: method " + method + " of " + t.String() + " was left out of this program by the reflect lines of " + planName +
		`; to keep it, add the line "reflect func ` + pattern + `" there, in place of any "reflect none"`)
}
