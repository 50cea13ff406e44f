package verify

// The promise of outlining. A function may call a routine in place of some of its instructions. This file reads each such
// call as what it stands for, so that the other checks see the stock flow: it is the call that ends the routine, if one does.

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/verify/machine"
)

// A routine is a sequence of outlined instructions. The linker joins many into one function.
type routine struct {
	holder *function
	// code ends with the first instruction that leaves it.
	code []machine.Instruction
}

// An outlinedCall is an instruction that calls a routine.
type outlinedCall struct {
	at int
	*routine
}

// readRoutines returns each routine by its address.
func (p *program) readRoutines() map[uint64]*routine {
	routines := make(map[uint64]*routine)
	for _, fn := range p.funcs {
		if p.arch == nil || !symbol.IsOutlined(fn.Name) {
			continue
		}
		code, start := p.arch.Decode(fn.Code, fn.Entry), 0
		for i, in := range code {
			if in.Kind == machine.Return || in.Kind == machine.Jump {
				routines[fn.Entry+uint64(code[start].Offset)] = &routine{fn, code[start : i+1]}
				start = i + 1
			}
		}
	}
	return routines
}

// readOutlinedCalls puts in the place of each call of a routine one instruction that does as much as the checks need to know.
func (p *program) readOutlinedCalls(fn *function, code []machine.Instruction) {
	for i := range code {
		in := &code[i]
		if in.Kind != machine.Call {
			continue
		}
		if callee := p.funcAt(in.Target); callee == nil || !symbol.IsOutlined(callee.Name) {
			continue
		}
		r := p.routines[in.Target]
		fn.outlined = append(fn.outlined, outlinedCall{i, r})
		in.Kind, in.Target = machine.Plain, 0
		if r == nil {
			continue
		}
		for _, moved := range r.code {
			in.Traits |= moved.Traits
		}
		if last := r.code[len(r.code)-1]; last.Kind == machine.Jump {
			in.Kind, in.Target = machine.Call, last.Target
		}
	}
}

func checkOutlining(c *comparison, f *findings) {
	inParallel(c.ours.funcs, func(_ int, fn *function) {
		for _, call := range fn.outlined {
			f.checked.Add(1)
			if problem := call.problem(fn); problem != "" {
				f.breach(fn.Name, "the outlined code at %s %s", fn.source(call.at), problem)
			}
		}
	})
}

// problem says what is wrong with a call of a routine that fn makes, or returns "".
func (call outlinedCall) problem(fn *function) string {
	if call.routine == nil {
		return "is not the start of a routine"
	}
	body, last := call.code[:len(call.code)-1], call.code[len(call.code)-1]
	switch {
	case !fn.checksStack || fn.Frame == 0:
		return "is called from a function that may have no room for that"
	case !call.holder.Wrapper:
		return "would show in tracebacks"
	case call.holder.Frame != 0 || call.holder.Lines.At(last.Offset) < 0:
		return "cannot be unwound by the runtime's tables"
	case slices.ContainsFunc(body, func(in machine.Instruction) bool { return in.Is(machine.MayFault) }):
		return "can fault"
	case slices.ContainsFunc(body, func(in machine.Instruction) bool { return in.Kind != machine.Plain || in.Is(machine.SetsFramePointer) }):
		return "branches, calls or moves the frame"
	}
	return ""
}
