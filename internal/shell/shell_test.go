package shell

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestQuotesReachTheShellAsTyped(t *testing.T) {
	program, err := exec.LookPath("go")
	require.NoError(t, err)
	cmd := Command(t.Context(), `"`+Variable("PROGRAM")+`" env "GOOS"`)
	cmd.Env = append(cmd.Environ(), "PROGRAM="+program)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Equal(t, runtime.GOOS, strings.TrimSpace(string(out)))
}
