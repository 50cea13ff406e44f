//go:build mlpolicy_hook

package host

// This file names functions as plans and profiles do, which is not always as the compiler does.

import (
	"os"
	"strings"

	"cmd/compile/internal/base"
	"cmd/compile/internal/ir"
	"cmd/compile/internal/types"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
)

// Named returns a description with only the names. A command's functions have the same ones in its tests.
func Named(fn *ir.Func) *callsite.Func {
	pkg := fn.Sym().Pkg
	f := &callsite.Func{Package: pkg.Path, Name: FullName(fn), TestPackage: commandPath(pkg)}
	if rest, ok := strings.CutPrefix(f.Name, pkg.Prefix+"."); ok && f.TestPackage != "" {
		f.Package, f.Name = "main", "main."+rest
	}
	return f
}

// commandPath returns the import path of a package main, and "" for any other.
func commandPath(pkg *types.Pkg) string {
	switch {
	case pkg.Path == "main": // only the go command knows
		path, _, _ := strings.Cut(os.Getenv("TOOLEXEC_IMPORTPATH"), " ")
		return path
	case pkg.Name == "main": // compiled for its tests
		return pkg.Path
	}
	return ""
}

// FullName leaves out the hash by which Go 1.27 tells copies of a function literal apart.
func FullName(fn *ir.Func) string {
	name := ir.LinkFuncName(fn)
	if fn.OClosure != nil {
		if before, rest, ok := strings.Cut(name, "#"); ok {
			_, after, _ := strings.Cut(rest, "#")
			return before + after
		}
	}
	return name
}

// IsStandard reports whether a package is in the standard library, as far as the one being compiled can tell.
func IsStandard(pkg *types.Pkg) bool {
	return base.Flag.Std && pkg.Path != "main" && !strings.HasPrefix(pkg.Path, "cmd/")
}
