package ir

// This file reads what a C++ function's mangled name says about it. Package demangle turns the
// name into a tree, and we look at two things there: the qualified name of the function itself,
// and every identifier in the tree, which includes those of its template arguments and parameters.

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// A Name is what a function's mangled name says, by the Itanium C++ ABI.
type Name struct {
	// Standard is set for a function or a variable of the C++ standard library. It is not set for what the compiler
	// makes for a class, such as its virtual table. callee_types depends on that, and models have been trained with it.
	Standard bool
	Template bool // it has template arguments, or one of its parameters' types does
	// It is a constructor or a destructor, or its name mentions one, as that of a lambda inside one does.
	Constructor, Destructor bool

	// Identifiers lists the namespaces, classes and the like that it mentions, outermost first. It leaves out std.
	Identifiers []string
	// Class is the class or namespace that the function is a member of. It is empty if either of them is a template.
	Class string
}

// ParseName reads a mangled name. Any other gives the zero Name.
func ParseName(mangled string) (n Name) {
	tree, err := demangle.ToAST(mangled)
	if err != nil || !strings.HasPrefix(mangled, "_Z") {
		return n
	}
	n.readQualifiedName(tree)

	// A name refers back to its earlier parts, so without this set the walk could take exponential time.
	seen := make(map[*demangle.Template]bool)
	tree.Traverse(func(node demangle.AST) (descend bool) {
		switch node := node.(type) {
		case *demangle.Name:
			if node.Name != "std" {
				n.Identifiers = append(n.Identifiers, node.Name)
			}
		case *demangle.Constructor:
			n.Constructor = true
		case *demangle.Destructor:
			n.Destructor = true
		case *demangle.Template:
			descend = !seen[node]
			seen[node], n.Template = true, true
			return descend
		}
		return true
	})
	return n
}

// readQualifiedName sets the fields that depend only on what the function is called and where it is declared.
func (n *Name) readQualifiedName(tree demangle.AST) {
	parts, isTemplate := qualifiedName(tree)
	outermost := identifier(parts[0])
	n.Standard = outermost == "std" || outermost == "__gnu_cxx"

	last := len(parts) - 1
	if last > 0 && !isTemplate {
		n.Class = identifier(parts[last-1])
	}
}

// qualifiedName returns the parts of a name such as db::File::Open, without any types or tags.
// It also reports whether one of the parts has template arguments.
func qualifiedName(node demangle.AST) (parts []demangle.AST, isTemplate bool) {
	switch node := node.(type) {
	case *demangle.Qualified:
		scope, scopeIsTemplate := qualifiedName(node.Scope)
		parts, isTemplate = qualifiedName(node.Name)
		return append(scope, parts...), isTemplate || scopeIsTemplate
	case *demangle.Template:
		parts, _ = qualifiedName(node.Name)
		return parts, true
	case *demangle.Typed:
		return qualifiedName(node.Name)
	case *demangle.TaggedName:
		return qualifiedName(node.Name)
	case *demangle.Constraint:
		return qualifiedName(node.Name)
	case *demangle.Clone: // a copy that the compiler made, with a suffix such as .1
		return qualifiedName(node.Base)
	}
	return []demangle.AST{node}, false
}

// identifier returns the text of a part of a name. An operator or a lambda has none.
func identifier(part demangle.AST) string {
	name, ok := part.(*demangle.Name)
	if !ok {
		return ""
	}
	return name.Name
}
