package cache

// This file deletes entries: on request, and after each new build those that have gone unused for long.
// A folder's modification time says when it was last used.

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	touchInterval = time.Hour           // how stale an entry's time of last use may get
	maxIdle       = 14 * 24 * time.Hour // for an entry
	maxLeftover   = 24 * time.Hour      // for the folder or lock of a build that was killed
)

// Remove deletes an entry, if it exists.
func Remove(key Key) error {
	dir, err := key.path()
	if err != nil {
		return err
	}
	return remove(dir)
}

// Clean deletes every entry. Other files in the cache's folder stay.
func Clean() error {
	root, err := Dir()
	if err != nil {
		return err
	}
	return removeIf(root, func(fs.FileInfo) bool { return true })
}

// trim deletes what has not been used for long. It can wait for the next build if it fails.
func trim(root string) {
	removeIf(root, func(info fs.FileInfo) bool {
		idle := time.Since(info.ModTime())
		return idle > maxIdle || idle > maxLeftover && filepath.Ext(info.Name()) != ""
	})
}

func removeIf(root string, unwanted func(fs.FileInfo) bool) error {
	entries, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if info, statErr := entry.Info(); statErr == nil && isOurs(entry.Name()) && unwanted(info) {
			err = errors.Join(err, remove(filepath.Join(root, entry.Name())))
		}
	}
	return err
}

// isOurs reports whether name is that of an entry, its lock or its temporary folder.
// MLPOLICY_CACHE may name a folder that holds other things too.
func isOurs(name string) bool {
	key, suffix, _ := strings.Cut(name, ".")
	dash := strings.LastIndexByte(key, '-')
	hash, err := hex.DecodeString(key[dash+1:])
	return dash > 0 && err == nil && len(hash) == hashLen &&
		(suffix == "" || suffix == "lock" || strings.HasPrefix(suffix, "tmp"))
}

// remove renames first, so that nobody finds half an entry.
func remove(path string) error {
	temp := tempName(path)
	if err := os.Rename(path, temp); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(temp)
}

func tempName(path string) string {
	return strings.TrimSuffix(path, filepath.Ext(path)) + ".tmp" + rand.Text()[:10]
}
