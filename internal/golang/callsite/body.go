package callsite

// A Body summarizes a function before any inlining. Its fields have fixed sizes,
// so that encoding/binary can put it in export data. [Features] explains them.
type Body struct {
	Nodes, Bytes, ColdBytes, ClosureBytes       int32
	Calls, SmallCalls, IndirectCalls, Helpers   int32
	Branches, Loops, Returns, Panics            int32
	Loads, Stores, Barriers, Bounds, Arithmetic int32
	Allocs, Globals, Unsafe                     int32
	LocalWords, ResultWords                     int32
	Fresh, Fails                                bool
	Kind                                        Kind
	Params                                      [6]Param
	Home                                        Home
}

// A Kind says how a function is declared.
type Kind uint8

// The kinds of function.
const (
	Function Kind = iota
	PointerMethod
	ValueMethod
	Literal
	Instance
	Wrapper
)

// A Param says what a body does with a parameter.
type Param struct {
	Uses uint8
	// Called is set if the body calls it or one of its interface's methods, or asserts its type.
	Called bool
	// Guards is the estimated size of the code that only runs for some of its values.
	Guards uint16
}

// Home is what only a function's own package can tell. It is zero for a shared body, which has no such package.
type Home struct {
	Calls, Values, Funcs int32
	Reach                Reach
	Boxed, Dispatched    bool
	Standard             bool
}

// Reach says who can name a function.
type Reach uint8

// The reaches, from the shortest.
const (
	Private      Reach = iota
	HiddenMethod       // an exported method of an unexported type
	Internal           // exported from an internal package
	Public
)

// A Use says what becomes of a call's result.
type Use uint8

// The uses of a result.
const (
	Discarded Use = iota
	Assigned
	Returned
	Tested
	Passed
	Selected
	Computed
)

// A Place describes where a call stands in the caller, through any inlined calls.
type Place struct {
	LoopDepth, BranchDepth, Cases  int
	ErrorPath, PanicPath, ExitPath bool
	Use                            Use
	LiveWords                      int
}

// A Context describes a call's arguments and its surroundings.
type Context struct {
	Place
	ArgWords, ConstArgs, UnusedWords int
	KnownArgs, AddressArgs           int
	FreshArgs, DevirtualizedArgs     int
	FoldedBytes                      int

	// The rest depends on the package being compiled.
	Imported               bool
	Callers, CallsInCaller int
}
