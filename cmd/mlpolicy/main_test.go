package main

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
)

func TestMain(m *testing.M) {
	gotool.RunShim()
	testscript.Main(m, map[string]func(){"mlpolicy": main})
}

var update = flag.Bool("update", false, "rewrite the files that scripts compare their output with")

// TestScripts runs testdata/*.txtar. Beyond what testscript gives, a script has scriptCommands and:
//
//	$REPO, $TESTDATA   the checkout and its shared fixtures
//	$FIXTURES          the larger fixture set; guard its use with [fixtures]
//	$PYTHON            $MLPOLICY_PYTHON, which has pandas and PyTorch; guard its use with [python]
//	$SLURM             $MLPOLICY_SLURM, the configuration of a running Slurm; guard its use with [slurm]
//	$MLPOLICY_CACHE    an empty cache of the script's own
//	$SHARED_CACHE      a cache that all scripts share, for what is slow to build
func TestScripts(t *testing.T) {
	repo, err := filepath.Abs("../..")
	require.NoError(t, err)
	optional := map[string]string{"fixtures": os.Getenv("MLPOLICY_FIXTURES"), "python": os.Getenv("MLPOLICY_PYTHON"), "slurm": os.Getenv("MLPOLICY_SLURM")}
	sharedCache := t.TempDir()
	// Scripts have no home folder, so tell the go command where its caches are.
	goVars := []string{"GOCACHE", "GOMODCACHE", "GOPROXY", "GOSUMDB", "GOTOOLCHAIN"}
	goValues, err := exec.Command("go", append([]string{"env"}, goVars...)...).Output()
	require.NoError(t, err)

	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		UpdateScripts:       *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("REPO", repo)
			env.Setenv("TESTDATA", filepath.Join(repo, "testdata"))
			for name, value := range optional {
				env.Setenv(strings.ToUpper(name), value)
			}
			env.Setenv("MLPOLICY_CACHE", filepath.Join(env.WorkDir, ".cache"))
			env.Setenv("SHARED_CACHE", sharedCache)
			for i, value := range strings.Split(string(goValues), "\n")[:len(goVars)] {
				env.Setenv(goVars[i], value)
			}
			return nil
		},
		Condition: func(name string) (bool, error) {
			value, known := optional[name]
			if !known {
				return false, errors.New("unknown condition")
			}
			return value != "", nil
		},
		Cmds: scriptCommands,
	})
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, cmd := range root.Commands() {
		if !cmd.Hidden {
			assert.Contains(t, cmd.Example, "mlpolicy "+cmd.Name())
		}
	}
}
