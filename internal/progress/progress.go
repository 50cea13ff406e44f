// Package progress shows what a long command is doing, on one line that each step replaces.
package progress

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/term"
)

// width keeps the line from wrapping on a terminal of 80 columns, where it could not be replaced.
const width = 79

var (
	mu    sync.Mutex
	shown bool // whether the line is on the screen
)

// Show replaces the line. It does nothing unless standard error is a terminal.
func Show(format string, args ...any) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return
	}
	mu.Lock()
	defer mu.Unlock()
	fmt.Fprintf(os.Stderr, "%-*.*s\r", width, width, fmt.Sprintf(format, args...))
	shown = true
}

// Clear removes the line.
func Clear() {
	mu.Lock()
	defer mu.Unlock()
	erase()
}

// Note removes the line, and prints a message that stays, whether or not on a terminal.
func Note(format string, args ...any) {
	mu.Lock()
	defer mu.Unlock()
	erase()
	fmt.Fprintf(os.Stderr, "mlpolicy: %s\n", fmt.Sprintf(format, args...))
}

func erase() {
	if shown {
		fmt.Fprintf(os.Stderr, "%*s\r", width, "")
		shown = false
	}
}
