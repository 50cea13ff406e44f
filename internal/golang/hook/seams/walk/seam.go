//go:build mlpolicy_hook

package walk

import (
	"cmd/compile/internal/base"
	"cmd/internal/src"
)

// KeepsPositions mends a slip of the stock compiler. The first comparison of a large struct in a package generates
// a function, and then loses its own line. A policy changes the order of compiling, and so which comparison that is.
var KeepsPositions bool

func restorePosition(pos src.XPos) {
	if KeepsPositions {
		base.Pos = pos
	}
}
