//go:build mlpolicy_hook

package linker

// This file follows a plan's reflect lines.
//
// If a program may look up a method by a name that is not a constant, the stock linker keeps every exported method of
// every type that reaches an interface. Under reflect lines it keeps only those that they name. The folder reflect
// has what makes a lookup of any other fail. A program that loads Go code at run time still keeps them all.

import (
	"flag"
	"fmt"
	"go/token"
	"internal/abi"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"cmd/link/internal/ld"
	"cmd/link/internal/loader"

	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// ownCode is the last of a method's three relocations: its code for its own kind of receiver.
const ownCode = 2

// A methodFilter says which methods stay for reflection.
type methodFilter struct {
	patterns plan.Patterns
	// command is the import path of the program, or of the package that it tests.
	command string
	// kept has the answers so far, by the method's own code. The linker asks again in each of its rounds.
	kept map[loader.Sym]bool
}

func installReflectLines(lines plan.Plan) {
	survey := flag.Bool(wire.SurveyFlag, false, "link as under \"reflect none\", and list the dropped methods that the program's text names")
	command, _, _ := strings.Cut(os.Getenv("TOOLEXEC_IMPORTPATH"), " ")
	f := &methodFilter{lines.Patterns(), strings.TrimSuffix(command, ".test"), make(map[loader.Sym]bool)}
	ld.MayBeLookedUp = func(ctxt *ld.Link, typ loader.Sym, reloc int) bool {
		if len(lines) == 0 && !*survey {
			return true
		}
		relocs := ctxt.Symbols().Relocs(typ)
		code := relocs.At(reloc + ownCode).Sym()
		kept, ok := f.kept[code]
		if !ok {
			kept = !*survey && f.keeps(ctxt, typ, nameText(ctxt.Symbols(), relocs.At(reloc-1).Sym()))
			f.kept[code] = kept
		}
		return kept
	}
	ld.AfterDeadcode.Add(func(ctxt *ld.Link) {
		if *survey {
			f.printSuggestions(ctxt.Symbols())
		}
	})
}

// keeps reports whether the plan names a method. One that is promoted from an embedded field also goes by the name that
// it was declared with. The methods in test files are in no release, so test suites and mocks need no lines.
func (f *methodFilter) keeps(ctxt *ld.Link, typ loader.Sym, method string) bool {
	ldr := ctxt.Symbols()
	var forms []loader.Sym
	for _, t := range withEmbedded(ctxt, typ) {
		relocs := ldr.Relocs(t)
		for i := range relocs.Count() {
			if startsMethod(&relocs, i) && nameText(ldr, relocs.At(i).Sym()) == method {
				forms = append(forms, relocs.At(i+1+ownCode).Sym())
			}
		}
	}
	return slices.ContainsFunc(forms, func(fn loader.Sym) bool {
		pkg, name := splitMethod(ldr.SymName(fn))
		packages := []string{pkg}
		if pkg == "main" || pkg == f.command {
			packages = []string{"main", f.command}
		}
		named := func(pkg string) bool { return len(f.patterns.MatchMethod(pkg, name)) > 0 }
		return slices.ContainsFunc(packages, named) || isInTestFile(ldr, fn)
	})
}

// withEmbedded returns a type and those from which it may have methods: what it points to, the pointer to it,
// its embedded fields, and so on. The code of a promoted method cannot tell, since nothing may be left of its call.
func withEmbedded(ctxt *ld.Link, typ loader.Sym) []loader.Sym {
	ldr, at := ctxt.Symbols(), layoutOn(ctxt)
	types := []loader.Sym{typ}
	for next := 0; next < len(types); next++ {
		kind := abi.Kind(ldr.Data(types[next])[at.kind])
		afterEmbeddedName := false // a field is its name and then its type
		for _, r := range relocations(ldr, types[next]) {
			offset, target := int(r.Off()), r.Sym()
			if target == 0 {
				continue
			}
			related := offset == at.pointerTo || kind == abi.Pointer && offset == at.size || afterEmbeddedName
			if related && ldr.IsGoType(target) && !slices.Contains(types, target) {
				types = append(types, target)
			}
			afterEmbeddedName = kind == abi.Struct && strings.HasPrefix(ldr.SymName(target), namePrefix) && ldr.Data(target)[0]&embeddedFlag != 0
		}
	}
	return types
}

func lastName(linkName string) string { return linkName[strings.LastIndexByte(linkName, '.')+1:] }

// localTypeNumber tells apart the types that are declared in functions.
var localTypeNumber = regexp.MustCompile(`·\d+`)

// splitMethod returns a method's package, which is empty if its type has no name, and its name as a plan has it.
func splitMethod(linkName string) (pkg, name string) {
	pkg = symbol.PackageOf(linkName)
	name = strings.TrimPrefix(symbol.PlainName(linkName), pkg+".")
	return pkg, localTypeNumber.ReplaceAllString(name, "")
}

func isInTestFile(ldr *loader.Loader, fn loader.Sym) bool {
	info := ldr.FuncInfo(fn)
	if !info.Valid() {
		return false
	}
	info.Preload()
	for i := range int(info.NumFile()) {
		if strings.HasSuffix(ldr.SymUnit(fn).FileTable[info.File(i)], "_test.go") {
			return true
		}
	}
	return false
}

// printSuggestions lists the methods that were refused, and whose names are words in the program's text, with the standard library's last.
// That includes any which stay for another reason, since a later edit may take the reason away.
func (f *methodFilter) printSuggestions(ldr *loader.Loader) {
	words := programWords(ldr)
	isStandard := make(map[string]bool) // of each method to suggest
	for method := range f.kept {
		pkg, name := splitMethod(ldr.SymName(method))
		if pkg != "" && words[lastName(name)] {
			full := pkg + "." + name
			isStandard[full] = isStandard[full] || ldr.IsStandard(method)
		}
	}
	for _, standard := range []bool{false, true} {
		for _, name := range slices.Sorted(maps.Keys(isStandard)) {
			// The line for a method with a value receiver covers its pointer's too.
			_, hasValueForm := isStandard[plan.OtherReceiver(name)]
			if isStandard[name] == standard && !(strings.Contains(name, "(*") && hasValueForm) {
				fmt.Println(wire.SurveyMark + name)
			}
		}
	}
}

// programWords returns the capitalized words in the strings and embedded files that are used outside the standard library.
func programWords(ldr *loader.Loader) map[string]bool {
	words, seen := make(map[string]bool), make(map[loader.Sym]bool)
	isSeparator := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for s := range reachable(ldr) {
		if ldr.IsStandard(s) {
			continue
		}
		for _, r := range relocations(ldr, s) {
			text := r.Sym()
			if text == 0 || seen[text] {
				continue
			}
			seen[text] = true
			if name := ldr.SymName(text); !strings.HasPrefix(name, stringPrefix) && !strings.Contains(name, ".gobytes.") {
				continue
			}
			for word := range strings.FieldsFuncSeq(string(ldr.Data(text)), isSeparator) {
				if token.IsExported(word) {
					words[word] = true
				}
			}
		}
	}
	return words
}
