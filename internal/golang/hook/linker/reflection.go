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
			kept = !*survey && f.keeps(ctxt.Symbols(), code)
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
func (f *methodFilter) keeps(ldr *loader.Loader, method loader.Sym) bool {
	return slices.ContainsFunc(withWrapped(ldr, method), func(fn loader.Sym) bool {
		pkg, name := splitMethod(ldr.SymName(fn))
		packages := []string{pkg}
		if pkg == "main" || pkg == f.command {
			packages = []string{"main", f.command}
		}
		named := func(pkg string) bool { return len(f.patterns.MatchMethod(pkg, name)) > 0 }
		return slices.ContainsFunc(packages, named) || isInTestFile(ldr, fn)
	})
}

// withWrapped returns a method and, if it is a wrapper, the methods of the same name that it calls or has inlined.
func withWrapped(ldr *loader.Loader, method loader.Sym) []loader.Sym {
	methods := []loader.Sym{method}
	name := lastName(ldr.SymName(method))
	add := func(callee loader.Sym) {
		if callee != 0 && !slices.Contains(methods, callee) && lastName(ldr.SymName(callee)) == name {
			methods = append(methods, callee)
		}
	}
	for i := 0; i < len(methods); i++ {
		info := ldr.FuncInfo(methods[i])
		if !info.Valid() || info.FuncID() != abi.FuncIDWrapper {
			continue
		}
		info.Preload()
		for node := range int(info.NumInlTree()) {
			add(info.InlTree(node).Func)
		}
		for _, r := range relocations(ldr, methods[i]) {
			if r.Type().IsDirectCall() {
				add(r.Sym())
			}
		}
	}
	return methods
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

// printSuggestions lists the methods that were refused, and whose names are words in the program's text.
// That includes any which stay for another reason, since a later edit may take the reason away.
func (f *methodFilter) printSuggestions(ldr *loader.Loader) {
	words := programWords(ldr)
	suggested := make(map[string]bool)
	for method := range f.kept {
		pkg, name := splitMethod(ldr.SymName(method))
		if pkg != "" && words[lastName(name)] {
			suggested[pkg+"."+name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(suggested)) {
		// A line for a method with a value receiver covers its pointer's too.
		if byValue := plan.OtherReceiver(name); !strings.Contains(name, "(*") || !suggested[byValue] {
			fmt.Println(wire.SurveyMark + name)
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
