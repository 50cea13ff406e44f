package tune

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/point/registry"
)

// open saves a plan, and opens it for tuning the command x/a.
func open(t *testing.T, text string, shared bool) *planFile {
	path := filepath.Join(t.TempDir(), "app.plan")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	f, err := openPlan(path, "")
	require.NoError(t, err)
	require.NoError(t, f.choose("x/a", shared))
	return f
}

func write(t *testing.T, f *planFile, decisions map[string]bool) string {
	_, err := f.write(callEntries(decisions, nil))
	require.NoError(t, err)
	text, err := os.ReadFile(f.path)
	require.NoError(t, err)
	_, err = registry.Grammar.Parse(f.path, text)
	require.NoError(t, err)
	return string(text)
}

func TestRewritingKeepsWhatPeopleWrote(t *testing.T) {
	f := open(t, "\ufeff# ours\r\nmlpolicy plan 1\r\nnoinline call p.f > g # slow\r\n\r\n"+marker+"\r\ninline call p.h > g\r\nstock package q\r\n", false)
	assert.Equal(t, map[string]bool{"p.h > g": true}, callDecisions(f.earlier))
	assert.Equal(t, "# ours\nmlpolicy plan 1\nnoinline call p.f > g # slow\nstock package q\n\n"+marker+"\ninline call p.a > g\nnoinline call p.z > g\n",
		write(t, f, map[string]bool{"p.z > g": false, "p.f > g": true, "p.a > g": true}))
}

func TestEditsDuringASearchSurvive(t *testing.T) {
	f := open(t, "mlpolicy plan 1\n", false)
	write(t, f, map[string]bool{"p.a > g": true, "p.b > g": true, "p.c > g": true})
	edited := "mlpolicy plan 1\nkeep func p.g\n\n" + marker + "\ninline call p.a > g\nnoinline call p.b > g\ninline call p.c > g # stays\n# why\ninline call p.d > g\n"
	require.NoError(t, os.WriteFile(f.path, []byte(edited), 0o666))
	assert.Equal(t, "mlpolicy plan 1\nkeep func p.g\nnoinline call p.b > g\ninline call p.c > g # stays\n# why\ninline call p.d > g\n\n"+marker+"\ninline call p.e > g\n",
		write(t, f, map[string]bool{"p.b > g": true, "p.e > g": true}))

	const unfinished = "mlpolicy plan 1\nstock fu"
	require.NoError(t, os.WriteFile(f.path, []byte(unfinished), 0o666))
	_, err := f.write(nil)
	assert.ErrorContains(t, err, "will not overwrite")
}

func TestEachCommandHasItsBlock(t *testing.T) {
	f := open(t, "mlpolicy plan 1\ncommand x/b\nkeep func p.g\n"+marker+"\ninline call p.b > g\ncommand all\ninline call p.all > g\n", true)
	assert.Empty(t, f.earlier)
	assert.Len(t, f.given, 1)
	assert.Equal(t, "mlpolicy plan 1\ncommand x/b\nkeep func p.g\n\n"+marker+
		"\ncommand all\ninline call p.all > g\ncommand x/a\nnoinline call p.all > g\ncommand x/b\ninline call p.b > g\n",
		write(t, f, map[string]bool{"p.all > g": false}))
}

func TestNoLinesNoMarker(t *testing.T) {
	f := open(t, "mlpolicy plan 1\n\n"+marker+"\ninline call p.h > g\n", false)
	assert.Equal(t, "mlpolicy plan 1\n", write(t, f, nil))
}

func TestANewFileStartsFromTheProjectsPlan(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("plans", 0o777))
	require.NoError(t, os.WriteFile("mlpolicy.plan", []byte("mlpolicy plan 1\npolicy size\nprofile cpu.pprof\n"), 0o666))
	f, err := openPlan("plans/new.plan", "mlpolicy.plan")
	require.NoError(t, err)
	assert.Equal(t, "mlpolicy plan 1\npolicy size\nprofile ./../cpu.pprof\n", write(t, f, nil))
}
