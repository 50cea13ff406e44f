//go:build unix

package host

// This file gives LLVM the tags of each module's functions, as callees.go describes. LLVM prints a module
// into a temporary folder, and then opens a named pipe there to read the tags. So when the pipe
// gets a reader, we know that the module is complete. We read it, and write its tags to the pipe.

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/mlpolicy/mlpolicy/internal/llvm/ir"
)

// A tagger serves the folder through which LLVM gets its tags.
type tagger struct {
	attributes func(*ir.Module) ([]Attribute, error)
	dir        string
	ended      atomic.Bool
}

// tagsName is in the command line, where its version keeps the entries of a cache apart.
var tagsName = fmt.Sprint("tags-", addedVersion)

func newTagger(attributes func(*ir.Module) ([]Attribute, error)) (*tagger, error) {
	dir, err := os.MkdirTemp("", "mlpolicy-cc-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary folder: %w", err)
	}
	t := &tagger{attributes: attributes, dir: dir}
	if err := t.renewPipe(); err != nil {
		t.remove()
		return nil, err
	}
	return t, nil
}

// tagFlags returns LLVM's options for a tagger whose folder clang knows as dir.
func tagFlags(dir string) []string {
	return []string{"-print-before=forceattrs", "-ir-dump-directory=" + dir, "-forceattrs-csv-path=" + filepath.Join(dir, tagsName)}
}

func (t *tagger) pipe() string { return filepath.Join(t.dir, tagsName) }

// renewPipe puts a new pipe under the name. Clang reads each to its end, which it would miss if we opened the same one again.
func (t *tagger) renewPipe() error {
	next := t.pipe() + ".next"
	if err := unix.Mkfifo(next, 0o600); err != nil {
		return fmt.Errorf("cannot make a pipe in %s: %w", t.dir, err)
	}
	return os.Rename(next, t.pipe())
}

// serve tags one module after another, until the pipe is opened by end instead of clang.
func (t *tagger) serve() error {
	for !t.ended.Load() {
		pipe, err := os.OpenFile(t.pipe(), os.O_WRONLY, 0) // this waits for a reader
		if err != nil {
			return err
		}
		if !t.ended.Load() {
			err = t.tag(pipe)
		}
		pipe.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// tag reads the module that LLVM has printed, and writes its functions' attributes to the pipe.
func (t *tagger) tag(pipe *os.File) error {
	module, err := t.takeModule()
	if err != nil {
		return fmt.Errorf("reading clang's module: %w", err)
	}
	attributes, err := t.attributes(module)
	if err != nil {
		return err
	}
	if err := t.renewPipe(); err != nil {
		return err
	}
	_, err = pipe.Write(formatAttributes(attributes))
	return err
}

// takeModule reads and removes what clang has printed.
func (t *tagger) takeModule() (*ir.Module, error) {
	entries, err := os.ReadDir(t.dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".ll" {
			continue
		}
		file, err := os.Open(filepath.Join(t.dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		defer file.Close()
		os.Remove(file.Name())
		return ir.Read(file)
	}
	return nil, errors.New("it printed none")
}

// end makes serve return, and calls wait to see it do so. Clang must have exited.
func (t *tagger) end(wait func()) {
	t.ended.Store(true)
	reader, _ := os.OpenFile(t.pipe(), os.O_RDONLY|unix.O_NONBLOCK, 0) // if it is gone, serve has failed too
	defer reader.Close()
	wait()
}

func (t *tagger) remove() { os.RemoveAll(t.dir) }
