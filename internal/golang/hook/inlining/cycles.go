//go:build mlpolicy_hook

package inlining

// This file records the calls that make up the package's recursions, so that an explanation can show one.

import (
	"cmp"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// recursiveCalls returns the references between functions that are each in a cycle, in a fixed order.
func (p *point) recursiveCalls() (calls []wire.Call) {
	home := p.features.home
	for pair := range home.pairs {
		from, to := p.funcs[pair[0]], p.funcs[pair[1]]
		if from != nil && to != nil && home.of(pair[0]).cycle > 0 && home.of(pair[1]).cycle > 0 {
			calls = append(calls, wire.Call{Caller: from.Name, Callee: to.Name})
		}
	}
	slices.SortFunc(calls, func(a, b wire.Call) int {
		return cmp.Or(cmp.Compare(a.Caller, b.Caller), cmp.Compare(a.Callee, b.Callee))
	})
	return calls
}
