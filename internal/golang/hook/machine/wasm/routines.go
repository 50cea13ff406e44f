package wasm

// This file has the routines that compact functions share. Each is a function of WebAssembly with a signature of its own.
// None has a frame on the Go stack or pushes its own address there, so the runtime never sees one.

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// A Routine is a function that stands for a sequence of instructions.
type Routine struct {
	Symbol
	Params, Results []ValueType

	locals []ValueType
	code   []instruction
	// If it does nothing but store its parameters in the frame, these say how many and where.
	stores int
	offset int64
}

// routinePrefix starts the names that belong to no package.
const routinePrefix = "go:"

func newRoutine(name string, params, results []ValueType, code ...[]instruction) *Routine {
	r := &Routine{Params: params, Results: results, code: slices.Concat(code...)}
	r.Symbol = Symbol{Name: routinePrefix + name, routine: r}
	return r
}

func (r *Routine) withLocals(locals ...ValueType) *Routine {
	r.locals = locals
	return r
}

func (r *Routine) call() instruction { return call(&r.Symbol) }

// Body returns the routine's code.
func (r *Routine) Body() (body Body) {
	body.declare(r.locals)
	body.write(r.code...)
	body.write(plain(opEnd))
	return body
}

// A family has a routine for each of the first words of a frame or an object.
type family []*Routine

func newFamily(words int, routine func(offset int64) *Routine) (f family) {
	for i := range words {
		f = append(f, routine(int64(i)*wordSize))
	}
	return f
}

// at returns the routine for an offset, or nil.
func (f family) at(offset int64) *Routine {
	if offset < 0 || offset%wordSize != 0 || offset/wordSize >= int64(len(f)) {
		return nil
	}
	return f[offset/wordSize]
}

type sequence = []instruction

func types(kinds ...ValueType) []ValueType { return kinds }
func words(count int) []ValueType          { return slices.Repeat(types(I64), count) }
func local(i int) instruction              { return with(opLocalGet, int64(i)) }

var (
	loadRoutines = newFamily(80, func(offset int64) *Routine {
		return newRoutine(fmt.Sprint("load", offset), nil, words(1), sequence{getSP, with(opI64Load, offset)})
	})
	addressRoutines = newFamily(40, func(offset int64) *Routine {
		code := sequence{getSP, with(opI32Const, offset), plain(opI32Add), plain(opExtend)}
		return newRoutine(fmt.Sprint("addr", offset), nil, words(1), code)
	})
	fieldRoutines = newFamily(16, func(offset int64) *Routine {
		return newRoutine(fmt.Sprint("get", offset), words(1), words(1), sequence{local(0), plain(opWrap), with(opI64Load, offset)})
	})
	setFieldRoutines = newFamily(16, func(offset int64) *Routine {
		code := sequence{local(0), plain(opWrap), local(1), with(opI64Store, offset)}
		return newRoutine(fmt.Sprint("set", offset), words(2), nil, code)
	})

	// storeFamilies has those that store one word, two words and so on.
	// The longer ones are only for the arguments of a call.
	storeFamilies = []family{
		storeFamily(1, 72), storeFamily(2, 40), storeFamily(3, 24),
		storeFamily(4, 1), storeFamily(5, 1), storeFamily(6, 1), storeFamily(7, 1), storeFamily(8, 1),
	}
)

func storeFamily(count, offsets int) family {
	return newFamily(offsets, func(offset int64) *Routine {
		r := newRoutine(fmt.Sprintf("store%dx%d", offset, count), words(count), nil, storeParams(offset, count))
		r.stores, r.offset = count, offset
		return r
	})
}

func storeParams(offset int64, count int) (code sequence) {
	for i := range count {
		code = append(code, getSP, local(i), with(opI64Store, offset+int64(i)*wordSize))
	}
	return code
}

// storeRoutine returns the one that stores some words from an offset in the frame, or nil.
func storeRoutine(offset int64, count int) *Routine {
	if count > len(storeFamilies) {
		return nil
	}
	return storeFamilies[count-1].at(offset)
}

