package rollout

import (
	"crypto/sha256"
	"errors"
	"fmt"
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

// List asks the go command about the corpus.
func (c Corpus) List() (*Listing, error) {
	type module struct {
		Path, Version string
		Replace       *struct{}
	}
	packages, err := gotool.List[struct {
		ImportPath, Name, Dir string
		GoFiles, CgoFiles     []string
		DepOnly, Goroot       bool
		Module                module
	}](c.command(slices.Concat([]string{"list", "-deps", "-json=ImportPath,Name,Dir,GoFiles,CgoFiles,DepOnly,Goroot,Module"}, c.Flags, []string{"--"}, c.Packages)...))
	if err != nil {
		return nil, err
	}
	l, hash := new(Listing), sha256.New()
	for _, pkg := range packages {
		sources := slices.Concat(pkg.GoFiles, pkg.CgoFiles)
		switch {
		case pkg.DepOnly, len(sources) == 0:
		case pkg.ImportPath == "command-line-arguments":
			return nil, errors.New("name packages, not files")
		case pkg.Name == "main":
			l.Commands = append(l.Commands, pkg.ImportPath)
		default:
			l.Libraries = append(l.Libraries, pkg.ImportPath)
		}
		if module := pkg.Module.Path + " " + pkg.Module.Version; pkg.Module.Version != "" && !slices.Contains(l.Modules, module) {
			l.Modules = append(l.Modules, module)
		}
		if !pkg.Goroot && (pkg.Module.Version == "" || pkg.Module.Replace != nil) {
			for _, name := range sources {
				data, err := os.ReadFile(filepath.Join(pkg.Dir, name))
				if err != nil {
					return nil, err
				}
				fmt.Fprintf(hash, "%s %s %d\n%s", pkg.ImportPath, name, len(data), data)
			}
		}
	}
	if len(l.Commands)+len(l.Libraries) == 0 {
		return nil, fmt.Errorf("%s matches no packages", strings.Join(c.Packages, " "))
	}
	slices.Sort(l.Commands)
	slices.Sort(l.Modules)
	l.Hash = fmt.Sprintf("%x", hash.Sum(nil))
	return l, nil
}
