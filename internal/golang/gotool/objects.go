package gotool

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	gocache "github.com/rogpeppe/go-internal/cache"

	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// This file is the shim's own cache of compiled packages, which makes an edit to the plan cheap.
//
// The go command knows the compiler by one version for the whole build, and that must cover the whole plan.
// So after any edit to the plan it asks for every package again. The shim answers most of those from objects
// that it has kept. An object's key leaves out the plan. It has the rest of the policy, what the go command's own
// key has (the flags, the source files and the environment), and a digest of each import's archive.
//
// An object still serves if the plan gives the same answers as before to all that the compiler looked up in it.
// The objects are entries in Go's build cache, so Go trims them, and "go clean -cache" removes them.
// Most of an object is its archive, which the go command stores too. So the entry only says where to find that.

// An object is all that one run of the compiler gives.
type object struct {
	Archive   []byte        // with blankID for its build ID
	Stored    storedArchive // where Archive is, if it is nil
	AsmHeader []byte
	Messages  []byte
	// Answers has the lines of the plan that matched, as [plan.Table.Answers] gives them.
	Answers map[symbol.ID]plan.Verb
}

// A storedArchive is one that the go command has in its cache, under a build ID and with more at its end.
type storedArchive struct {
	Action string // the first half of that ID, which names the entry
	Size   int
	Hash   string
}

// read returns the archive as the compiler wrote it, or nil if it is gone.
func (a storedArchive) read(store *gocache.Cache) []byte {
	path, _, err := store.GetFile(wholeID(os.Getenv("GOCACHE"), a.Action))
	if err != nil {
		return nil
	}
	archive, err := os.ReadFile(path)
	start := bytes.Index(archive, []byte(a.Action))
	if err != nil || start < 0 || len(archive) < max(a.Size, start+len(blankID)) {
		return nil
	}
	archive = bytes.ReplaceAll(archive, archive[start:start+len(blankID)], []byte(blankID))
	archive, err = wire.Detach(archive, a.Size)
	if err != nil || shortHash(archive) != a.Hash {
		return nil
	}
	return archive
}

// encode returns an object's entry. It has the archive only if the go command will not keep that in GOCACHE.
func (c *compilation) encode(o object) []byte {
	if id := c.buildID(); id != "" && os.Getenv("GOCACHEPROG") == "" {
		action, _, _ := strings.Cut(id, "/")
		o.Archive, o.Stored = nil, storedArchive{action, len(o.Archive), shortHash(o.Archive)}
	}
	return wire.Encode(o)
}

// digestAttachment is a hash of an archive and of its imports' digests. Unlike the build ID, it stays the same
// after an edit to the plan that changes none of those packages.
const digestAttachment = "digest"

// describeImports returns the digests of the package's imports as text with no local path.
// They are not complete if an import was not compiled by us.
func (c *compilation) describeImports() (text string, complete bool, err error) {
	path := c.call.flag("importcfg")
	config, err := os.ReadFile(path)
	if err != nil && path != "" {
		return "", false, err
	}
	for line := range strings.Lines(string(config)) {
		if strings.HasPrefix(line, "importmap ") {
			text += line
		}
	}
	complete = true
	for _, pkg := range importedPackages(config) {
		digest, err := pkg.Attachment(digestAttachment)
		complete = complete && err == nil
		text += fmt.Sprintf("\n%s %s", pkg.ImportPath, digest)
	}
	return text, complete, nil
}

// goCache opens Go's build cache. The go command tells its tools where that is.
func goCache() (*gocache.Cache, error) { return gocache.Open(os.Getenv("GOCACHE")) }

// trimGoCache deletes the entries in GOCACHE that are long unused, if the go command will not.
// It leaves that to a GOCACHEPROG, which knows nothing of ours.
func trimGoCache() {
	if os.Getenv("GOCACHEPROG") == "" {
		return
	}
	if store, err := goCache(); err == nil {
		store.Trim() // if this fails, the next build tries again
	}
}

// object compiles the package. With reuse it looks in the cache first, and keeps the result there.
// A cache that fails only costs time.
func (c *compilation) object(reuse bool) (*object, error) {
	imports, complete, err := c.describeImports()
	if err != nil {
		return nil, err
	}
	if !reuse || !complete {
		return c.runPatched(imports)
	}
	store, storeErr := goCache()
	key, keyErr := c.objectKey(imports)
	table, planErr := wire.ReadPlan()
	if cmp.Or(storeErr, keyErr, planErr) != nil {
		return c.runPatched(imports)
	}
	data, _, err := store.GetBytes(key)
	if kept, err := wire.Decode[*object](data, err); err == nil {
		if kept.Archive == nil {
			kept.Archive = kept.Stored.read(store)
		}
		if answers, err := kept.ask(table); err == nil && maps.Equal(answers, kept.Answers) {
			return kept, nil
		}
	}

	o, err := c.runPatched(imports)
	if err != nil {
		return nil, err
	}
	o.Answers, planErr = o.ask(table)
	// A source file that was saved while the compiler ran must not leave its object under the old key.
	if after, err := c.objectKey(imports); err == nil && planErr == nil && after == key {
		store.PutBytes(key, c.encode(*o))
	}
	return o, nil
}

// ask puts to a plan the queries that the compiler made when it compiled o.
func (o *object) ask(table plan.Table) (map[symbol.ID]plan.Verb, error) {
	queries, err := wire.Decode[plan.Queries](wire.ReadAttachment(bytes.NewReader(o.Archive), wire.QueriesAttachment))
	return table.Answers(queries), err
}

// objectKey hashes all that goes into the package's object, except for the plan.
func (c *compilation) objectKey(imports string) (key gocache.ActionID, err error) {
	h := sha256.New()
	fmt.Fprintf(h, "mlpolicy object %q %q %q\n", c.Base, filepath.Base(filepath.Dir(c.call.path)), imports)
	fmt.Fprintln(h, c.Settings.Bisect, c.Settings.BundledProfile)
	if err := hashIfFile(h, c.Settings.HeatFile); err != nil {
		return key, err
	}
	for _, variable := range slices.Sorted(slices.Values(os.Environ())) {
		name, _, _ := strings.Cut(variable, "=")
		// The flags that matter are among the arguments, and -toolexec is not.
		if strings.HasPrefix(name, "GO") && name != "GOFLAGS" && name != "GOCACHEPROG" || name == "TOOLEXEC_IMPORTPATH" {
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
	data, err := os.ReadFile(path)
	fmt.Fprintln(h, "file", len(data))
	h.Write(data)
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
