//go:build !unix

package host

// The pipes reach the compiler as inherited file descriptors, so outside Unix a session only returns an error.

import (
	"fmt"
	"runtime"
)

func (s *Session) run() error {
	return fmt.Errorf("cc does not work on %s: LLVM's pipe protocol needs a Unix system", runtime.GOOS)
}
