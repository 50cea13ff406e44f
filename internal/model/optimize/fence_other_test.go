//go:build !unix

package optimize

import (
	"testing"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
)

func fenced(_ *testing.T, p *interp.Program) *interp.Evaluator { return interp.New(p) }
