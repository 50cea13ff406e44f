package inline

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

func TestShortestCycle(t *testing.T) {
	var calls []wire.Call
	for pair := range strings.FieldsSeq("ab bc cd da ad bb ea") {
		calls = append(calls, wire.Call{Caller: pair[:1], Callee: pair[1:]})
	}
	for start, want := range map[string]string{"a": "ada", "b": "bb", "c": "cdabc", "e": "", "f": ""} {
		assert.Equal(t, want, strings.Join(shortestCycle(calls, start), ""), start)
	}
}
