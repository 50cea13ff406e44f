package cache

// This file finds the cache's folder. It is inside Go's build cache, so whatever saves or mounts that has ours too.
// Finding it runs no go command, since a program that only evaluates a model may have none.

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Dir returns the cache's folder, which may not exist yet: $MLPOLICY_CACHE, or else "mlpolicy" in Go's build cache.
func Dir() (string, error) {
	if dir := os.Getenv("MLPOLICY_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	if dir := cmp.Or(os.Getenv("GOCACHE"), savedGoCache()); filepath.IsAbs(dir) {
		return filepath.Join(dir, "mlpolicy"), nil
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no folder for the cache: set GOCACHE or MLPOLICY_CACHE (%w)", err)
	}
	return filepath.Join(dir, "go-build", "mlpolicy"), nil
}

// savedGoCache returns what "go env -w" has set GOCACHE to, or "".
func savedGoCache() (dir string) {
	file := os.Getenv("GOENV")
	if config, err := os.UserConfigDir(); file == "" && err == nil {
		file = filepath.Join(config, "go", "env")
	}
	settings, _ := os.ReadFile(file) // most users have none
	for line := range strings.Lines(string(settings)) {
		if value, ok := strings.CutPrefix(line, "GOCACHE="); ok {
			dir = strings.TrimRight(value, "\r\n")
		}
	}
	return dir
}
