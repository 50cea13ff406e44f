package files

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	headSize  = 4 << 10 // bytes of a file that tell its Kind
	anyWriter = 0o222   // permission bits
)

// A Kind is a format that we write. An output replaces only an empty file or one of its own kind.
type Kind struct {
	// Name completes "the file is not ...", as in "a training log".
	Name string
	// Match reports whether a file that starts with head, up to 4 KiB of it, is of this kind.
	Match func(head []byte) bool
}

// StartsWith returns the Kind of the files that begin with prefix.
func StartsWith(name, prefix string) Kind {
	return Kind{name, func(head []byte) bool { return bytes.HasPrefix(head, []byte(prefix)) }}
}

// Log is the Kind of a training log.
var Log = StartsWith("a training log", `{"features":`)

// An Output is a file that appears under its name only when it is committed.
// Devices and pipes, which cannot be replaced, are written in place.
type Output struct {
	file   *os.File
	path   string // as the user gave it
	target string // path after symbolic links; empty when written in place
	err    error  // of the first failed write
	size   int64
}

// Create starts an output. It refuses a path that is one of inputs, or that holds another
// kind of file. The caller defers Discard, and calls Commit when all is written.
func Create(path string, kind Kind, inputs ...string) (*Output, error) {
	if err := Check(path, kind, inputs...); err != nil {
		return nil, err
	}
	o := &Output{path: path}
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() {
		o.file, err = os.OpenFile(path, os.O_WRONLY, 0)
		return o, o.wrap(err)
	}
	o.target, err = filepath.EvalSymlinks(path)
	if err != nil { // it does not exist yet
		o.target = path
	}
	temp := filepath.Join(filepath.Dir(o.target), ".mlpolicy-"+rand.Text()[:10]+".tmp")
	o.file, err = os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, o.wrap(err)
	}
	if old != nil {
		o.err = o.file.Chmod(old.Mode().Perm())
	}
	return o, nil
}

// Check returns the error for which Create would refuse path, so that a long job can fail early.
func Check(path string, kind Kind, inputs ...string) error {
	old, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return fmt.Errorf("cannot write %s: its folder does not exist", path)
		}
		return nil
	}
	switch {
	case err != nil:
		return err
	case old.IsDir():
		return fmt.Errorf("cannot write %s: it is a folder", path)
	case !old.Mode().IsRegular():
		return nil
	case old.Mode().Perm()&anyWriter == 0:
		return fmt.Errorf("will not overwrite %s: it is read-only", path)
	}
	for _, input := range inputs {
		info, err := os.Stat(input)
		if err == nil && os.SameFile(old, info) {
			return fmt.Errorf("will not overwrite %s: it is also an input", path)
		}
	}
	head, err := Head(path, headSize)
	if err == nil && len(head) > 0 && !kind.Match(head) {
		return fmt.Errorf("will not overwrite %s: it is not %s; remove it or choose another name", path, kind.Name)
	}
	return err
}

// Write implements [io.Writer], without buffering. After an error, Commit fails too.
func (o *Output) Write(p []byte) (n int, err error) {
	if o.err == nil {
		n, o.err = o.file.Write(p)
		o.size += int64(n)
	}
	return n, o.wrap(o.err)
}

// Written returns how many bytes Write has written.
func (o *Output) Written() int64 { return o.size }

// WriteAt replaces some of those bytes.
func (o *Output) WriteAt(p []byte, offset int64) (n int, err error) {
	if o.err == nil {
		n, o.err = o.file.WriteAt(p, offset)
	}
	return n, o.wrap(o.err)
}

// Commit puts the file in its place.
func (o *Output) Commit() error {
	defer o.Discard()
	err := o.err
	if err == nil && o.target != "" {
		err = o.file.Sync()
	}
	if err == nil {
		err = o.file.Close()
	}
	if err == nil && o.target != "" {
		err = os.Rename(o.file.Name(), o.target)
	}
	return o.wrap(err)
}

// Discard drops what was written. It does nothing after Commit.
func (o *Output) Discard() {
	o.file.Close()
	if o.target != "" {
		os.Remove(o.file.Name())
	}
}

// wrap names the output in err, in place of the temporary file.
func (o *Output) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", o.path, cmp.Or(errors.Unwrap(err), err))
}

// Write is Create, Write and Commit in one call.
func Write(path string, data []byte, kind Kind, inputs ...string) error {
	o, err := Create(path, kind, inputs...)
	if err != nil {
		return err
	}
	o.Write(data) // Commit reports its error
	return o.Commit()
}
