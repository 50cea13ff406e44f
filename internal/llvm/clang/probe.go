package clang

// Vendors number their versions of clang as they please, so a version does not say what a compiler can do.
// This file finds out by compiling one small source under the pipes, and keeps the result in the cache.

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/cache"
	"github.com/mlpolicy/mlpolicy/internal/llvm/host"
)

// probeSource has a call that any heuristic inlines.
const probeSource = "static int g(int x) { return x + 1; } int f(int x) { return g(x); }\n"

var probeArguments = strings.Fields("--driver-mode=gcc -w -fno-crash-diagnostics -Oz -S -o - -x c -")

// missingPipe is what LLVM says, just before it crashes, if it cannot open a pipe.
const missingPipe = "Cannot open inbound file"

var errClosesPipes = errors.New("does not pass on to clang the pipes over which it asks the model: leave it out, or have it keep its open files")

// probe returns what [host.Probe] finds for a compiler with its launchers.
func probe(prefix []string) (misplacesDefault bool, err error) {
	answer, err := cache.Bytes(cache.NewKey("clang", identify(prefix)...), func() ([]byte, error) {
		var messages bytes.Buffer
		c := &call{Command: &Command{Prefix: prefix, written: probeArguments}, source: []byte(probeSource), stderr: &messages}
		misplaces, err := host.Probe(c)
		complaint, _, _ := strings.Cut(messages.String(), "\n")
		switch {
		case !errors.Is(err, host.ErrNoProtocol):
		case strings.Contains(messages.String(), missingPipe):
			wrapper := prefix[:max(1, len(prefix)-1)]
			err = fmt.Errorf("%s %w", strings.Join(wrapper, " "), errClosesPipes)
		default:
			err = fmt.Errorf("%s %w\n\t%s", strings.Join(prefix, " "), err, complaint)
		}
		return strconv.AppendBool(nil, misplaces), err
	})
	return string(answer) == "true", err
}

// identify describes a compiler and its launchers, so that the result changes when one of them is upgraded.
func identify(prefix []string) []string {
	identity := slices.Clone(prefix)
	for _, word := range prefix {
		path, _ := exec.LookPath(word)
		info, err := os.Stat(path)
		if err == nil {
			identity = append(identity, fmt.Sprint(path, info.Size(), info.ModTime().UnixNano()))
		}
	}
	return identity
}
