// Package machine reads the machine code that Go's compiler makes, as far as the promises need it.
//
// An [Arch] reduces each instruction to where control goes next and a few traits. From those, a [Flow] finds a
// function's basic blocks, their dominators and its loops, in the same way for every architecture.
package machine

// An Arch knows the instructions of one architecture.
type Arch interface {
	// Decode returns the instructions of a function that starts at entry.
	Decode(code []byte, entry uint64) []Instruction
	// ReturnAddressBytes is the stack that a call takes beyond the frame of its callee.
	ReturnAddressBytes() int
}

// Archs has those that can be read, by GOARCH.
var Archs = map[string]Arch{"amd64": amd64{}, "arm64": arm64{}}

// An Instruction is at an offset in its function.
type Instruction struct {
	// Target is the address that a Call, Jump or Branch goes to, or that of an IndirectJump's table if it has one.
	// A Plain instruction has one if it only computes an address in the code nearby.
	Target uint64
	Offset uint32
	Kind   Kind
	Traits Traits
}

// A Kind says where control goes after an instruction.
type Kind uint8

const (
	Plain Kind = iota
	Nop
	Call
	IndirectCall
	Jump
	IndirectJump
	Branch // a conditional jump
	Return
	Trap
	Unknown // bytes that are no instruction
)

// Traits are a set of facts about an instruction.
type Traits uint8

const (
	// MayFault marks an access to memory outside the function's frame.
	MayFault Traits = 1 << iota
	// UsesFramePointer marks an address that is computed from the frame pointer.
	UsesFramePointer
	// SetsFramePointer marks a write to it.
	SetsFramePointer
	// CallsValue marks an IndirectCall that surely goes through a function value, and not through an interface.
	CallsValue
	// NoReturn marks a call after which control does not go on. An Arch cannot know that, so its user sets it.
	NoReturn
)

// Is reports whether the instruction has any of some traits.
func (in Instruction) Is(traits Traits) bool { return in.Traits&traits != 0 }

// IsCall reports whether it is a call of either kind.
func (in Instruction) IsCall() bool { return in.Kind == Call || in.Kind == IndirectCall }

// fallsThrough reports whether control can go on to the next instruction.
func (in Instruction) fallsThrough() bool {
	switch in.Kind {
	case Jump, IndirectJump, Return, Trap:
		return false
	}
	return !in.Is(NoReturn)
}
