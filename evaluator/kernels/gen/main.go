// Gen writes the kernels' assembly, and their transcendental functions, into the folder that its argument names.
// It is a module of its own so that users do not depend on avo.
package main

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
)

func main() {
	for name, text := range map[string][]byte{"avx_amd64.s": amd64(), "neon_arm64.s": arm64(), "functions.go": portableFunctions()} {
		check(os.WriteFile(filepath.Join(os.Args[1], name), text, 0o666))
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func amd64() []byte {
	a := newAsm()
	a.cpuFeatures()
	a.commonKernels()
	a.wide = true
	a.wideningKernels("AVX512")
	return printed(a.compile())
}

func arm64() []byte {
	a := newAsm()
	a.neon = true
	a.commonKernels()
	file := a.compile()
	code := translate(file)
	file.Sections = slices.DeleteFunc(file.Sections, func(s ir.Section) bool {
		_, isFunction := s.(*ir.Function)
		return isFunction
	})
	return append(printed(file), code...)
}

func newAsm() asm {
	a := asm{Context: build.NewContext(), words: make(map[uint32]operand.Mem)}
	a.ConstraintExpr("!purego")
	a.tailMasks, a.setBits = a.tailMaskTable(), a.setBitsTable()
	return a
}

// commonKernels emits what every CPU with vectors runs.
func (a asm) commonKernels() {
	a.mapKernel()
	a.argMaxKernels()
	a.integerKernels()
	a.wideningKernels("Asm")
}

// wideningKernels emits those that gain from wider vectors.
func (a asm) wideningKernels(suffix string) {
	a.columnsKernel("columns" + suffix)
	a.rowKernel("row" + suffix)
	a.rowsKernel("rows" + suffix)
	a.rankKernel("rank" + suffix)
	a.descendKernel("descend" + suffix)
}

// compile allocates the registers.
func (a asm) compile() *ir.File {
	file, err := a.Result()
	check(err)
	file.Includes = append(file.Includes, "go_asm.h")
	check(pass.Compile.Execute(file))
	return file
}

func printed(file *ir.File) []byte {
	text, err := printer.NewGoAsm(printer.Config{Name: "gen"}).Print(file)
	check(err)
	return text
}
