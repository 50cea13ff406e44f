package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlySomeBodiesAreKept(t *testing.T) {
	const module = `@table = constant ptr blockaddress(@jumps, %next)
define void @"kept one"() {
  ret void
}
define internal { i64, i64 } @dropped(ptr %p) #0 {
  %pair = load { i64, i64 }, ptr %p
  ret { i64, i64 } %pair
}
define void @jumps() {
next:
  ret void
}
`
	const want = `@table = constant ptr blockaddress(@jumps, %next)
define void @"kept one"() {
  ret void
}
define internal { i64, i64 } @dropped(ptr %p) #0 {
  unreachable
}
define void @jumps() {
next:
  ret void
}
`
	assert.Equal(t, want, string(keepBodies([]byte(module), map[string]bool{"kept one": true})))
}
