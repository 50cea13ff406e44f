//go:build mlpolicy_hook

package form

// The runtime has several tables for each function, which map its instructions to a file, a line, a map of
// the stack and so on. The linker keeps one copy of tables that are equal. Most functions have only one file, and
// many have the same maps at the same offsets, so their tables differ only in the last range: it ends where the
// function does. No reader looks past that end, so the last range may as well be longer, and the tables equal.

import "cmd/internal/obj"

// OpenTables lengthens the last range in those of a function's tables that other functions are likely to share.
// Every instruction keeps the values that it had. The table of stack depths stays as it is, because
// the linker turns all of it into debug information.
func OpenTables(s *obj.LSym) {
	tables := &s.Func().Pcln
	leaveOpen(tables.Pcfile)
	for _, table := range tables.Pcdata {
		leaveOpen(table)
	}
}

// leaveOpen makes a table's last range as long as its bytes allow.
// A table is pairs of varints, a change of value and a length, and then a zero.
func leaveOpen(table *obj.LSym) {
	const continues, payload = 0x80, 0x7f // the two parts of each byte of a varint
	if len(table.P) == 0 {
		return
	}
	last := len(table.P) - 2
	table.P[last] = payload
	for i := last - 1; table.P[i]&continues != 0; i-- {
		table.P[i] |= payload
	}
}
