package gotool

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	gocache "github.com/rogpeppe/go-internal/cache"
)

// The go command knows the compiler by one version for the whole build, and that must cover the whole plan.
// So after any edit to the plan it asks for every package again. The shim answers most of those from objects
// that it has kept, under a key that has only the lines that can affect the package:
//
//   - those that name code in the package itself, and
//   - those that name code in what it imports, since it may compile that code's generic functions.
//
// For the second kind, each archive carries a digest of its own contents, its own lines and its imports' digests.
// The rest of the key is what the go command's own has: the flags, the source files and the environment.
// The objects are entries in Go's build cache, so it trims them, and "go clean -cache" removes them.

// An object is all that one run of the compiler gives.
type object struct {
	Archive   []byte // with blankID for its build ID
	AsmHeader []byte
	Messages  []byte
}

const digestMember = "mlpolicy_digest"

// policyInputs is a package's part of the plan, and its imports. It names no local path.
type policyInputs struct {
	text string
	// complete is false if an import was not compiled by us, and so has no digest.
	complete bool
}

func (c *compilation) policyInputs(names []string) (policyInputs, error) {
	var text strings.Builder
	for _, name := range names {
		name += "."
		for end := range len(name) + 1 {
			text.WriteString(c.Scopes[name[:end]])
		}
	}
	path := c.call.flag("importcfg")
	if path == "" {
		return policyInputs{text: text.String()}, nil
	}
	config, err := os.ReadFile(path)
	if err != nil {
		return policyInputs{}, err
	}
	for line := range strings.Lines(string(config)) {
		if strings.HasPrefix(line, "importmap ") {
			text.WriteString(line)
		}
	}
	complete := true
	for _, pkg := range importedPackages(config) {
		digest, err := readMember(pkg.Export, digestMember)
		complete = complete && err == nil
		fmt.Fprintf(&text, "\n%s %s", pkg.ImportPath, digest)
	}
	return policyInputs{text.String(), complete}, nil
}

// goCache opens Go's build cache. The go command tells its tools where that is.
func goCache() (*gocache.Cache, error) { return gocache.Open(os.Getenv("GOCACHE")) }

// cachedObject returns the object from the cache, or else builds it and keeps it. A cache that fails only costs time.
func (c *compilation) cachedObject(inputs policyInputs, build func() (*object, error)) (*object, error) {
	store, openErr := goCache()
	key, keyErr := c.objectKey(inputs)
	if openErr != nil || keyErr != nil {
		return build()
	}
	o := new(object)
	if data, _, err := store.GetBytes(key); err == nil && splitParts(data, &o.Archive, &o.AsmHeader, &o.Messages) == nil {
		return o, nil
	}
	o, err := build()
	if err != nil {
		return nil, err
	}
	// A source file that was saved while the compiler ran must not leave its object under the old key.
	if after, err := c.objectKey(inputs); err == nil && after == key {
		store.PutBytes(key, joinParts(o.Archive, o.AsmHeader, o.Messages))
	}
	return o, nil
}

func (c *compilation) objectKey(inputs policyInputs) (key gocache.ActionID, err error) {
	h := sha256.New()
	fmt.Fprintf(h, "mlpolicy object %q %q %q\n", c.Base, filepath.Base(filepath.Dir(c.call.path)), inputs.text)
	fmt.Fprintln(h, c.settings.Bisect, c.settings.BundledProfile)
	if err := hashIfFile(h, c.settings.HeatFile); err != nil {
		return key, err
	}
	for _, variable := range slices.Sorted(slices.Values(os.Environ())) {
		name, _, _ := strings.Cut(variable, "=")
		// The flags that matter are among the arguments, and -toolexec is not.
		if strings.HasPrefix(name, "GO") && name != "GOFLAGS" || name == "TOOLEXEC_IMPORTPATH" {
			fmt.Fprintf(h, "%q\n", variable)
		}
	}

	// These folders differ between builds, but the compiler writes neither into an object.
	anywhere := strings.NewReplacer(filepath.Dir(c.call.flag("o")), "$WORK", c.dir, "$WORK")
	previous := ""
	for _, arg := range c.call.args {
		flag := previous
		previous = arg
		switch {
		case flag == "-o" || flag == "-asmhdr" || flag == "-buildid" || flag == "-importcfg" || strings.HasPrefix(arg, "-c="):
			continue
		case flag == "-embedcfg":
			err = hashEmbedded(h, arg)
		case strings.HasPrefix(arg, "-"):
			_, value, _ := strings.Cut(arg, "=")
			err = hashIfFile(h, value)
		case flag != "-p":
			err = hashIfFile(h, arg)
		}
		if err != nil {
			return key, err
		}
		fmt.Fprintf(h, "%q\n", anywhere.Replace(arg))
	}
	return gocache.ActionID(h.Sum(nil)), nil
}

// hashIfFile adds the contents of the file that an argument names, if it names one.
func hashIfFile(h hash.Hash, path string) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	fmt.Fprintln(h, "file", info.Size())
	_, err = io.Copy(h, f)
	return err
}

// hashEmbedded adds the compiler's -embedcfg file, and the files that it lists.
func hashEmbedded(h hash.Hash, path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	h.Write(data)
	var config struct{ Files map[string]string }
	if err := json.Unmarshal(data, &config); err != nil {
		return err
	}
	for _, file := range slices.Sorted(maps.Values(config.Files)) {
		if err := hashIfFile(h, file); err != nil {
			return err
		}
	}
	return nil
}

// joinParts returns each part after its length.
func joinParts(parts ...[]byte) (data []byte) {
	for _, part := range parts {
		data = binary.AppendUvarint(data, uint64(len(part)))
		data = append(data, part...)
	}
	return data
}

// splitParts is the inverse of joinParts. An empty part comes back as nil.
func splitParts(data []byte, parts ...*[]byte) error {
	for _, part := range parts {
		size, n := binary.Uvarint(data)
		if n <= 0 || size > uint64(len(data)-n) {
			return errors.New("it is cut short")
		}
		end := n + int(size)
		if size > 0 {
			*part = data[n:end:end]
		}
		data = data[end:]
	}
	return nil
}
