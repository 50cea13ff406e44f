package host

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/llvm/ir"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// File::Open calls a wrapper three times, which calls vector<File>'s destructor twice.
const module = `define void @_ZN4File4OpenEv() {
  call void @wrapper()
  call void @wrapper()
  call void @wrapper()
  call void @0()
}
define linkonce_odr void @wrapper() {
  call void @_ZNSt6vectorI4FileED2Ev()
  invoke void @_ZNSt6vectorI4FileED2Ev()
}
; Function Attrs: nounwind
define linkonce_odr void @_ZNSt6vectorI4FileED2Ev() {
  ret void
}
define private void @0() {
}
`

func TestCalleeFeatures(t *testing.T) {
	m, err := ir.Read(strings.NewReader(module))
	require.NoError(t, err)
	table := newCalleeTable(m, everyFunction)
	assert.Equal(t, `_ZN4File4OpenEv,function-inline-cost=1048577
wrapper,function-inline-cost=1048579
_ZNSt6vectorI4FileED2Ev,function-inline-cost=1048581
`, string(formatAttributes(table.tags())))

	destructor := table.find(1048581)
	assert.Same(t, destructor, table.find(8*1048581), "in a recursion")
	for _, cost := range []int64{0, -15000, 45, 1048583} {
		assert.Nil(t, table.find(cost), cost)
	}

	destructor.record(true)
	destructor.record(false)
	destructor.record(false)
	row := destructor.appendFeatures(nil)
	require.Len(t, row, len(llvm.Callee)*wordSize)
	features := make(map[string]int)
	for i, feature := range llvm.Callee {
		features[strings.TrimPrefix(feature.Name, "callee_")] = int(word(row, i*wordSize))
	}
	assert.Equal(t, map[string]int{
		"linkage": 2, "references": 0, "calls": 2, "invokes": 1, "callers": 1, "linkonce_calls": 2, "caller_calls": 6, "paths": 6,
		"instructions": 1, "inline_hint": 0, "nounwind": 1, "personality": 0,
		"standard": 1, "template": 1, "constructor": 0, "destructor": 1, "name_length": 23, "types": ownTypes,
		"inlined": 1, "declined": 2,
	}, features)
}
