// Package progress shows what a long command is doing, on one line that each step replaces.
package progress

import (
	"fmt"
	"os"
	"runtime"
	"sync"

	"golang.org/x/term"
)

// width keeps the line from wrapping on a terminal of 80 columns, where it could not be replaced.
const width = 79

var (
	mu    sync.Mutex
	shown bool // whether the line is on the screen
)

// output is where progress and notes go.
var output = os.Stderr

// UseTerminal sends all that follows to the user's terminal, if there is one. It is for a process whose standard error is not shown.
func UseTerminal() {
	name := "/dev/tty"
	if runtime.GOOS == "windows" {
		name = "CONOUT$"
	}
	if terminal, err := os.OpenFile(name, os.O_RDWR, 0); err == nil {
		output = terminal
	}
}

// Show replaces the line. It does nothing unless standard error is a terminal.
func Show(format string, args ...any) {
	if !term.IsTerminal(int(output.Fd())) {
		return
	}
	mu.Lock()
	defer mu.Unlock()
	fmt.Fprintf(output, "%-*.*s\r", width, width, fmt.Sprintf(format, args...))
	shown = true
}

// Step is Show for steps that are few and long. A log gets a line for each, so that it never seems to hang.
func Step(format string, args ...any) {
	if term.IsTerminal(int(output.Fd())) {
		Show(format, args...)
	} else {
		Note(format, args...)
	}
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
	fmt.Fprintf(output, "mlpolicy: %s\n", fmt.Sprintf(format, args...))
}

func erase() {
	if shown {
		fmt.Fprintf(output, "%*s\r", width, "")
		shown = false
	}
}
