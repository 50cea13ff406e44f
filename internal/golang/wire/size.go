package wire

// SizesMember names the member of a package's archive that holds a JSON list of [Size].
const SizesMember = "mlpolicy_sizes"

// A Size is what a function, with its function literals, adds to a binary that keeps it.
type Size struct {
	// Name and Literals are as in a [Decision]. Symbol is the linker's name, which go:linkname can change.
	Name, Symbol string
	Literals     []string `json:",omitempty"`
	// Bytes has the mean padding, which is a better guide to similar code. Bytes+Slack has the actual.
	Bytes, Slack int
}