// These store as many arguments as their index says, push a return address, and return 0.
// The first kind takes the whole address, and the second only its place in the function.
var pushRoutines, restampRoutines = pushFamily("push", I64, opI64Store), pushFamily("restamp", I32, opI32Store16)

func pushFamily(name string, address ValueType, store opcode) (routines []*Routine) {
	for count := range len(storeFamilies) + 1 {
		routines = append(routines, newRoutine(fmt.Sprint(name, count), append(words(count), address), types(I32),
			storeParams(0, count), moveSP(-wordSize), sequence{getSP, local(count), plain(store), with(opI32Const, 0)}))
	}
	return routines
}

// belowSP leaves the address of the word that is stamped.
var belowSP = sequence{getSP, with(opI32Const, wordSize), plain(opI32Sub)}

// enterRoutines has the prologue for each entry of morestack. It takes the function's address plus the size of its frame.
// It returns 1 if the stack must grow first, and otherwise makes the frame and stamps the word below it.
var enterRoutines = map[string]*Routine{
	morestackNoContext.Name: enterRoutine("enter", morestackNoContext),
	morestack.Name:          enterRoutine("enterClosure", morestack),
}

func enterRoutine(name string, grow *Symbol) *Routine {
	const placeMask = 1<<pcBits - 1
	const sizeLocal = 1
	address, size, small := local(0), local(sizeLocal), with(opI32Const, smallFrame)
	return newRoutine(name, words(1), types(I32),
		sequence{address, plain(opWrap), with(opI32Const, placeMask), plain(opI32And), with(opLocalSet, sizeLocal), getSP},
		stackGuard,
		sequence{size, small, plain(opI32Sub), with(opI32Const, 0), size, small, plain(opI32GtS), plain(opSelect), plain(opI32Add)},
		sequence{plain(opI32LeU), plain(opIf)},
		sequence{address, with(opI64Const, ^placeMask), plain(opI64And), pushRoutines[0].call(), call(grow), plain(opReturn), plain(opEnd)},
		sequence{getSP, size, plain(opI32Sub), setSP},
		belowSP, sequence{address, plain(opI64Store), with(opI32Const, 0)},
	).withLocals(I32)
}

var (
	// leaveRoutine pops some bytes of the Go stack, and returns 0.
	leaveRoutine = newRoutine("leave", types(I32), types(I32), sequence{getSP, local(0), plain(opI32Add), setSP, with(opI32Const, 0)})

	// faultRoutine calls sigpanic from a place in a function, given that place and the function's address.
	faultRoutine = newRoutine("fault", types(I32, I64), types(I32),
		sequence{local(0), plain(opExtend), local(1), plain(opI64Add), pushRoutines[0].call(), call(sigpanic)})

	// markingRoutine returns the flag that says whether the write barrier is on.
	markingRoutine = newRoutine("marking", nil, types(I32),
		sequence{{op: opI64Const, symbol: writeBarrierFlag}, plain(opWrap), plain(opI32Load)})
)

const writeBarriers = 8

// barrierRoutines has, by the name of each write barrier, a routine that calls it and keeps the word below SP.
var barrierRoutines = func() map[string]*Routine {
	routines := make(map[string]*Routine)
	for pointers := 1; pointers <= writeBarriers; pointers++ {
		barrier := &Symbol{Name: fmt.Sprint(writeBarrierPrefix, pointers)}
		routines[barrier.Name] = newRoutine(fmt.Sprint("barrier", pointers), nil, words(1),
			belowSP, belowSP, sequence{plain(opI64Load), call(barrier), with(opLocalSet, 0), plain(opI64Store), local(0)},
		).withLocals(I64)
	}
	return routines
}()

// Routines returns them all, in order of name.
func Routines() []*Routine {
	all := slices.Concat(
		[]*Routine{leaveRoutine, faultRoutine, markingRoutine}, pushRoutines, restampRoutines,
		slices.Concat(storeFamilies...), loadRoutines, addressRoutines, fieldRoutines, setFieldRoutines,
		slices.Collect(maps.Values(enterRoutines)), slices.Collect(maps.Values(barrierRoutines)),
	)
	slices.SortFunc(all, func(a, b *Routine) int { return cmp.Compare(a.Name, b.Name) })
	return all
}
