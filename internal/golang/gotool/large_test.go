//go:build safety

package gotool_test

import (
	"flag"
	"strings"
	"testing"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
)

var (
	commands = flag.String("commands", "cmd/go cmd/pprof cmd/trace cmd/vet cmd/link "+
		"./train/actionlint ./train/goja ./train/hcl ./train/wazero ./train/yq", "the programs to verify, in the module of the training corpus")
	archs = flag.String("archs", "amd64 arm64", "the architectures on which to verify them")
)

// TestPromises verifies Go's own commands, and programs around large modules.
func TestPromises(t *testing.T) {
	const corpus = "../../../models/size/corpus"
	for arch := range strings.FieldsSeq(*archs) {
		for command := range strings.FieldsSeq(*commands) {
			t.Run(arch+"/"+command, func(t *testing.T) {
				s := newSubject(t, corpus, command, "GOARCH="+arch, "CGO_ENABLED=0")
				gotool.EachPolicy(t, s.checkPromises)
			})
		}
	}
}
