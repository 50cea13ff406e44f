package nn

import (
	"fmt"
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

// Unsupported lists, for each operator that cannot be imported, the places where a model uses it.
type Unsupported map[string][]string

// Refuse fails with one error that names the operators and their first places, if there are any.
func (u Unsupported) Refuse() {
	if len(u) == 0 {
		return
	}
	const shown = 3
	names := slices.Sorted(maps.Keys(u))
	var places strings.Builder
	for _, name := range names {
		uses := u[name]
		fmt.Fprintf(&places, "\n\t%s: %s", name, strings.Join(uses[:min(len(uses), shown)], ", "))
		if len(uses) > shown {
			fmt.Fprintf(&places, " and %d more", len(uses)-shown)
		}
	}
	graph.Failf("unsupported operators: %s (docs/operators.md lists the supported ones):%s", strings.Join(names, ", "), &places)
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
