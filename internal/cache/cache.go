// Package cache keeps what is slow to build: optimized programs, patched compilers and generated models.
//
// An entry is a folder named for a hash of everything that went into it. It is built
// under another name and renamed when complete. It lists its files,
// so that one from which a cleaner of temporary files has deleted some is built again.
// Any number of goroutines and processes may use the cache at once.
package cache

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// A Key names an entry.
type Key string

const hashLen = 16

// NewKey returns the key of the entry of some kind, a lower-case word, that parts determine.
func NewKey(kind string, parts ...string) Key {
	h := sha256.New()
	for _, part := range parts {
		h.Write(binary.AppendUvarint(nil, uint64(len(part))))
		h.Write([]byte(part))
	}
	return Key(kind + "-" + hex.EncodeToString(h.Sum(nil)[:hashLen]))
}

func (k Key) path() (string, error) {
	dir, err := Dir()
	return filepath.Join(dir, string(k)), err
}

// Lookup returns an entry's folder, if it has been built.
func Lookup(key Key) (dir string, ok bool) {
	dir, err := key.path()
	if err != nil {
		return "", false
	}
	info, err := os.Stat(dir)
	if err != nil || !whole(dir) {
		return "", false
	}
	now := time.Now()
	if now.Sub(info.ModTime()) > touchInterval {
		os.Chtimes(dir, now, now) // a read-only cache still serves
	}
	return dir, true
}

// manifest is the file that lists an entry's other files, one a line.
const manifest = ".files"

// whole reports whether an entry still has every file that its manifest lists.
func whole(dir string) bool {
	names, err := os.ReadFile(filepath.Join(dir, manifest))
	for name := range strings.Lines(string(names)) {
		if _, err := os.Lstat(filepath.Join(dir, strings.TrimSuffix(name, "\n"))); err != nil {
			return false
		}
	}
	return err == nil
}

// Get returns an entry's folder. If there is none, one caller runs build while the others
// wait. Build fills an empty folder, which then moves: it must not record that path.
func Get(key Key, build func(dir string) error) (string, error) {
	return GetContext(context.Background(), key, build)
}

// GetContext is Get, but stops waiting for another caller's build when ctx is done.
func GetContext(ctx context.Context, key Key, build func(dir string) error) (string, error) {
	if dir, ok := Lookup(key); ok {
		return dir, nil
	}
	dir, err := key.path()
	if err != nil {
		return "", err
	}
	root := filepath.Dir(dir)
	if err := os.MkdirAll(root, 0o777); err != nil {
		return "", unusable(err)
	}
	lock, err := Lock(ctx, dir+".lock")
	if err != nil {
		return "", cmp.Or(ctx.Err(), unusable(err))
	}
	defer lock.Unlock()
	if _, ok := Lookup(key); !ok {
		if err := create(dir, build); err != nil {
			return "", err
		}
		trim(root)
	}
	os.Remove(lock.Path()) // this is safe, since whoever gets a lock from now on finds the entry first
	return dir, nil
}

// Lock waits until this process holds the lock on a file, or ctx is done. The lock may be unlocked even after an error.
func Lock(ctx context.Context, path string) (*flock.Flock, error) {
	lock := flock.New(path)
	if ctx.Done() == nil {
		return lock, lock.Lock()
	}
	const retry = 50 * time.Millisecond
	_, err := lock.TryLockContext(ctx, retry)
	return lock, err
}

// create builds an entry in a temporary folder beside dir.
func create(dir string, build func(dir string) error) error {
	temp := tempName(dir)
	if err := os.Mkdir(temp, 0o777); err != nil {
		return unusable(err)
	}
	defer os.RemoveAll(temp)
	if err := build(temp); err != nil {
		return err
	}
	if err := publish(temp, dir); err != nil {
		return unusable(err)
	}
	return nil
}

// publish lists the files in temp, writes them through to the disk, and gives the folder its final name.
func publish(temp, dir string) error {
	var names []byte
	err := fs.WalkDir(os.DirFS(temp), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name+"\n"...)
		return err
	})
	err = errors.Join(err, os.WriteFile(filepath.Join(temp, manifest), names, 0o666), filepath.WalkDir(temp, syncFile))
	// What is left of an earlier entry is in the way.
	if err := errors.Join(err, remove(dir)); err != nil {
		return err
	}
	return os.Rename(temp, dir)
}

// syncFile keeps a power cut from leaving an entry of empty files.
func syncFile(path string, entry fs.DirEntry, err error) error {
	if err != nil || !entry.Type().IsRegular() {
		return err
	}
	mode := os.O_RDONLY // on Unix, a program that is open for writing cannot be run
	if runtime.GOOS == "windows" {
		mode = os.O_WRONLY
	}
	f, err := os.OpenFile(path, mode, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

func unusable(err error) error {
	return fmt.Errorf("cannot write to the cache (MLPOLICY_CACHE chooses its folder): %w", err)
}

const dataFile = "data"

// Bytes is Get for an entry that is a single string of bytes.
func Bytes(key Key, build func() ([]byte, error)) ([]byte, error) {
	dir, err := Get(key, func(dir string) error {
		data, err := build()
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, dataFile), data, 0o666); err != nil {
			return unusable(err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, dataFile))
}
