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
	a.mapKernel()
	a.argMaxKernel()
	tail := a.tailMasks()
	a.networkKernel("networkAVX2", tail)
	a.rankKernel()
	a.descendKernel("descendAVX2")
	a.wide = true
	a.descendKernel("descendAVX512")
	a.networkKernel("networkAVX512", tail)

	file, err := a.Result()
	check(err)
	file.Includes = append(file.Includes, "go_asm.h")
	check(pass.Compile.Execute(file))
	text, err := printer.NewGoAsm(printer.Config{Name: "gen"}).Print(file)
	check(err)
	return text
}
