// Gen writes the kernels' assembly, and their transcendental functions, into the folder that its argument names.
// It is a module of its own so that users do not depend on avo.
package main

import (
	"os"
	"path/filepath"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
)

func main() {
	for name, text := range map[string][]byte{"avx_amd64.s": avx(), "terms_arm64.s": neon(), "functions.go": portableFunctions()} {
		check(os.WriteFile(filepath.Join(os.Args[1], name), text, 0o666))
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func avx() []byte {
	a := asm{Context: build.NewContext(), words: make(map[uint32]operand.Mem)}
	a.ConstraintExpr("!purego")
	a.cpuFeatures()
	a.tailMasks, a.setBits = a.tailMaskTable(), a.setBitsTable()
	a.mapKernel()
	a.argMaxKernels()
	a.integerKernels()
	a.rankKernel()
	for _, vectors := range []string{"AVX2", "AVX512"} {
		a.wide = vectors == "AVX512"
		a.columnsKernel("columns" + vectors)
		a.networkKernel("row"+vectors, 1)
		a.networkKernel("pair"+vectors, 2)
		a.descendKernel("descend" + vectors)
	}

	file, err := a.Result()
	check(err)
	file.Includes = append(file.Includes, "go_asm.h")
	check(pass.Compile.Execute(file))
	text, err := printer.NewGoAsm(printer.Config{Name: "gen"}).Print(file)
	check(err)
	return text
}
