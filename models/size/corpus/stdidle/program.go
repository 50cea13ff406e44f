package main

// This file reads which of the standard library's functions a program links, and which it runs.

import (
	"bytes"
	"debug/elf"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/cover"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

// A library has the functions of the standard library.
type library struct {
	byFile map[string][]function // by import path and file name, as in the counts
	has    map[string]bool
}

type function struct {
	name        string
	first, last int // lines
}

func readLibrary() *library {
	l := &library{byFile: make(map[string][]function), has: make(map[string]bool)}
	listing := json.NewDecoder(bytes.NewReader(sample.Must(exec.Command("go", "list", "-json", "std").Output())))
	for listing.More() {
		var pkg struct {
			ImportPath, Dir string
			GoFiles         []string
		}
		sample.Check(listing.Decode(&pkg))
		for _, file := range pkg.GoFiles {
			l.addFile(pkg.ImportPath, filepath.Join(pkg.Dir, file))
		}
	}
	return l
}

func (l *library) addFile(pkg, file string) {
	positions := token.NewFileSet()
	key := path.Join(pkg, filepath.Base(file))
	for _, decl := range sample.Must(parser.ParseFile(positions, file, nil, 0)).Decls {
		fn, ok := decl.(*ast.FuncDecl)
		// The literals in variables are named as if they were in init.
		if !ok || fn.Body == nil || fn.Name.Name == "init" {
			continue
		}
		name := pkg + "." + receiverOf(fn) + fn.Name.Name
		l.byFile[key] = append(l.byFile[key], function{name, positions.Position(fn.Pos()).Line, positions.Position(fn.End()).Line})
		l.has[name] = true
	}
}

var (
	typeArguments = regexp.MustCompile(`\[.*\]`)
	literalSuffix = regexp.MustCompile(`(\.(func|gowrap|deferwrap)\d+|-range\d+).*`)
)

// receiverOf returns what a symbol has between the package and a method's name.
func receiverOf(fn *ast.FuncDecl) string {
	if fn.Recv == nil {
		return ""
	}
	receiver := typeArguments.ReplaceAllString(types.ExprString(fn.Recv.List[0].Type), "")
	if strings.HasPrefix(receiver, "*") {
		return "(" + receiver + ")."
	}
	return receiver + "."
}

// A program has each function's share of all its code, and of all the statements that it ran. Literals count for the function around them.
type program struct{ code, statements map[string]float64 }

func (l *library) readProgram(counts, binary string) program {
	return program{code: l.readCode(binary), statements: l.readStatements(counts)}
}

func (l *library) readCode(binary string) map[string]float64 {
	file := sample.Must(elf.Open(binary))
	defer file.Close()
	shares := make(map[string]float64)
	total := float64(file.Section(".text").Size)
	for _, symbol := range sample.Must(file.Symbols()) {
		name := literalSuffix.ReplaceAllString(typeArguments.ReplaceAllString(symbol.Name, ""), "")
		if l.has[name] {
			shares[name] += float64(symbol.Size) / total
		}
	}
	return shares
}

func (l *library) readStatements(counts string) map[string]float64 {
	shares := make(map[string]float64)
	total := 0.0
	for _, file := range sample.Must(cover.ParseProfiles(counts)) {
		funcs := l.byFile[file.FileName]
		for _, block := range file.Blocks {
			ran := float64(block.Count) * float64(block.NumStmt)
			total += ran
			holds := func(f function) bool { return f.first <= block.StartLine && block.StartLine <= f.last }
			if i := slices.IndexFunc(funcs, holds); i >= 0 {
				shares[funcs[i].name] += ran
			}
		}
	}
	for name := range shares {
		shares[name] /= total
	}
	return shares
}
