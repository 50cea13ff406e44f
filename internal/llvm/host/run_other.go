//go:build !unix

package host

import (
	"fmt"
	"runtime"
)

func (s *Session) run() error {
	return fmt.Errorf("cc does not work on %s: LLVM's pipe protocol needs a Unix system", runtime.GOOS)
}
