package toolchain

// This file patches a tool's source. It finds each call by parsing, so the patch outlasts changes to
// the lines around it. It fails unless exactly one call matches, so a new release of Go cannot be patched wrongly in silence.

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"
)

// An anchor is one call in a tool's source that is redirected to the hook.
type anchor struct {
	fn   string // the function or method that makes the call
	call string // how the call's text begins; exactly one in fn may match, unless this starts with [every]
	with string // its replacement, in which $call is the whole call and $args its arguments
}

// every starts the text of an anchor that stands for all the calls that match, of which there must be some.
const every = "every "

// A patch is all the anchors in one file, which is named from the tool's folder "internal".
type patch struct {
	file    string
	anchors []anchor
}

// apply returns the text of the patch's file with all its anchors spliced in.
func (p patch) apply(src string) (_ string, err error) {
	for _, anchor := range p.anchors {
		src, err = anchor.splice(src)
		if err != nil {
			return "", fmt.Errorf("%s: %w", p.file, err)
		}
	}
	return src, nil
}

// splice returns src with the anchor's call replaced. Line numbers stay as they were.
func (a anchor) splice(src string) (string, error) {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "", src, parser.SkipObjectResolution)
	if err != nil {
		return "", err
	}
	offset := func(pos token.Pos) int { return fset.Position(pos).Offset }
	prefix, all := strings.CutPrefix(a.call, every)
	var found []*ast.CallExpr
	for _, decl := range file.Decls {
		if fn, ok := decl.(*ast.FuncDecl); !ok || fn.Name.Name != a.fn {
			continue
		}
		for n := range ast.Preorder(decl) {
			if call, ok := n.(*ast.CallExpr); ok && strings.HasPrefix(src[offset(call.Pos()):offset(call.End())], prefix) {
				found = append(found, call)
			}
		}
	}
	if len(found) == 0 || len(found) > 1 && !all {
		return "", fmt.Errorf("%s has %d calls like %q, not one", a.fn, len(found), a.call)
	}
	for _, call := range slices.Backward(found) {
		start, end := offset(call.Pos()), offset(call.End())
		fill := strings.NewReplacer("$call", src[start:end], "$args", src[offset(call.Lparen)+1:offset(call.Rparen)])
		src = src[:start] + fill.Replace(a.with) + src[end:]
	}
	return src, nil
}
