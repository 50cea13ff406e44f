//go:build mlpolicy_hook

package arm64

// One instruction can load or store two words that are next to each other, within 504 bytes of SP. So the compact layout
// strings the slots of spills into chains, in which neighbours are often spilled or reloaded together, and puts busy slots low.
//
// The stock order keeps the variables with pointers at the top, since the collector's maps of the frame end with the last one.
// Here they take only their neighbours in a chain with them.

import (
	"cmp"
	"slices"

	"cmd/compile/internal/ir"
	"cmd/compile/internal/ssa"
)

// farthestPartner is how many spills or reloads back encoding.go is likely to find one to pair with.
const farthestPartner = 6

// A chain lists slots that should follow each other.
type chain struct {
	slots    []*ir.Name
	pointers bool
	// accesses and size are sums over its slots.
	accesses, size int64
}

// OrderSlots gives a function the compact layout.
func (Arch) OrderSlots(fn *ir.Func, f *ssa.Func, accesses map[*ir.Name]int) {
	// An empty variable takes a byte if it follows a pointer, and the frame must not grow.
	if slices.ContainsFunc(fn.Dcl, func(n *ir.Name) bool { return isInFrame(n) && n.Type().Size() == 0 }) {
		return
	}
	slots := movableSlots(fn.Dcl)
	chains := make([]*chain, len(slots))
	chainOf := make(map[*ir.Name]*chain, len(slots))
	for i, slot := range slots {
		chains[i] = &chain{[]*ir.Name{slot}, slot.Type().HasPointers(), int64(accesses[slot]), slot.Type().Size()}
		chainOf[slot] = chains[i]
	}
	for _, pair := range likelyPairs(f) {
		upper, lower := chainOf[pair[0]], chainOf[pair[1]]
		if upper == nil || lower == nil || upper == lower || !upper.endsIn(pair[0]) || !lower.endsIn(pair[1]) {
			continue
		}
		for _, slot := range lower.slots {
			chainOf[slot] = upper
		}
		upper.absorb(pair[0], lower, pair[1])
	}

	slices.SortStableFunc(chains, func(a, b *chain) int {
		if a.pointers != b.pointers {
			if a.pointers {
				return -1
			}
			return 1
		}
		return cmp.Compare(a.density(), b.density())
	})
	slots = slots[:0]
	for _, c := range chains {
		slots = append(slots, c.slots...)
	}
}

func isInFrame(n *ir.Name) bool {
	return n.Used() && (n.Class == ir.PAUTO || n.IsOutputParamInRegisters())
}

// movableSlots returns the first run of variables whose order matters neither to the prologue, which zeroes some,
// nor to deferred calls, nor to the frame's size.
func movableSlots(variables []*ir.Name) []*ir.Name {
	movable := func(n *ir.Name) bool {
		return isInFrame(n) && !n.Needzero() && !n.OpenDeferSlot() && n.Type().Alignment() == wordSize
	}
	start := slices.IndexFunc(variables, movable)
	if start < 0 {
		return nil
	}
	end := start
	for end < len(variables) && movable(variables[end]) {
		end++
	}
	return variables[start:end]
}

func (c *chain) density() float64 { return float64(c.accesses) / float64(c.size) }

func (c *chain) endsIn(slot *ir.Name) bool {
	return c.slots[0] == slot || c.slots[len(c.slots)-1] == slot
}

// absorb joins another chain to c, so that one end of each meets the other's, and leaves it empty.
func (c *chain) absorb(end *ir.Name, other *chain, otherEnd *ir.Name) {
	if c.slots[len(c.slots)-1] != end {
		slices.Reverse(c.slots)
	}
	if other.slots[0] != otherEnd {
		slices.Reverse(other.slots)
	}
	c.slots = append(c.slots, other.slots...)
	c.pointers = c.pointers || other.pointers
	c.accesses += other.accesses
	c.size += other.size
	other.slots = nil
}

// likelyPairs returns the slots that are spilled together or reloaded together, the most frequent first.
func likelyPairs(f *ssa.Func) [][2]*ir.Name {
	var pairs [][2]*ir.Name
	weights := make(map[[2]*ir.Name]int)
	for _, b := range f.Blocks {
		recent := make(map[ssa.Op][]*ir.Name) // the slots of the spills, and of the reloads, in this run of moves
		for _, v := range b.Values {
			slot := spilledWord(v)
			if slot == nil {
				if endsRun(v) {
					clear(recent)
				}
				continue
			}
			partners := recent[v.Op]
			partners = partners[max(0, len(partners)-farthestPartner):]
			for i, partner := range partners {
				pair := [2]*ir.Name{slot, partner}
				if weights[pair] == 0 {
					pair = [2]*ir.Name{partner, slot}
				}
				if weights[pair] == 0 {
					pairs = append(pairs, pair)
				}
				// Less can get in the way of a near one.
				weights[pair] += 2*farthestPartner - (len(partners) - i)
			}
			recent[v.Op] = append(partners, slot)
		}
	}
	slices.SortStableFunc(pairs, func(a, b [2]*ir.Name) int { return cmp.Compare(weights[b], weights[a]) })
	return pairs
}

// spilledWord returns the slot if a value spills or reloads all of one, in a general register.
func spilledWord(v *ssa.Value) *ir.Name {
	spill := v
	if v.Op == ssa.OpLoadReg {
		spill = v.Args[0]
	} else if v.Op != ssa.OpStoreReg {
		return nil
	}
	slot, _ := ssa.AutoVar(spill)
	if slot.Type().Size() != wordSize || v.Type.Size() != wordSize || v.Type.IsFloat() {
		return nil
	}
	return slot
}

// endsRun reports whether a value becomes an instruction that is no move.
func endsRun(v *ssa.Value) bool {
	isConstant := v.Op == ssa.OpARM64MOVDconst || v.Op == ssa.OpARM64MOVDaddr
	return v.Op.IsCall() || v.Op.Asm() != 0 && !isConstant
}
