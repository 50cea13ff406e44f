package gotool

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	gocache "github.com/rogpeppe/go-internal/cache"
)

// "go list -test" does not compile what "go test" does under coverage or fuzzing. So the packages of a test
// come from the graph of actions that the real run writes, each of which names its entry in Go's build cache.

// noCacheProgram makes the go command keep its entries in GOCACHE itself.
const noCacheProgram = "GOCACHEPROG="

// recordActions makes b.Cmd write its graph to a new file, and returns the path.
// If the packages are needed, it makes sure that they will be found.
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

// wholeID returns the ID in the cache whose first bytes a build ID has, or zeros if there is none.
func wholeID(cacheDir, short string) (id gocache.ActionID) {
	start, err := base64.RawURLEncoding.DecodeString(short)
	if err != nil || len(start) == 0 {
		return id
	}
	folder, err := os.Open(filepath.Join(cacheDir, hex.EncodeToString(start[:1])))
	if err != nil {
		return id
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	prefix := hex.EncodeToString(start)
	for _, name := range names {
		if digits, ok := strings.CutSuffix(name, "-a"); ok && strings.HasPrefix(name, prefix) && len(digits) == 2*len(id) {
			hex.Decode(id[:], []byte(digits))
		}
	}
	return id
}
