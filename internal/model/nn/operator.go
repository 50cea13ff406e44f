package nn

import (
	"maps"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// An Operator is a line in the manual's table of what an importer supports.
type Operator struct {
	Name      string
	Quantized bool
	Note      string
}

// Refuse fails with one error that lists the unsupported operators, if there are any.
func Refuse(unsupported map[string]bool) {
	if len(unsupported) > 0 {
		names := slices.Sorted(maps.Keys(unsupported))
		graph.Failf("unsupported operators: %s (docs/operators.md lists the supported ones)", strings.Join(names, ", "))
	}
}

// Within runs lower, and puts where() before the error if it fails.
func Within(where func() string, lower func()) {
	var err error
	func() {
		defer graph.Recover(&err)
		lower()
	}()
	if err != nil {
		graph.Failf("%s: %w", where(), err)
	}
}
