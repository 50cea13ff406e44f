package gotool

// This file reads what the hook and the shim attached to the archives of a build's packages.

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/point"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// A Package is one compiled package of a build.
type Package struct {
	ImportPath, Name, Dir string
	// Export is the path of its archive in Go's build cache.
	Export string
}

// Attachment returns one of the archive's attachments. If it has no such, the error is [wire.ErrNotAttached].
func (pkg Package) Attachment(name string) ([]byte, error) {
	f, err := os.Open(pkg.Export)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := wire.ReadAttachment(f, name)
	if err != nil {
		return nil, fmt.Errorf("reading %s in the archive %s: %w", name, pkg.Export, err)
	}
	return data, nil
}

// optional returns an attachment, or nothing if a sound archive has no such.
func (pkg Package) optional(name string) ([]byte, error) {
	data, err := pkg.Attachment(name)
	if errors.Is(err, wire.ErrNotAttached) {
		return nil, nil
	}
	return data, err
}

// Record returns what a point decided in the package, which may be nothing.
func (pkg Package) Record(p *point.Point) (*wire.Record, error) {
	data, err := pkg.optional(p.Attachment())
	if err != nil {
		return nil, err
	}
	record, err := wire.DecodeRecord(data)
	if err != nil {
		return nil, fmt.Errorf("reading the decisions in %s: %w", pkg.ImportPath, err)
	}
	record.Package = pkg.ImportPath
	return record, nil
}

// Records yields a point's record of each package in turn, so that only one need be in memory.
func Records(p *point.Point, packages []Package) iter.Seq2[*wire.Record, error] {
	return func(yield func(*wire.Record, error) bool) {
		for _, pkg := range packages {
			if !yield(pkg.Record(p)) {
				return
			}
		}
	}
}

// importedPackages returns the packages in the -importcfg file of a compiler or a linker.
func importedPackages(config []byte) (packages []Package) {
	for line := range strings.Lines(string(config)) {
		if file, ok := strings.CutPrefix(strings.TrimSpace(line), "packagefile "); ok {
			path, archive, _ := strings.Cut(file, "=")
			packages = append(packages, Package{ImportPath: path, Export: archive})
		}
	}
	return packages
}
