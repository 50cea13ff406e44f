package rollout

// This file asks `go list` what a corpus holds. The answer says which commands to link, goes on the
// model's card, and tells a run whose source has changed from one that may be resumed.

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
)

// A Listing says what a corpus holds.
type Listing struct {
	Commands  []string
	Libraries []string // the other packages that were named
	Modules   []string // each with its version
	// Hash covers the Go files that no version pins.
	Hash string
}

// A listedPackage holds the fields that List asks of `go list`.
type listedPackage struct {
	ImportPath, Name, Dir string
	GoFiles, CgoFiles     []string
	DepOnly, Goroot       bool
	Module                struct {
		Path, Version string
		Replace       *struct{}
	}
}

const listedFields = "ImportPath,Name,Dir,GoFiles,CgoFiles,DepOnly,Goroot,Module"

// List asks the go command about the corpus.
func (c Corpus) List() (*Listing, error) {
	args := slices.Concat([]string{"list", "-deps", "-json=" + listedFields}, c.Flags, []string{"--"}, c.Packages)
	packages, err := gotool.List[listedPackage](c.command(args...))
	if err != nil {
		return nil, err
	}
	l, hash := new(Listing), sha256.New()
	for _, pkg := range packages {
		switch {
		case pkg.DepOnly, len(pkg.sources()) == 0:
		case pkg.ImportPath == "command-line-arguments":
			return nil, errors.New("name packages, not files")
		case pkg.Name == "main":
			l.Commands = append(l.Commands, pkg.ImportPath)
		default:
			l.Libraries = append(l.Libraries, pkg.ImportPath)
		}
		if pkg.Module.Version != "" {
			l.Modules = append(l.Modules, pkg.Module.Path+" "+pkg.Module.Version)
		}
		isPinned := pkg.Goroot || pkg.Module.Version != "" && pkg.Module.Replace == nil
		if !isPinned {
			if err := pkg.writeSources(hash); err != nil {
				return nil, err
			}
		}
	}
	if len(l.Commands)+len(l.Libraries) == 0 {
		return nil, fmt.Errorf("%s matches no packages", strings.Join(c.Packages, " "))
	}
	slices.Sort(l.Commands)
	slices.Sort(l.Modules)
	l.Modules = slices.Compact(l.Modules)
	l.Hash = fmt.Sprintf("%x", hash.Sum(nil))
	return l, nil
}

func (p *listedPackage) sources() []string { return slices.Concat(p.GoFiles, p.CgoFiles) }

func (p *listedPackage) writeSources(hash io.Writer) error {
	for _, name := range p.sources() {
		data, err := os.ReadFile(filepath.Join(p.Dir, name))
		if err != nil {
			return err
		}
		fmt.Fprintf(hash, "%s %s %d\n%s", p.ImportPath, name, len(data), data)
	}
	return nil
}
