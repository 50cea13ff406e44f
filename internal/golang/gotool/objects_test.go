package gotool

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	gocache "github.com/rogpeppe/go-internal/cache"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAKeptObjectIsNoSecondCopy(t *testing.T) {
	const marker = "a string that only the archive has"
	dir := writeModule(t, map[string]string{"lib.go": "package lib\n\nvar S = `" + marker + "`\n", "more.s": "\n"})
	p, goCache := prepare(t, "go-never"), t.TempDir()
	env := []string{"GOCACHE=" + goCache, "GOCACHEPROG="}
	run(t, goCommand(t, p, dir, env, "build").Cmd)
	var copies []string
	entries, _ := filepath.Glob(filepath.Join(goCache, "*", "*-d"))
	for _, entry := range entries {
		if data, _ := os.ReadFile(entry); bytes.Contains(data, []byte(marker)) {
			copies = append(copies, entry)
		}
	}
	require.Len(t, copies, 1)

	// The number of threads is no part of an object's key, and a compiler that really ran would refuse these.
	run(t, goCommand(t, p, dir, env, "build", "-gcflags=-c=0").Cmd)
	require.NoError(t, os.Remove(copies[0]))
	out, _ := goCommand(t, p, dir, env, "build", "-gcflags=-c=-1").Cmd.CombinedOutput()
	assert.Contains(t, string(out), "-c must be at least 1")
}

func TestGoCacheIsTrimmedUnderACacheProgram(t *testing.T) {
	t.Setenv("GOCACHE", t.TempDir())
	store, err := goCache()
	require.NoError(t, err)
	id, _, err := store.Put(gocache.ActionID{1}, bytes.NewReader([]byte("old")))
	require.NoError(t, err)
	entry, longAgo := store.OutputFile(id), time.Now().AddDate(0, -2, 0)
	require.NoError(t, os.Chtimes(entry, longAgo, longAgo))

	t.Setenv("GOCACHEPROG", "")
	trimGoCache()
	assert.FileExists(t, entry, "the go command will trim it")
	t.Setenv("GOCACHEPROG", "remote")
	trimGoCache()
	assert.NoFileExists(t, entry)
}
