//go:build mlpolicy_hook

package linker

// The runtime finds the name of a function's file in a table that has a row for each package. A row has a cell for
// every file that the package's compiler saw, but two thirds of those have no code in the binary. So the rows can overlap.

import (
	"cmd/link/internal/ld"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/linker/pack"
)

func installFileTable() {
	ld.PackFileTable = func(units []map[int]uint32) (table, offsets []uint32) {
		rows := make([][]pack.Cell, len(units))
		for i, files := range units {
			// The order of a row's cells does not change where it goes.
			for index, name := range files {
				rows[i] = append(rows[i], pack.Cell{Index: index, Value: name})
			}
		}
		return pack.Overlay(rows)
	}
}
