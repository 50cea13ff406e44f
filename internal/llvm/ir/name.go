package ir

import (
	"regexp"
	"strings"
)

// A Name is what a function's mangled name says, by the Itanium C++ ABI.
// It comes from one pass over the letters, not from demangling, and so is only nearly always right.
type Name struct {
	Standard    bool // it belongs to the C++ standard library
	Template    bool // it has template arguments, or one of its parameters' types does
	Constructor bool
	Destructor  bool

	// Identifiers lists the namespaces, classes and the like, in order.
	Identifiers []string
	// Class is the identifier of the class or namespace of a member that is no template, or else empty.
	Class string
}

var standardPrefix = regexp.MustCompile(`^_ZZ?N?[rVKRO]*(S[tabsiod]|9__gnu_cxx)`)

// ParseName reads a mangled name. Any other gives the zero Name.
func ParseName(mangled string) Name {
	rest, isMangled := strings.CutPrefix(mangled, "_Z")
	if !isMangled {
		return Name{}
	}
	n := Name{Standard: standardPrefix.MatchString(mangled)}
	inQualifiedName := strings.HasPrefix(rest, "N")
	for rest != "" {
		letter := rest[0]
		if isDigit(letter) {
			var identifier string
			identifier, rest = cutIdentifier(rest)
			n.Identifiers = append(n.Identifiers, identifier)
			continue
		}
		rest = rest[1:]
		hasNumber := rest != "" && isDigit(rest[0])
		switch {
		case letter == 'I':
			n.Template, inQualifiedName = true, false
		case letter == 'C' && hasNumber:
			n.Constructor, rest = true, rest[1:]
		case letter == 'D' && hasNumber:
			n.Destructor, rest = true, rest[1:]
		case strings.IndexByte("STA", letter) >= 0 && hasNumber: // a back reference, a parameter or an array's length
			_, rest, _ = strings.Cut(rest, "_")
		case letter == 'L' && !hasNumber: // a literal, whose value is no length
			_, rest, _ = strings.Cut(rest, "E")
		case letter == 'E' && inQualifiedName:
			n.Class, inQualifiedName = n.enclosing(), false
		}
	}
	return n
}

// enclosing returns the class of the member whose qualified name has just been read.
func (n *Name) enclosing() string {
	scopes := n.Identifiers
	if !n.Constructor && !n.Destructor && len(scopes) > 1 { // those have no identifier of their own
		scopes = scopes[:len(scopes)-1]
	}
	if len(scopes) == 0 {
		return ""
	}
	return scopes[len(scopes)-1]
}

// cutIdentifier reads a length and that many letters.
func cutIdentifier(text string) (identifier, rest string) {
	length := 0
	for text != "" && isDigit(text[0]) {
		length = min(10*length+int(text[0]-'0'), len(text))
		text = text[1:]
	}
	length = min(length, len(text))
	return text[:length], text[length:]
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
