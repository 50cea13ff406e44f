//go:build mlpolicy_hook

// Package linker runs inside cmd/link, and leaves out of a binary what costs bytes and serves nothing.
//
// It is compiled only through the overlay that package toolchain writes. Each folder in seams adds a file to a package
// of the linker, which declares what the patched calls are redirected to, and does as stock until a saving says otherwise.
// No saving costs time that matters, so no model is asked about them. Each keeps the stock form where it does not apply.
package linker

import (
	"fmt"
	"internal/bisect"
	"iter"
	"log"

	"cmd/link/internal/loader"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// savings lists them by the names that a bisection prints, each with the function that plugs it in.
// Within a stage of the link they run in this order.
var savings = []struct {
	name    string
	install func()
}{
	{"types of which only the layout is used", installLayoutTypes},
	{"entries of methods that no interface has", installDeadMethods},
	{"comparisons that only reflection can make", installSharedEquality},
	{"routines of outlining", installJoinedRoutines},
	{"order of functions", installFunctionOrder},
	{"alignment of data", installDataAlignment},
	{"strings inside other strings", installSharedStrings},
	{"tables of functions", installTables},
	{"table of files", installFileTable},
	{"padding between segments", installSegments},
	{"order of WebAssembly's functions", installCallOrder},
	{"zeros in WebAssembly's memory", installSparseMemory},
}

// Install makes the linker follow the settings that package gotool prepared. It has no use for a compiled-in model.
func Install(any) {
	if err := install(); err != nil {
		log.SetFlags(0)
		log.Fatalf("mlpolicy: loading the policy: %v", err)
	}
}

func install() error {
	settings, err := wire.ReadLink()
	if err != nil {
		return err
	}
	matcher, err := bisect.New(settings.Bisect)
	if err != nil {
		return err
	}
	if settings.PacksFunctions {
		installFunctionAlignment()
	}
	installReflectLines(settings.Reflect)
	for _, saving := range savings {
		id := wire.BisectID(symbol.NameID(saving.name), false)
		if matcher.ShouldPrint(id) {
			fmt.Println("# the linker's saving on the", saving.name, bisect.Marker(id))
		}
		if matcher.ShouldEnable(id) {
			saving.install()
		}
	}
	installFirstName()
	installAliases()
	return nil
}

// reachable yields the symbols that go into the binary.
func reachable(ldr *loader.Loader) iter.Seq[loader.Sym] {
	return func(yield func(loader.Sym) bool) {
		for s := loader.Sym(1); s < loader.Sym(ldr.NSym()); s++ {
			if ldr.AttrReachable(s) && !yield(s) {
				return
			}
		}
	}
}

// relocations yields those of a symbol, with their indexes.
func relocations(ldr *loader.Loader, s loader.Sym) iter.Seq2[int, loader.Reloc] {
	return func(yield func(int, loader.Reloc) bool) {
		relocs := ldr.Relocs(s)
		for i := range relocs.Count() {
			if !yield(i, relocs.At(i)) {
				return
			}
		}
	}
}
