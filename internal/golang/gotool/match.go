package gotool

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// A PlanFile is a plan, and where it came from.
type PlanFile struct {
	Path    string
	Entries plan.Plan
}

// ReadPlan reads a plan's file. An empty path gives an empty plan.
func ReadPlan(path string) (PlanFile, error) {
	if path == "" {
		return PlanFile{}, nil
	}
	text, err := files.ReadText(path)
	if err != nil {
		return PlanFile{}, err
	}
	entries, err := plan.Parse(path, text)
	return PlanFile{path, entries}, err
}

// namesCode reports whether there is a plan or a profile, either of which may not fit the source.
func (o *Options) namesCode() bool { return len(o.Plan.Entries) > 0 || o.Profile != nil }

// CheckMatches compares the plan and the profile with packages that were compiled under them.
// It warns of what they name in vain, and refuses a profile that names almost nothing.
func (o *Options) CheckMatches(packages []Package) error {
	if !o.namesCode() {
		return nil
	}
	matched, ours := make(map[symbol.ID]bool), false
	for _, pkg := range packages {
		data, err := pkg.Member(wire.MatchedMember)
		if errors.Is(err, io.EOF) {
			continue // it was compiled under another policy
		} else if err != nil {
			return err
		}
		var ids []symbol.ID
		if err := json.Unmarshal(data, &ids); err != nil {
			return err
		}
		ours = true
		for _, id := range ids {
			matched[id] = true
		}
	}
	if !ours {
		return nil
	}
	// Tuning writes thousands of calls, and any edit leaves some of them behind.
	const listed = 5
	calls := 0
	for _, e := range o.Plan.Entries {
		if matched[e.ID()] {
			continue
		}
		if e.Kind == "call" {
			calls++
		}
		if e.Kind != "call" || calls <= listed {
			o.warnf("%s:%d: %v matches nothing in this build", o.Plan.Path, e.Line, e)
		}
	}
	if calls > listed {
		o.warnf("%s: %d more calls match nothing; the model decides those that took their place", o.Plan.Path, calls-listed)
	}
	if o.Profile == nil {
		return nil
	}
	warning, err := o.Profile.Check(matched)
	if warning != "" {
		o.warnf("%s", warning)
	}
	return err
}

func (o *Options) warnf(format string, args ...any) {
	if o.Warnings != nil {
		fmt.Fprintf(o.Warnings, "mlpolicy: "+format+"\n", args...)
	}
}

// LinksProgram reports whether a tool's command line links a program. For a -toolexec program, that is
// the moment to check what has matched. Tests are left out, since each holds only a part of the code.
func LinksProgram(args []string) bool {
	return filepath.Base(args[0]) == exe("link") && slices.Contains(args[:len(args)-1], "-importcfg") &&
		!strings.HasSuffix(os.Getenv("TOOLEXEC_IMPORTPATH"), ".test")
}

// LinkedPackages returns the packages of a command line for which [LinksProgram] holds.
func LinkedPackages(args []string) ([]Package, error) {
	config, err := os.ReadFile(args[slices.Index(args, "-importcfg")+1])
	var packages []Package
	for line := range strings.Lines(string(config)) {
		if file, ok := strings.CutPrefix(strings.TrimSpace(line), "packagefile "); ok {
			path, archive, _ := strings.Cut(file, "=")
			packages = append(packages, Package{ImportPath: path, Export: archive})
		}
	}
	return packages, err
}
