package wire

// This file holds the sizes of a package's functions, which the hook measures for training and tuning.

// SizesAttachment holds a JSON list of [Size].
const SizesAttachment = "sizes"

// A Size is what a function, with its function literals, adds to a binary that keeps it.
type Size struct {
	// Name and Literals are as [Decision.Func] has them. Symbol is the linker's name, which go:linkname can change.
	Name, Symbol string
	Literals     []string `json:",omitempty"`
	// Bytes counts the padding that such a function gets on average, which is the better guide
	// to similar code. Bytes+Slack counts the padding that this one really has.
	Bytes, Slack int
}
