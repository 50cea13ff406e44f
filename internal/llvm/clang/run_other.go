//go:build !unix

package clang

import (
	"fmt"
	"runtime"
)

func (c *call) run() error {
	return fmt.Errorf("cc does not work on %s: LLVM's pipe protocol needs a Unix system", runtime.GOOS)
}
