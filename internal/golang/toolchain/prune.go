package toolchain

// This file leaves out of a tool what the usual targets never run, which is half the cost of building package ssa.
//
// A tool comes in two forms. The pruned one serves amd64, arm64 and wasm. The whole one is built only for
// another architecture, or for GOEXPERIMENT=simd. Both give the same output, so they share Go's build cache.
//
// Pruning fails closed. What is left of a back end panics, and an operation without its rules
// and its row in the table of opcodes gets through neither lowering nor the back end.

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

var (
	usualArchitectures = []string{"amd64", "arm64", "wasm"}
	// otherAssemblers are the packages in cmd/internal/obj that the usual architectures do not need.
	otherAssemblers = []string{"arm", "loong64", "mips", "ppc64", "riscv", "s390x"}
)

// A cut prunes some files. Its fields are regular expressions, and it has one of the last two.
type cut struct {
	files string // their paths in GOROOT/src
	// stubs names what other files use. The bodies of those functions become a panic, and all else in the file goes.
	stubs string
	// drop names the functions, cases and rows of tables that go. So do the rows for other assemblers.
	drop string
}

// vectorOperations matches those of package simd: generic ones such as AddInt8x16, and amd64's such as VPADDB128.
const vectorOperations = `(Int|Uint|Float|Mask|Vec)\d+x\d+|(^|AMD64)V\w+(128|256|512)`

var cuts = []cut{
	{files: `^cmd/\w+/internal/(arm|loong64|mips|mips64|ppc64|riscv64|s390x|x86)/`, stubs: `^Init$`},
	{files: `/ssa/rewrite(386|ARM|LOONG64|MIPS|MIPS64|PPC64|RISCV64|S390X)[a-z]*\.go$`, stubs: `^rewrite[^_]+$`},
	{files: `/(amd64|arm64|ssagen)/simd(ssa|(AMD64|ARM64)?intrinsics)\.go$`, stubs: `^(ssaGenSIMDValue|simd\w*Intrinsics|simdPackage)$`},
	{files: `/ssa/(opGen|rewriteAMD64|rewriteARM64|rewriteWasm)\.go$`, drop: vectorOperations},
	// Package ssa names the types of s390x's operands, which are in other files than these.
	{files: `/obj/s390x/(asmz|listz|objz|vector)\.go$`, stubs: `^$`},
	// Only the compiler's own tests search for packages, which takes go/build and its parser.
	{files: `/(exportdata/exportdata|importer/gcimporter)\.go$`, drop: `^(FindPkg|lookupGorootExport|Import)$`},
}

// Target returns the toolchain with the form of its tools that a build needs. Getenv gives that build's variables.
func (t Toolchain) Target(getenv func(string) string) *Toolchain {
	usual := slices.Contains(usualArchitectures, cmp.Or(getenv("GOARCH"), runtime.GOARCH))
	t.whole = !usual || strings.Contains(getenv("GOEXPERIMENT"), "simd")
	return &t
}

// cuts returns those that apply to the toolchain's tools.
func (t *Toolchain) cuts() []cut {
	if t.whole {
		return nil
	}
	return cuts
}

