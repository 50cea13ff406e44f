//go:build mlpolicy_hook

package form

import "cmd/internal/obj"

// A Scanner checks a run of instructions against the code that a form expects.
// After the first mismatch it takes nothing more, so its user asks only once, at the end, whether all matched.
type Scanner struct {
	next     *obj.Prog
	mismatch bool
}

// Scan returns a scanner whose first instruction is p.
func Scan(p *obj.Prog) *Scanner { return &Scanner{next: p} }

// Matched reports whether each instruction so far was the expected one.
func (s *Scanner) Matched() bool { return !s.mismatch }

// TakeIf takes the next instruction if it matches, and otherwise returns nil. Either is as expected.
func (s *Scanner) TakeIf(matches func(*obj.Prog) bool) *obj.Prog {
	p := s.next
	if s.mismatch || p == nil || !matches(p) {
		return nil
	}
	s.next = p.Link
	return p
}

// TakeAll takes as many instructions as match.
func (s *Scanner) TakeAll(matches func(*obj.Prog) bool) []*obj.Prog {
	var taken []*obj.Prog
	for p := s.TakeIf(matches); p != nil; p = s.TakeIf(matches) {
		taken = append(taken, p)
	}
	return taken
}

// Take takes the next instruction, which is expected to match.
func (s *Scanner) Take(matches func(*obj.Prog) bool) *obj.Prog {
	p := s.TakeIf(matches)
	s.mismatch = p == nil
	return p
}

// Op matches the instructions with an opcode.
func Op(as obj.As) func(*obj.Prog) bool {
	return func(p *obj.Prog) bool { return p.As == as }
}

// Data matches the directive that sets the value in one of the runtime's tables.
func Data(table, value int64) func(*obj.Prog) bool {
	return func(p *obj.Prog) bool { return p.As == obj.APCDATA && p.From.Offset == table && p.To.Offset == value }
}
