package lto

// This file chooses among the forms that LLVM can give a function's machine code. None changes what the code does.
//
// The one that matters most is a frame pointer on x86-64. Without it, the table for unwinding needs a row for each
// push and pop, and -Oz loads small constants by pushing and popping them. Locals are also a byte nearer to %rbp than to %rsp.
// So all but small functions get one. The other forms pay too seldom for a rule, and only a plan asks for them.

import (
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/llvm/host"
	"github.com/mlpolicy/mlpolicy/internal/llvm/ir"
)

// leastForFrame is the number of LLVM's instructions from which a frame pointer pays for its prologue.
const leastForFrame = 20

func gainsByFrames(m *ir.Module) bool { return strings.HasPrefix(m.Triple, "x86_64") }

// Shape implements [host.Link].
func (l *Link) Shape(m *ir.Module) (attributes []host.Attribute, err error) {
	if err := l.check(m); err != nil {
		return nil, err
	}
	for _, f := range m.Functions {
		if f.Linkage == ir.Declared || !f.ForSize || !host.CanName(f.Name) {
			continue
		}
		l.instructions += f.Instructions
		set := func(key, value string) {
			attributes = append(attributes, host.Attribute{Function: f.Name, Key: key, Value: value})
		}
		// Assembly may use the register for something else.
		if gainsByFrames(m) && !f.FramePointer && !f.HasAssembly {
			set("frame-pointer", l.framePointer(f))
		}
		if f.Switches > 0 && !l.allows(JumpTables, f) {
			set("no-jump-tables", "true")
		}
		// A recursion may count on its tail calls to keep the stack small.
		if f.TailCalls > 0 && f.NoRecursion && !l.allows(TailCalls, f) {
			set("disable-tail-calls", "true")
		}
	}
	return attributes, nil
}

// IsSureToGain reports whether much code, and most of it, got a frame pointer.
// That saves several times what the policy has been seen to lose.
func (l *Link) IsSureToGain() bool {
	const muchCode = 5000 // instructions, or about 20 KB
	return l.framed > max(muchCode, l.instructions/2)
}

// allows reports whether a function may have a form that LLVM usually gives it.
func (l *Link) allows(aspect Aspect, f *ir.Function) bool {
	choice := Choice{aspect, l.Name(f.Name)}
	allowed := l.decide(choice, true)
	l.Shapes = append(l.Shapes, Line{choice, !allowed})
	return allowed
}

// framePointer returns the value of a function's attribute of that name.
func (l *Link) framePointer(f *ir.Function) string {
	const never, always, ifItCalls = "none", "all", "non-leaf"
	usual := never
	if (f.UnwindTable || !f.NoUnwind) && f.Instructions >= leastForFrame {
		usual = ifItCalls // which only the code generator knows for sure
		l.framed += f.Instructions
	}
	choice := Choice{Frame, l.Name(f.Name)}
	value := usual
	planned, isPlanned := l.Plan[choice]
	switch {
	case isPlanned && planned:
		value = always
	case isPlanned:
		value = never
	}
	if value != usual {
		l.heed(choice)
	}
	if value != always && (value == never || f.Calls == f.TailCalls) {
		l.Shapes = append(l.Shapes, Line{choice, true})
	}
	if value != never {
		l.Shapes = append(l.Shapes, Line{choice, false})
	}
	return value
}
