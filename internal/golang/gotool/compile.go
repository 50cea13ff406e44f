package gotool

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/toolchain"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// A compilation is one package on its way through the patched compiler.
type compilation struct {
	*setup
	call     toolCall
	root     string // of the toolchain
	settings wire.Settings
	stamp    stamp
	standard bool
}

// runCompiler stands in for the stock compiler. With reuse, the object may come from an earlier build.
func (s *setup) runCompiler(call toolCall, reuse bool) error {
	t, err := toolchain.Find(call.path)
	if err != nil {
		return err
	}
	call.path, err = t.Compiler(s.Variant, s.generatedModel, toolchain.Quiet)
	if err != nil {
		return err
	}
	c := &compilation{setup: s, call: call, root: t.Root, settings: s.Settings, stamp: s.Stamp, standard: slices.Contains(call.args, "-std")}
	if err := c.chooseProfile(); err != nil {
		return err
	}
	markers := ""
	if c.standard {
		c.settings.Bisect, markers = standardPart(s.Settings.Bisect)
	}
	settings, err := json.Marshal(c.settings)
	if err != nil {
		return err
	}
	os.Setenv(wire.SetupVariable, s.dir)
	os.Setenv(wire.SettingsVariable, string(settings))

	switch {
	case call.asksVersion():
		return printVersion(call, s.id())
	case s.Settings.Stock || call.flag("o") == "":
		return c.call.run(c.root, Run)
	}
	if _, err := os.Stdout.WriteString(markers); err != nil {
		return err
	}
	// Another -toolexec program may read anything, and a survey's cache does not outlive it.
	return c.compile(reuse && len(call.chain) == 0 && !s.Settings.Explore.Measure)
}

func (c *compilation) compile(reuse bool) error {
	names := c.packageNames()
	inputs, err := c.policyInputs(names)
	if err != nil {
		return err
	}
	build := func() (*object, error) { return c.runPatched(inputs) }
	var o *object
	if reuse && inputs.complete {
		o, err = c.cachedObject(inputs, build)
	} else {
		o, err = build()
	}
	if err != nil {
		return err
	}

	// Go's build cache keeps only an archive that has its build ID. The compiler's version
	// says nothing of how a bisection treats this package, so then it must not be kept.
	archive := o.Archive
	if id := c.call.flag("buildid"); len(id) == len(blankID) && (c.standard || c.Settings.Bisect == "") {
		archive = bytes.ReplaceAll(archive, []byte(blankID), []byte(id))
	}
	if slices.Contains(names, "main") {
		archive = appendMember(archive, stampMember, c.stamp.String())
	}
	if slices.Contains(names, "main") || c.call.flag("asmhdr") != "" {
		archive = appendMember(archive, linkFlagMember, c.linkFlag())
	}
	if err := os.WriteFile(c.call.flag("o"), archive, 0o666); err != nil {
		return err
	}
	if header := c.call.flag("asmhdr"); header != "" {
		if err := os.WriteFile(header, o.AsmHeader, 0o666); err != nil {
			return err
		}
	}
	_, err = os.Stdout.Write(o.Messages)
	return err
}

// blankID takes the place of the go command's build ID in an [object], and is as long.
var blankID = fmt.Sprintf("%.20s/%.20[1]s", shortHash([]byte("no build ID")))

func (c *compilation) runPatched(inputs policyInputs) (*object, error) {
	o := new(object)
	err := c.call.run(c.root, func(cmd *exec.Cmd) (err error) {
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
	o.Archive = appendMember(o.Archive, digestMember, shortHash([]byte(inputs.text+shortHash(o.Archive))))
	if header := c.call.flag("asmhdr"); header != "" {
		o.AsmHeader, err = os.ReadFile(header)
	}
	return o, err
}

// packageNames returns those by which a plan may know the package. A command goes by "main" and by
// its import path, and the compiler is told the one or the other.
func (c *compilation) packageNames() []string {
	importPath, _, _ := strings.Cut(os.Getenv("TOOLEXEC_IMPORTPATH"), " ")
	names := []string{c.call.flag("p"), importPath}
	file, err := parser.ParseFile(token.NewFileSet(), c.call.input(), nil, parser.PackageClauseOnly)
	if err == nil && file.Name.Name == "main" {
		names = append(names, "main")
	}
	return names
}

// chooseProfile settles which profile the hook gets, and which the compiler's own PGO:
//
//	                          the hook        PGO
//	--profile                 that            that, unless the go command gives one
//	default.pgo or -pgo only  that            that
//	neither                   the policy's    the policy's, in the runtime only
func (c *compilation) chooseProfile() error {
	if c.Profiled {
		c.settings.HeatFile = filepath.Join(c.dir, heatFile)
	}
	given := c.call.flag("pgoprofile")
	if given == "" {
		// Elsewhere PGO for only some packages would give the copies of a generic function different escapes.
		path := c.call.flag("p")
		inRuntime := c.standard && (path == "runtime" || strings.HasPrefix(path, "internal/runtime/"))
		if c.PGO && !c.call.asksVersion() && (inRuntime || !c.settings.BundledProfile) {
			c.call.setFlag("pgoprofile", filepath.Join(c.dir, pgoFile))
		}
		return nil
	}
	p, err := readPreprofile(given)
	if p == nil {
		return err
	}
	work := filepath.Dir(c.call.flag("o"))
	c.call.setFlag("pgoprofile", filepath.Join(work, pgoFile))
	if err := os.WriteFile(filepath.Join(work, pgoFile), p.PGO, 0o666); err != nil {
		return err
	}
	if c.settings.Stock || c.Profiled && !c.settings.BundledProfile || p.Heat == nil {
		return nil
	}
	c.settings.HeatFile, c.settings.BundledProfile = filepath.Join(work, heatFile), false
	c.stamp.Profile = p.Hash
	return os.WriteFile(c.settings.HeatFile, p.Heat, 0o666)
}
