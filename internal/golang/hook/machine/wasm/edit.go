//go:build mlpolicy_hook

package wasm

// This file moves code between the compiler's symbols and the rest of the package.

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"cmd/compile/internal/base"
	"cmd/compile/internal/gc"
	"cmd/compile/internal/objw"
	"cmd/internal/goobj"
	"cmd/internal/obj"
	"cmd/internal/objabi"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
)

// Edit does nothing, because all forms are made from the encoded function.
func (Arch) Edit(*form.Func) {}

// Rewrite makes the compact forms of a function.
func (Arch) Rewrite(f *form.Func) {
	s := f.Sym
	stock := Body{Code: s.P}
	for _, r := range s.R {
		if isMarker(r) {
			continue
		}
		if r.Type != objabi.R_CALL && r.Type != objabi.R_ADDR {
			return
		}
		stock.Relocations = append(stock.Relocations, Relocation{int(r.Off), r.Type == objabi.R_CALL, symbolOf(r.Sym), r.Add})
	}
	compact, ok := Rewrite(symbolOf(s), stock, f.Compact)
	if ok && !(s.NoSplit() && callsBelow(compact, s.Size)) {
		setBody(s, compact)
	}
}

// callsBelow reports whether a call is at an offset below some PC. The linker's check of nosplit functions takes
// such offsets for PCs, and follows only those calls. The stock code has none, and the runtime might not pass with more.
func callsBelow(body Body, pc int64) bool {
	return slices.ContainsFunc(body.Relocations, func(r Relocation) bool { return r.IsCall && int64(r.Offset) < pc })
}

// isMarker reports whether a relocation only tells the linker what to keep.
func isMarker(r obj.Reloc) bool { return r.Siz == 0 }

func symbolOf(s *obj.LSym) *Symbol { return &Symbol{Name: s.Name, Linked: s} }

func setBody(s *obj.LSym, body Body) {
	s.P = body.Code
	s.R = slices.DeleteFunc(s.R, func(r obj.Reloc) bool { return !isMarker(r) })
	for _, r := range body.Relocations {
		target, ok := r.Symbol.Linked.(*obj.LSym)
		if !ok {
			target = base.Ctxt.Lookup(r.Symbol.Name)
		}
		kind := objabi.R_ADDR
		if r.IsCall {
			kind = objabi.R_CALL
		}
		s.AddRel(base.Ctxt, obj.Reloc{Type: kind, Off: int32(r.Offset), Siz: 1, Sym: target, Add: r.Addend})
	}
}

// DefineRoutines defines them all. The linker drops those that nothing calls.
func (Arch) DefineRoutines() {
	for _, routine := range Routines() {
		form.DefineRoutine(routine.Name, func(pp *objw.Progs) { pp.Prog(obj.ARET) })
		s := base.Ctxt.Lookup(routine.Name)
		setBody(s, routine.Body())

		// An object file has a function's signature only if the function is exported.
		signature := &obj.WasmExport{WasmFuncType: obj.WasmFuncType{Params: fields(routine.Params), Results: fields(routine.Results)}}
		signature.CreateAuxSym()
		s.Func().WasmExport = signature
	}
	writeObject := gc.WriteObject
	gc.WriteObject = func(write func()) {
		writeObject(write)
		if err := unexport(cmp.Or(base.Flag.LinkObj, base.Flag.LowerO)); err != nil {
			base.Errorf("mlpolicy: %v", err)
		}
	}
}

func fields(kinds []ValueType) (fields []obj.WasmField) {
	for _, kind := range kinds {
		fields = append(fields, obj.WasmField{Type: map[ValueType]obj.WasmFieldType{I32: obj.WasmI32, I64: obj.WasmI64}[kind]})
	}
	return fields
}

// unexport takes back, in the package's archive, that the routines are exported. They keep their signatures.
func unexport(path string) error {
	archive, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	start := bytes.Index(archive, []byte(goobj.Magic))
	if start < 0 {
		return errors.New(path + " has no object file")
	}
	object := goobj.NewReaderFromBytes(archive[start:], false)
	for i := range object.NSym() + object.NHashed64def() + object.NHasheddef() + object.NNonpkgdef() {
		if symbol := object.Sym(uint32(i)); strings.HasPrefix(symbol.Name(object), routinePrefix) {
			symbol.SetFlag2(symbol.Flag2() &^ goobj.SymFlagWasmExport)
		}
	}
	return os.WriteFile(path, archive, 0o666)
}
