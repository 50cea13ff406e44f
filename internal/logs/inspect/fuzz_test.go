package inspect

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/logs/diff"
	"github.com/mlpolicy/mlpolicy/internal/logs/export"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
)

// FuzzToolbox gives whatever the reader accepts to each tool that takes a log.
func FuzzToolbox(f *testing.F) {
	seed, err := os.ReadFile("../../../testdata/logs/logger-rewards-llvm22.log")
	require.NoError(f, err)
	f.Add(seed)
	f.Add([]byte(`{"features":[{"name":"","type":"float","port":0,"shape":[0]}],"score":{"name":"","type":"double","port":0,"shape":[0]}}` +
		"\n{\"observation\":0}\n\n{\"outcome\":0}\n\n{\"observation\":1}\n\n"))
	paths := []string{filepath.Join(f.TempDir(), "fuzz.log")}
	f.Fuzz(func(t *testing.T, log []byte) {
		require.NoError(t, os.WriteFile(paths[0], log, 0o666))
		summaries, err := Logs(paths, 2, nil)
		if err != nil {
			return
		}
		require.NoError(t, json.NewEncoder(io.Discard).Encode(summaries))
		for _, feature := range summaries[0].Features {
			feature.Sparkline(4)
		}
		join := func() *logfile.Joined {
			logs, err := logfile.Join(paths)
			require.NoError(t, err)
			t.Cleanup(logs.Close)
			return logs
		}
		for _, format := range export.Formats {
			format.Write(io.Discard, join(), logfile.Filter{})
		}
		if r, err := diff.Logs([2]*logfile.Joined{join(), join()}, "", 2); err == nil {
			require.Equal(t, summaries[0].Observations, r.Agree)
		}
	})
}
