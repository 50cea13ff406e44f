package point

// This file reads the target of "mlpolicy explain", and tells whether a decision was made there.
// People abbreviate names, and the compiler's paths depend on -trimpath, so both are compared loosely.

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

// A Target is either a position in a file, or a function.
type Target struct {
	// File is empty for a function. Column is 0 for a whole line.
	File         string
	Line, Column int
	// Holders has the functions in which earlier points found decisions at the position. Points add to it.
	Holders map[string]bool

	// paths holds what the compiler may call the file. While it is empty, the end of a path is enough.
	paths    map[string]bool
	function *regexp.Regexp
}

// ParseTarget reads FILE:LINE, FILE:LINE:COLUMN or a function's name.
func ParseTarget(text string) (t *Target, err error) {
	t = &Target{Holders: make(map[string]bool), paths: make(map[string]bool)}
	position := regexp.MustCompile(`^(.+?):(\d{1,9})(?::(\d{1,9}))?:?$`).FindStringSubmatch(text)
	if position != nil {
		t.File = position[1]
		t.Line, _ = strconv.Atoi(position[2])
		t.Column, _ = strconv.Atoi(position[3])
		return t, nil
	}
	if text == "" || strings.HasSuffix(text, ".go") {
		return nil, fmt.Errorf("found %q, want FILE:LINE or a function's name", text)
	}
	// A name may lack its package, or the start of the package's path. It also stands for the function's literals.
	t.function, err = regexp.Compile(`(^|[./])` + regexp.QuoteMeta(looseName(text)) + `(\.func\d.*|-range\d.*)?$`)
	return t, err
}

var receiverMarks = strings.NewReplacer("(*", "", "(", "", ")", "")

// looseName lets T.M stand for (*T).M, which a shell would want quoted.
func looseName(name string) string { return receiverMarks.Replace(symbol.PlainName(name)) }

// Locate tells t of a package of the build. If t's file exists, only that very file matches from then on.
func (t *Target) Locate(importPath, dir string) {
	if _, err := os.Stat(t.File); err != nil {
		return
	}
	path, _ := filepath.Abs(t.File)
	t.paths[filepath.ToSlash(path)] = true
	fileDir, _ := os.Stat(filepath.Dir(path))
	packageDir, err := os.Stat(dir)
	if err == nil && os.SameFile(fileDir, packageDir) {
		importPath, _, _ = strings.Cut(importPath, " ") // a test's packages have a suffix
		t.paths[filepath.ToSlash(filepath.Join(dir, filepath.Base(path)))] = true
		t.paths[importPath+"/"+filepath.Base(path)] = true
	}
}

// IsFunc reports whether t names a function, which the package with the given import path compiled.
func (t *Target) IsFunc(importPath, name string) bool {
	name = looseName(name)
	rest, inMain := strings.CutPrefix(name, "main.")
	return t.function != nil && (t.function.MatchString(name) || inMain && t.function.MatchString(importPath+"."+rest))
}

// InFile reports whether t is a position in a file, given the compiler's path for that.
func (t *Target) InFile(file string) bool {
	if len(t.paths) == 0 {
		return t.File != "" && strings.HasSuffix("/"+symbol.PortablePath(file), "/"+filepath.ToSlash(t.File))
	}
	return t.paths[file] || t.paths[symbol.PortablePath(file)]
}
