package tune

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRewritingKeepsWhatPeopleWrote(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.plan")
	saved := "\ufeff# ours\r\nmlpolicy plan 1\r\nnoinline call p.f > g # slow\r\n\r\n" + marker + "\r\ninline call p.h > g\r\nstock package q\r\n"
	require.NoError(t, os.WriteFile(path, []byte(saved), 0o666))
	f, err := openPlan(path)
	require.NoError(t, err)
	assert.Equal(t, map[string]bool{"p.h > g": true}, f.earlier)

	require.NoError(t, f.write(f.entries(map[string]bool{"p.z > g": false, "p.f > g": true, "p.a > g": true})))
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "# ours\nmlpolicy plan 1\nnoinline call p.f > g # slow\nstock package q\n\n"+
		marker+"\ninline call p.a > g\nnoinline call p.z > g\n", string(text))
}
