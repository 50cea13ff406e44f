package callsite

// A Holder describes a function whose blocks may be outlined.
type Holder struct {
	// Code counts machine instructions here, and its Verb is the plan's word on outlining.
	Code
	// Contents sums up those of all its blocks.
	Contents
	// Initializer is set if it initializes its package.
	Initializer bool
	// PinnedStack is set if it has no stack check or makes no call, so that there may be no room for a call.
	PinnedStack bool
}

// Contents counts what some machine code does. The features of outlining explain the fields.
type Contents struct {
	Strings, Prints, Allocations int
}

// A Block describes a basic block of machine code.
type Block struct {
	Holder *Holder
	// Number is its place among the blocks of its function.
	Number       int
	File         string
	Line, Column int

	Contents
	Instructions, Calls, LoopDepth, Rarity int
	Panics, MakesError, AfterError         bool
	SlowPath, Returns, Inlined             bool

	// Sites counts its sequences that would become calls if every block could be outlined, and Saving the bytes that they would save.
	Sites, Saving int
}
