//go:build mlpolicy_hook

// Package hook runs a policy inside cmd/compile.
//
// It is compiled only through the overlay that package toolchain writes, and has three parts:
//
//   - Each folder in seams adds one file to a package of the compiler. The file declares what
//     the patched calls in that package are redirected to, and does as stock until a point says otherwise.
//   - Package host holds what all decision points share: their sessions, the plan, bisection and the archive.
//   - Each other folder is a decision point, which fills in its seams.
//
// Only the compiler's package main imports this one, so a new model or feature recompiles none of the compiler.
package hook

import (
	"log"
	"os"

	"cmd/compile/internal/base"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/host"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/inlining"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/outlining"
	"github.com/mlpolicy/mlpolicy/internal/golang/hook/shaping"
)

// points lists the decision points, each by the function that plugs it in.
var points = []func(*host.Host) error{
	inlining.Install,
	shaping.Install,
	outlining.Install,
}

// Install makes the compiler follow the policy that package gotool prepared.
// CompiledIn is the main point's model under the aot backend, and otherwise nil.
func Install(compiledIn evaluator.Evaluator) {
	// Twice the stock compiler's first heap wins back some of the time that a policy adds to a build.
	const startingHeapMB = 256
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		base.Debug.GCStart = startingHeapMB
	}
	if err := install(compiledIn); err != nil {
		log.SetFlags(0)
		log.Fatalf("mlpolicy: loading the policy: %v", err)
	}
}

func install(compiledIn evaluator.Evaluator) error {
	h, err := host.New(compiledIn)
	if err != nil {
		return err
	}
	for _, install := range points {
		if err := install(h); err != nil {
			return err
		}
	}
	return nil
}
