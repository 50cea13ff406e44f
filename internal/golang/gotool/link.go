package gotool

// This file takes a program through the patched linker.
//
// What the linker needs of a policy reaches it in the archive of package main, as the stamp does. So it is what the
// program was really compiled under, and a change to it makes the go command link again. A program whose archive
// has none was compiled under the stock policy, and gets the stock linker.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/point"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/registry"
	"github.com/mlpolicy/mlpolicy/internal/golang/toolchain"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// linkAttachment holds a [wire.Link], as JSON.
const linkAttachment = "link"

// newLink returns the settings that follow from a plan.
func newLink(file PlanFile) wire.Link {
	lines := file.Entries.Reflection()
	if len(lines) == 0 {
		return wire.Link{}
	}
	return wire.Link{Reflect: lines, PlanName: filepath.Base(file.Path)}
}

// linkSettings returns the attachment for package main.
func (c *compilation) linkSettings() []byte {
	settings := c.Link
	settings.PacksFunctions = slices.ContainsFunc(registry.Points, func(p *point.Point) bool { return p.Aligns && c.isActive(p) })
	data, _ := json.Marshal(settings) // plain data cannot fail
	return data
}

// runLinker stands in for the stock linker. It may replace this process.
func (s *setup) runLinker(call toolCall) error {
	main := Package{Export: call.input()}
	stamp, stampErr := main.optional(stampAttachment)
	attached, linkErr := main.optional(linkAttachment)
	// The last argument for a shared library is not a path, and it has no package main.
	if err := cmp.Or(stampErr, linkErr); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	config := call.flag("importcfg")
	if err := stampProgram(config, string(stamp)); err != nil {
		return err
	}
	if len(attached) == 0 {
		return call.replaceProcess()
	}
	var settings wire.Link
	err := json.Unmarshal(attached, &settings)
	if err != nil {
		return err
	}
	if settings.PacksFunctions && movesFixedCode(call) {
		return errors.New("the packages were compiled for a fixed address, but -ldflags asks for PIE: give -buildmode=pie to the go command instead")
	}
	settings.Bisect = s.Settings.Bisect
	if settings.PlanName != "" {
		call.args = slices.Insert(call.args, 0, "-X="+toolchain.ReflectPlanVariable+"="+settings.PlanName)
	}
	call.path, err = s.patched(context.Background(), toolchain.Link, call.dir, os.Getenv, nil)
	if err := cmp.Or(err, settings.Export(config+".mlpolicy")); err != nil {
		return err
	}
	return call.replaceProcess()
}

// movesFixedCode reports whether the user's flags make PIE of what the go command compiled as a plain executable.
// The compact code of linux/amd64 then has addresses in it, which the linker would get wrong.
func movesFixedCode(call toolCall) bool {
	isPIE := call.flag("buildmode") == "pie" || slices.Contains(strings.Fields(call.flag("extldflags")), "-pie")
	return isPIE && slices.Contains(call.args, "-buildmode=exe") && os.Getenv("GOOS") == "linux" && os.Getenv("GOARCH") == "amd64"
}

// extendRuntime has package runtime compiled with the file that the patched linker needs there.
func (c *compilation) extendRuntime() error {
	if !c.standard || c.call.flag("p") != "runtime" {
		return nil
	}
	return c.addFile("mlpolicy_equal.go", toolchain.RuntimeAddition())
}

// addFile adds source to the package, in the go command's work folder for it.
func (c *compilation) addFile(name string, source []byte) error {
	path := filepath.Join(filepath.Dir(c.call.flag("o")), name)
	c.call.args = append(slices.Clip(c.call.args), path)
	return os.WriteFile(path, source, 0o666)
}

// checkLookups has package reflect compiled with checks for the methods that the plan's reflect lines drop.
// The files that differ go in the go command's work folder for the package.
func (c *compilation) checkLookups() error {
	if len(c.Link.Reflect) == 0 || !c.standard || c.call.flag("p") != "reflect" {
		return nil
	}
	work := filepath.Dir(c.call.flag("o"))
	c.call.args = slices.Clone(c.call.args)
	for i, arg := range c.call.args {
		if !strings.HasSuffix(arg, ".go") {
			continue
		}
		path, err := filepath.Abs(arg)
		if err != nil {
			return err
		}
		stock, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		text, err := toolchain.PatchReflect(path, string(stock))
		if err == nil && text != string(stock) {
			c.call.args[i] = filepath.Join(work, "checked_"+filepath.Base(path))
			err = os.WriteFile(c.call.args[i], []byte(text), 0o666)
		}
		if err != nil {
			return err
		}
	}
	return c.addFile("mlpolicy_reflect.go", toolchain.ReflectChecks())
}
