package toolchain

// This file lists every change to the linker, and those to the packages runtime and reflect that go with them.

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
)

// linkPatches introduce the names that are declared under hook/linker/seams.
var linkPatches = []patch{
	{"ld/main.go", []anchor{
		{"Main", "deadcode(", "BeforeDeadcode.run(ctxt); $call; AfterDeadcode.run(ctxt)"},
		{"Main", "dwarfGenerateDebugInfo(", "BeforeDebugInfo.run(ctxt); $call"},
		{"Main", "ctxt.textbuildid(", "BeforeText.run(ctxt); $call"},
		{"Main", "ctxt.dodata(", "BeforeData.run(ctxt); $call"},
		{"Main", "ctxt.address(", "$call; AfterAddresses.run(ctxt)"},
		{"Main", "ctxt.layout(", "PlaceSegments(ctxt, $args)"},
	}},
	{"ld/deadcode.go", []anchor{
		{"flood", "relocs.At(i)", "$call; d.mark(AlsoReaches(d.ctxt, symIdx, isgotype, r), symIdx)"},
		{"flood", "r.Weak(", "$call || isgotype && Omits(d.ctxt, symIdx, i)"},
		{"deadcode", "m.isExported(", "$call && MayBeLookedUp(ctxt, m.src, m.r)"},
	}},
	{"ld/data.go", []anchor{
		{"assignAddress", "max(align,", "AlignFunction(ctxt, s, va, $call)"},
		{"address", every + "Rnd(int64(va), *FlagRound)", "StartSegment(ctxt, int64(va))"},
	}},
	{"ld/elf.go", []anchor{
		{"shsym", "datoff(", "offsetInFile($args)"},
		// Only the text must be stretched back to the start of its page, to hold the headers. Another segment would then overlap it in the file.
		{"fixElfPhdr", "int(e.Vaddr", "$call; if e.Flags&elf.PF_X == 0 { return }"},
	}},
	{"ld/pcln.go", []anchor{
		{"generateFilenameTabs", `state.addGeneratedSym(ctxt, "runtime.cutab"`,
			"func() loader.Sym { if PackFileTable == nil { return $call }; return state.addPackedFileTable(ctxt, funcs, fileOffsets, cuOffsets) }()"},
		{"pclntab", "state.generatePctab(", "if WriteTables == nil { $call }"},
		{"pclntab", "state.generateFunctab(", "if WriteTables == nil { $call } else { WriteTables(&Tables{state, $args}) }"},
	}},
	{"loader/loader.go", []anchor{
		{"IsTypelink", "l.SymAttr(", "l.originalAttr($args)"},
	}},
	{"wasm/asm.go", []anchor{
		{"asmb2", "writeSleb128(wfn, int64(len(hostImports))", "writeFuncIndex($args)"},
		{"asmb2", "writeTypeSec(", "fns = addStartFunc(ctxt, fns, &types); $call"},
		{"asmb2", "writeElementSec(", "writeStartSec(ctxt, len(hostImports)+len(fns)-1); $call"},
		{"asmb2", "writeDataSec(", "writePackedDataSec($args)"},
		{"writeMemorySec", "writeUleb128(ctxt.Out, initialSize", "initialSize = max(initialSize, packedEnd(wasmPageSize)); $call"},
	}},
}

// runtimeAddition has the functions that the linker's savings need in package runtime.
const runtimeAddition = "internal/golang/hook/linker/runtime/equal.go"

// RuntimeAddition returns the source of that file.
func RuntimeAddition() []byte {
	text, _ := fs.ReadFile(ourSource, runtimeAddition) // an embedded file cannot fail
	return text
}

// reflectPatches make a lookup fail if the linker dropped the method. They are named from the package's folder.
var reflectPatches = []patch{
	{"type.go", []anchor{{"Method", "t.typeOff(p.Mtyp)", "t.keptMethodType(p)"}}},
	{"value.go", []anchor{{"Method", "v.flag.ro(", "v.withKeptMethod(i).flag.ro()"}}},
}

// reflectChecks declares the names that reflectPatches introduce.
const reflectChecks = "internal/golang/hook/linker/reflect/kept.go"

// ReflectPlanVariable is the variable there that holds the name of the plan. The linker's flag -X sets it.
const ReflectPlanVariable = "reflect.planName"

// ReflectChecks returns the source of a file to add to package reflect, along with the edits of [PatchReflect].
func ReflectChecks() []byte {
	text, _ := fs.ReadFile(ourSource, reflectChecks) // an embedded file cannot fail
	return text
}

// PatchReflect returns the text of one of the files of package reflect, with any edits that it needs.
// Wherever the result is stored, positions in it are still those of the original.
func PatchReflect(path, text string) (_ string, err error) {
	name := strings.Replace(filepath.Base(path), ".cover.", ".", 1) // as the go command names a file with counters
	for _, patch := range reflectPatches {
		if patch.file != name {
			continue
		}
		text, err = patch.apply(text)
		if err != nil {
			return "", fmt.Errorf("cannot check the lookups of package reflect: %w", err)
		}
		if !strings.HasPrefix(text, "//line ") {
			text = "/*line " + path + ":1:1*/" + text
		}
	}
	return text, nil
}
