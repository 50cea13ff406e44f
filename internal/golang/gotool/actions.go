package gotool

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	gocache "github.com/rogpeppe/go-internal/cache"
)

// This file finds the packages that "go test" compiled.
//
// "go list -test" does not compile what "go test" does under coverage or fuzzing. So the packages of a test
// come from the graph of actions that the real run writes, each of which names its entry in Go's build cache.

// noCacheProgram makes the go command keep its entries in GOCACHE itself.
const noCacheProgram = "GOCACHEPROG="

// recordActions makes b.Cmd write its graph to a new file, and returns the path.
// If needed is set, it also turns off any GOCACHEPROG, so that the archives are sure to be in GOCACHE.
func (b *Build) recordActions(needed bool) (string, error) {
	f, err := os.CreateTemp("", "mlpolicy-actions-")
	if err != nil {
		return "", err
	}
	b.Cmd.Args = slices.Insert(b.Cmd.Args, slices.Index(b.Cmd.Args, b.toolexec), "-debug-actiongraph="+f.Name())
	if needed {
		b.Cmd.Env = append(b.Cmd.Environ(), noCacheProgram)
	}
	return f.Name(), f.Close()
}

// readActions returns the packages that a go command compiled, or took from the cache in cacheDir.
func readActions(graph, cacheDir string) ([]Package, error) {
	data, err := os.ReadFile(graph)
	if err != nil {
		return nil, err
	}
	var actions []struct{ Mode, Package, ActionID string }
	if err := json.Unmarshal(data, &actions); err != nil {
		return nil, fmt.Errorf("the go command did not say what it compiled: %w", err)
	}
	store, err := gocache.Open(cacheDir)
	if err != nil {
		return nil, err
	}
	var packages []Package
	seen := make(map[string]bool)
	for _, action := range slices.Backward(actions) {
		if action.Mode != "build" || seen[action.ActionID] {
			continue
		}
		seen[action.ActionID] = true
		archive, _, err := store.GetFile(wholeID(cacheDir, action.ActionID))
		if err != nil {
			return nil, fmt.Errorf("the archive of %s is not in Go's build cache: %w", action.Package, err)
		}
		packages = append(packages, Package{ImportPath: action.Package, Export: archive})
	}
	return packages, nil
}

// wholeID returns the ID of an entry in Go's build cache, or zeros if there is none. The graph has only the
// ID's first bytes, in base64. The entry's file is named XX/ID-a, with the ID in hexadecimal and XX its first byte.
func wholeID(cacheDir, short string) (id gocache.ActionID) {
	start, _ := base64.RawURLEncoding.DecodeString(short)
	names, _ := fs.Glob(os.DirFS(cacheDir), fmt.Sprintf("%.1x/%[1]x*-a", start))
	for _, name := range names {
		digits, _ := hex.DecodeString(strings.TrimSuffix(path.Base(name), "-a"))
		copy(id[:], digits)
	}
	return id
}
