//go:build unix

package remarks

// One call of clang may compile several sources, and each compilation starts the record's file afresh.
// So the file is a named pipe, from which we read them all. A linker adds its own endings to the name, and writes plain files.

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A Collector gathers the records of one call of clang.
type Collector struct {
	// Path is the file that clang is to write.
	Path string

	writer *os.File // keeps the pipe from ending between two compilations
	read   chan error
	text   bytes.Buffer
}

// NewCollector starts collecting. The caller must call Close.
func NewCollector() (_ *Collector, err error) {
	dir, err := os.MkdirTemp("", "mlpolicy-cc-")
	if err != nil {
		return nil, err
	}
	c := &Collector{Path: filepath.Join(dir, "record"), read: make(chan error, 1)}
	if err := unix.Mkfifo(c.Path, 0o600); err != nil {
		c.Close()
		return nil, fmt.Errorf("cannot make a pipe in %s: %w", dir, err)
	}
	go func() { // Opening either end waits for the other.
		reader, err := os.Open(c.Path)
		if err == nil {
			defer reader.Close()
			_, err = io.Copy(&c.text, reader)
		}
		c.read <- err
	}()
	c.writer, err = os.OpenFile(c.Path, os.O_WRONLY, 0)
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Allocations returns what the call has reported, once it has exited.
func (c *Collector) Allocations() ([]Allocation, error) {
	c.writer.Close()
	readErr := <-c.read
	entries, err := os.ReadDir(filepath.Dir(c.Path))
	if err := errors.Join(readErr, err); err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			continue
		}
		text, err := os.ReadFile(filepath.Join(filepath.Dir(c.Path), entry.Name()))
		if err != nil {
			return nil, err
		}
		c.text.Write(text)
	}
	return Allocations(&c.text)
}

// Close removes the collector's files.
func (c *Collector) Close() {
	c.writer.Close()
	os.RemoveAll(filepath.Dir(c.Path))
}
