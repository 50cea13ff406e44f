package callsite

import (
	"slices"
	"strings"
)

// Traits are the facts about a function on which the rules depend.
type Traits uint32

const (
	// Shared marks a body that several packages compile, of which the linker keeps one:
	// a generic instance, a wrapper, or a function literal in either.
	Shared Traits = 1 << iota
	// MethodWrapper marks a method or method value that the compiler writes to call another method.
	MethodWrapper
	// PinsStack marks a function that is nosplit, norace or cgo_unsafe_args.
	PinsStack
	// HasPragma marks a function with any other directive that changes how its body is compiled, such as nocheckptr.
	HasPragma
	// HidesPointer marks a body that holds an address in a uintptr for longer than one expression.
	HidesPointer
	// ConstantTime marks cryptographic primitives, and the direct callers of crypto/subtle.
	ConstantTime
	// Runtime marks the runtime and the packages that are compiled as part of it.
	Runtime
	// LinkerMark marks a function whose calls steer the linker's removal of dead code.
	LinkerMark
	// ReadsTypes marks a body that may look into a type descriptor through an unsafe.Pointer.
	ReadsTypes
	// Small marks a body that the stock compiler keeps for inlining.
	Small
	// Planned marks a function that the plan leaves to the stock compiler.
	Planned
	// Kept marks a function whose symbol the plan keeps, for a debugger or a tracer.
	Kept
	// Traced marks a function of the standard library to which tracers are known to attach.
	Traced
	// Sampled marks a function that is [Hot] in the profile, and SampledInline one that is only [Seen].
	Sampled
	SampledInline
	// NearSampled marks every function of a package that is hot.
	NearSampled
	// Idle marks a function that is [Idle] in the profile.
	Idle

	// The rest are known only after escape analysis, and take in what the stock compiler inlines in the body.

	// HasLiteral marks a body with a function literal, or with an inlined call through a variable.
	HasLiteral
	// HasHotCall marks a body in which the compiler's own PGO inlined a call.
	HasHotCall
	// CallsOut marks a body that still makes a call, other than to the runtime.
	CallsOut
	// AppendsToStack marks a body with an append that starts in a buffer on the stack.
	AppendsToStack
	// Fuses marks a body that multiplies floating-point numbers, on a target that has fused multiply-add.
	Fuses
	// ChecksStack marks a function that is sure to have a stack check.
	ChecksStack
	// PassesCheck marks a body that calls such a function on every path.
	PassesCheck
)

const (
	// Inherited are the traits that a function literal takes from the function around it.
	Inherited = PinsStack | HasPragma | HidesPointer | ConstantTime | Planned | Sampled | Idle
	// Enclosing are the traits that a function takes from its literals,
	// which inlining copies along with it.
	Enclosing = HidesPointer | ConstantTime | ReadsTypes
	// Opaque are the traits that other packages learn of a function that they cannot inline.
	Opaque = HidesPointer | ChecksStack
)

// Is reports whether the function has any of the traits.
func (s *Summary) Is(traits Traits) bool { return s.Traits&traits != 0 }

// packages gives traits to whole trees of packages. The first match counts.
var packages = []struct {
	traits Traits
	roots  []string
}{
	{Runtime, []string{"runtime", "internal/runtime"}},
	{LinkerMark, []string{"hash/maphash"}},
	// These leave secret arithmetic to the packages below. Their functions that handle secrets are known by their calls of crypto/subtle.
	{0, []string{
		"crypto/tls", "crypto/x509",
		"golang.org/x/crypto/acme", "golang.org/x/crypto/cryptobyte", "golang.org/x/crypto/ocsp",
		"golang.org/x/crypto/openpgp", "golang.org/x/crypto/ssh",
	}},
	{ConstantTime, []string{
		"crypto", "golang.org/x/crypto",
		"filippo.io/bigmod", "filippo.io/edwards25519", "filippo.io/nistec", "github.com/cloudflare/circl",
	}},
}

// PackageTraits returns the traits of every function that a package defines.
func PackageTraits(path string) Traits {
	path = strings.TrimPrefix(strings.TrimPrefix(path, "cmd/"), "vendor/")
	under := func(root string) bool {
		rest, ok := strings.CutPrefix(path, root)
		return ok && (rest == "" || rest[0] == '/')
	}
	for _, p := range packages {
		if slices.ContainsFunc(p.roots, under) {
			return p.traits
		}
	}
	return 0
}

// NameTraits returns the traits that a function has for its name.
func NameTraits(path, name string) Traits {
	if path == "reflect" && (strings.HasSuffix(name, ".Method") || strings.HasSuffix(name, ".MethodByName")) {
		return LinkerMark
	}
	if isTraced(path, name) {
		return Traced
	}
	return 0
}

// HandlesSecrets reports whether a call into the package shows that the caller means to run in constant time.
func HandlesSecrets(path string) bool {
	return strings.HasPrefix(path, "crypto/") &&
		(strings.HasSuffix(path, "/subtle") || strings.HasSuffix(path, "/constanttime"))
}