// prune adds a tool's pruned files to an overlay. It starts from the overlay's text if a file is there already.
func (t *Toolchain) prune(tool *Tool, overlay map[string]string) error {
	src := os.DirFS(filepath.Join(t.root, "src"))
	var names []string
	for _, dirs := range []string{tool.internalDir() + "/*", "cmd/internal/obj/s390x", "internal/exportdata"} {
		found, _ := fs.Glob(src, dirs+"/*.go") // the pattern is well formed
		names = append(names, found...)
	}
	for _, c := range t.cuts() {
		files := regexp.MustCompile(c.files)
		for _, name := range names {
			if !files.MatchString(name) || strings.HasSuffix(name, "_test.go") {
				continue
			}
			stock, err := fs.ReadFile(src, name)
			if err != nil {
				return err
			}
			overlay[name], err = c.apply(cmp.Or(overlay[name], string(stock)))
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
}

// An edit puts other text in the place of a node.
type edit struct {
	node ast.Node
	text string
}

// apply returns what the cut leaves of a file.
func (c cut) apply(src string) (string, error) {
	file, err := parser.ParseFile(token.NewFileSet(), "", src, parser.SkipObjectResolution)
	if err != nil {
		return "", err
	}
	var edits []edit
	if c.stubs != "" {
		edits = keepStubs(file, regexp.MustCompile(c.stubs))
	} else {
		edits = dropNamed(file, regexp.MustCompile(c.drop))
	}
	edits = append(dropImports(file, edits), edits...)

	var pruned strings.Builder
	done := 0
	for _, e := range edits {
		pruned.WriteString(src[done : e.node.Pos()-file.FileStart])
		pruned.WriteString(e.text)
		done = int(e.node.End() - file.FileStart)
	}
	return pruned.String() + src[done:], nil
}

func keepStubs(file *ast.File, names *regexp.Regexp) (edits []edit) {
	for _, decl := range file.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && names.MatchString(fn.Name.Name) {
			edits = append(edits, edit{fn.Body, `{ panic("mlpolicy built this tool for other targets") }`})
		} else if !isImportOrNamed(decl, names) {
			edits = append(edits, edit{decl, ""})
		}
	}
	return edits
}

func isImportOrNamed(decl ast.Decl, names *regexp.Regexp) bool {
	group, ok := decl.(*ast.GenDecl)
	return ok && slices.ContainsFunc(group.Specs, func(spec ast.Spec) bool {
		value, ok := spec.(*ast.ValueSpec)
		return group.Tok == token.IMPORT || ok && names.MatchString(value.Names[0].Name)
	})
}

func dropNamed(file *ast.File, names *regexp.Regexp) (edits []edit) {
	ast.Inspect(file, func(n ast.Node) bool {
		// An empty row keeps the others at their indices.
		if row, ok := n.(*ast.CompositeLit); ok && row.Type == nil {
			if names.MatchString(nameOf(row)) || usesOtherAssembler(row) {
				edits = append(edits, edit{row, "{}"})
			}
			return false
		}
		if name := nameOf(n); name != "" && names.MatchString(name) {
			edits = append(edits, edit{n, ""})
			return false
		}
		return true
	})
	return edits
}

// nameOf returns the name of a function, of the one constant of a case, or of a row in a table. Otherwise it is "".
func nameOf(n ast.Node) string {
	switch n := n.(type) {
	case *ast.FuncDecl:
		return n.Name.Name
	case *ast.CaseClause:
		if len(n.List) == 1 {
			return types.ExprString(n.List[0])
		}
	case *ast.CompositeLit:
		if len(n.Elts) == 0 {
			return ""
		}
		if field, ok := n.Elts[0].(*ast.KeyValueExpr); ok {
			return strings.Trim(types.ExprString(field.Value), `"`)
		}
	}
	return ""
}

func usesOtherAssembler(row ast.Node) bool {
	for n := range ast.Preorder(row) {
		if slices.Contains(otherAssemblers, qualifier(n)) {
			return true
		}
	}
	return false
}

// qualifier returns the x of a node that is x.y, or else "".
func qualifier(n ast.Node) string {
	if selector, ok := n.(*ast.SelectorExpr); ok {
		if x, ok := selector.X.(*ast.Ident); ok {
			return x.Name
		}
	}
	return ""
}

// dropImports removes the imports that some edits leave without a use.
func dropImports(file *ast.File, made []edit) (edits []edit) {
	gone := make(map[ast.Node]bool)
	for _, e := range made {
		gone[e.node] = true
	}
	used := make(map[string]bool)
	ast.Inspect(file, func(n ast.Node) bool {
		used[qualifier(n)] = true
		return !gone[n]
	})
	for _, spec := range file.Imports {
		name := path.Base(strings.Trim(spec.Path.Value, `"`))
		if spec.Name != nil {
			name = spec.Name.Name
		}
		if !used[name] {
			edits = append(edits, edit{spec, `_ "unsafe"`}) // which costs nothing, and is valid in any form of import
		}
	}
	return edits
}
