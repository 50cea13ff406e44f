package gotool

// This file takes one package through the patched compiler. It chooses the package's profile, gets the object
// from the shim's cache or from the compiler, and attaches what the linker will need to know.

import (
	"bytes"
	"cmp"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// A compilation is one package on its way through the patched compiler.
type compilation struct {
	setup    // a copy, with the settings and the stamp of this package
	call     toolCall
	standard bool
}

// runCompiler stands in for the stock compiler. With reuse, the object may come from an earlier build.
func (s *setup) runCompiler(call toolCall, reuse bool) error {
	c := &compilation{setup: *s, call: call, standard: slices.Contains(call.args, "-std")}
	if s.Settings.Explore.Measure {
		// A survey strips its binaries. Given to the go command, this flag would be in them, and make them larger.
		c.call.args = slices.Insert(c.call.args, 0, "-dwarf=false")
	}
	if err := c.chooseProfile(); err != nil {
		return err
	}
	markers := ""
	if c.standard {
		c.Settings.Bisect, markers = standardPart(s.Settings.Bisect)
	}
	if err := c.Settings.Export(s.dir); err != nil {
		return err
	}
	if s.Settings.Stock || call.flag("o") == "" {
		return c.call.run(Run)
	}
	fmt.Print(markers)
	if err := cmp.Or(c.extendRuntime(), c.checkLookups()); err != nil {
		return err
	}

	// Another -toolexec program may read anything, and a survey's cache does not outlive it.
	o, err := c.object(reuse && len(call.chain) == 0 && !s.Settings.Explore.Measure)
	if err != nil {
		return err
	}
	return c.write(o)
}

// buildID returns the ID that goes into the archive, or "". Go's build cache keeps only an archive that has its ID.
// The compiler's version says how a bisection treats the standard library, but no other package, so those must not be kept.
func (c *compilation) buildID() string {
	if id := c.call.flag("buildid"); len(id) == len(blankID) && (c.standard || c.Settings.Bisect == "") {
		return id
	}
	return ""
}

// write puts an object where the go command expects the compiler's output.
func (c *compilation) write(o *object) (err error) {
	archive := o.Archive
	if id := c.buildID(); id != "" {
		archive = bytes.ReplaceAll(archive, []byte(blankID), []byte(id))
	}
	attachments := make(map[string][]byte)
	if c.isMain() {
		attachments[stampAttachment], attachments[linkAttachment] = []byte(c.Stamp.String()), c.linkSettings()
	}
	archive, err = wire.Attach(archive, attachments)
	if header := c.call.flag("asmhdr"); err == nil && header != "" {
		err = os.WriteFile(header, o.AsmHeader, 0o666)
	}
	if err != nil {
		return err
	}
	os.Stdout.Write(o.Messages)
	return os.WriteFile(c.call.flag("o"), archive, 0o666)
}

// blankID takes the place of the go command's build ID in an [object], and is as long.
var blankID = fmt.Sprintf("%.20s/%.20[1]s", shortHash([]byte("no build ID")))

// runPatched runs the compiler. Imports is the text that describes the package's imports.
func (c *compilation) runPatched(imports string) (*object, error) {
	o := new(object)
	err := c.call.run(func(cmd *exec.Cmd) (err error) {
		o.Messages, err = cmd.CombinedOutput()
		return err
	})
	if err != nil {
		os.Stdout.Write(o.Messages)
		return nil, err
	}
	o.Archive, err = os.ReadFile(c.call.flag("o"))
	if err != nil {
		return nil, err
	}
	if id := c.call.flag("buildid"); len(id) == len(blankID) {
		o.Archive = bytes.ReplaceAll(o.Archive, []byte(id), []byte(blankID))
	}
	digest := shortHash([]byte(imports + shortHash(o.Archive)))
	o.Archive, err = wire.Attach(o.Archive, map[string][]byte{digestAttachment: []byte(digest)})
	if header := c.call.flag("asmhdr"); err == nil && header != "" {
		o.AsmHeader, err = os.ReadFile(header)
	}
	return o, err
}

// isMain reports whether the package is a command. Its flags do not say so if it is compiled for its tests.
func (c *compilation) isMain() bool {
	file, err := parser.ParseFile(token.NewFileSet(), c.call.input(), nil, parser.PackageClauseOnly)
	return c.call.flag("p") == "main" || err == nil && file.Name.Name == "main"
}

// chooseProfile settles which profile the hook gets, and which the compiler's own PGO:
//
//	                          the hook                 PGO
//	--profile                 that and the policy's    that, unless the go command gives one
//	default.pgo or -pgo only  that and the policy's    that
//	neither                   the policy's             the policy's, in the runtime only
func (c *compilation) chooseProfile() error {
	if c.Profiled {
		c.Settings.HeatFile = filepath.Join(c.dir, heatFile)
	}
	if given := c.call.flag("pgoprofile"); given != "" {
		return c.usePreprofile(given)
	}
	// Outside the runtime, PGO for only some packages would give the copies of a generic function different escapes.
	path := c.call.flag("p")
	inRuntime := c.standard && (path == "runtime" || strings.HasPrefix(path, "internal/runtime/"))
	if c.PGO && (inRuntime || !c.Settings.BundledProfile) {
		c.call.setFlag("pgoprofile", filepath.Join(c.dir, pgoFile))
	}
	return nil
}
