//go:build !unix

package remarks

import "errors"

// A Collector needs a named pipe, so outside Unix there is none.
type Collector struct{ Path string }

func NewCollector() (*Collector, error) { return nil, errors.New("cc needs a Unix system") }

func (*Collector) Allocations() ([]Allocation, error) { return nil, nil }

func (*Collector) Close() {}
