package main

import (
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/mlpolicy/mlpolicy/internal/progress"
)

// announce tells a person at a terminal that something slow has started.
func announce(message string) {
	if term.IsTerminal(int(os.Stderr.Fd())) {
		progress.Note("%s", message)
	}
}

// compilerProgress explains the first run's wait, and on a terminal names each package as it is compiled.
func compilerProgress(version string) io.WriteCloser {
	progress.Note("building the %s compiler with the policy inside; it is kept for later runs", version)
	return &packageCounter{start: time.Now()}
}

// A packageCounter takes the output of "go build -v", which names each package.
type packageCounter struct {
	start    time.Time
	packages int
}

func (c *packageCounter) Write(p []byte) (int, error) {
	for name := range strings.FieldsSeq(string(p)) {
		c.packages++
		progress.Show("%v, %d packages: %s", time.Since(c.start).Round(time.Second), c.packages, name)
	}
	return len(p), nil
}

func (c *packageCounter) Close() error {
	progress.Clear()
	return nil
}
