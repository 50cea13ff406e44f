package logfile

import (
	"errors"
	"io"
	"strings"
)

// Cut collects the errors of logs that end early, so that a command can finish
// with their whole observations and fail only then.
type Cut []string

// Absorb adds err to c if it is that of a log that ends early. It returns any other.
func (c *Cut) Absorb(err error) error {
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	*c = append(*c, err.Error())
	return nil
}

// Err returns the errors as one, or nil.
func (c Cut) Err() error {
	if len(c) == 0 {
		return nil
	}
	return errors.New(strings.Join(c, "\n"))
}
