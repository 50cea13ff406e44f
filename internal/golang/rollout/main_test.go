package rollout

import (
	"testing"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
)

func TestMain(m *testing.M) {
	gotool.RunShim()
	m.Run()
}
