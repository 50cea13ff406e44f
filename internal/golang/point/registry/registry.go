// Package registry lists the decision points of the Go toolchain.
package registry

import (
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/point"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/inline"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/outline"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/shape"
)

// Points lists them in the order in which a build decides. The first is the main point, whose model every policy has.
var Points = []*point.Point{
	inline.Point,
	shape.Point,
	outline.Point,
}

// Grammar has every form of line that a Go plan may use.
var Grammar = func() (all plan.Grammar) {
	for _, p := range Points {
		all = append(all, p.Grammar...)
	}
	return append(all, plan.ReflectForm)
}()
