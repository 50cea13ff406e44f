package toolchain

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPackagesAreKeptDeflated(t *testing.T) {
	goCache := t.TempDir()
	t.Setenv("GOCACHE", goCache)
	t.Setenv("GOCACHEPROG", "")
	// build returns the names of the packages that had to be compiled.
	build := func(packages ...string) []string {
		cmd, _, err := currentToolchain(t).Command(t.Context(), t.TempDir(), nil, "build", append([]string{"-v"}, packages...)...)
		require.NoError(t, err)
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return strings.Fields(string(out))
	}
	assert.Equal(t, []string{"unicode/utf8"}, build("unicode/utf8"))
	assert.Empty(t, build("unicode/utf8"))
	entries, _ := filepath.Glob(filepath.Join(goCache, "*", "*-d"))
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		data, err := os.ReadFile(entry)
		require.NoError(t, err)
		assert.False(t, bytes.HasPrefix(data, []byte("!<arch>")), "%s is a plain archive", entry)
		require.NoError(t, os.WriteFile(entry, data[:len(data)/2], 0o666))
	}
	assert.Equal(t, []string{"unicode/utf8"}, build("unicode/utf8"), "a damaged entry is a miss")
}
