package goinline_test

import (
	"fmt"
	"log"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A model fits the inliner if it reads only its features and answers yes or no.
func Example() {
	inputs := []spec.Spec{spec.Of[int64]("callee_cost", 1)}
	never, err := evaluator.NewHeuristic(inputs, goinline.DecisionName, func() int64 { return 0 })
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(goinline.Point.Fit(never))
	fmt.Println(len(goinline.Features), "features, such as", goinline.Features[1].Name)
	// Output:
	// <nil>
	// 76 features, such as callee_cost
}
