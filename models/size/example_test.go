package size_test

import (
	"fmt"

	"github.com/mlpolicy/mlpolicy/models/size"
)

func Example() {
	const stockBudget = 80
	m := size.New()
	m.In.CalleeUses, m.In.CalleeCallers, m.In.CalleeHomeCalls = 20, 20, 20
	m.In.CalleeReach = 3 // exported
	for _, cost := range []int64{10, 900} {
		m.In.CalleeCost, m.In.CalleeNodes, m.In.CalleeBytes = cost, cost, 3*cost
		m.In.InliningDefault = 0
		if cost <= stockBudget {
			m.In.InliningDefault = 1
		}
		if err := m.Evaluate(); err != nil {
			panic(err)
		}
		fmt.Println("cost", cost, "inline", m.Out.InliningDecision)
	}
	// Output:
	// cost 10 inline 1
	// cost 900 inline 0
}
