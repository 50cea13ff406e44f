package logfile

import (
	"errors"
	"io"
	"strings"
)

// Cut collects the errors of logs that end early, so that a command can finish
// with their whole observations and fail only then.
type Cut []string

// Absorb adds err to c if it is that of a log that ends early, and reports whether it was.
func (c *Cut) Absorb(err error) bool {
	if err == nil || !errors.Is(err, io.ErrUnexpectedEOF) {
		return false
	}
	*c = append(*c, err.Error())
	return true
}

// Err returns the errors as one, or nil.
func (c Cut) Err() error {
	if len(c) == 0 {
		return nil
	}
	return errors.New(strings.Join(c, "\n"))
}
