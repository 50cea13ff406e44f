package size_test

import (
	"fmt"

	"github.com/mlpolicy/mlpolicy/models/size"
)

func Example() {
	m := size.New()
	m.In.InliningDefault, m.In.CalleeUses = 1, 20
	m.In.CalleeCost, m.In.CalleeNodes, m.In.CalleeBytes = 78, 78, 240
	for _, onErrorPath := range []int64{0, 1} {
		m.In.LoopDepth, m.In.ErrorPath = 2-2*onErrorPath, onErrorPath
		if err := m.Evaluate(); err != nil {
			panic(err)
		}
		fmt.Println("loops", m.In.LoopDepth, "error path", m.In.ErrorPath, "inline", m.Out.InliningDecision)
	}
	// Output:
	// loops 2 error path 0 inline 1
	// loops 0 error path 1 inline 0
}
