package explain

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// A target is a line of a file, or a function.
type target struct {
	file         string
	line, column int
	// names holds what the compiler may call the file. Without any, the end of a path is enough.
	names map[string]bool

	function *regexp.Regexp
}

var position = regexp.MustCompile(`^(.+?):(\d{1,9})(?::(\d{1,9}))?:?$`)

func parseTarget(text string) (*target, error) {
	m := position.FindStringSubmatch(text)
	if m != nil {
		t := &target{file: m[1]}
		t.line, _ = strconv.Atoi(m[2])
		t.column, _ = strconv.Atoi(m[3])
		return t, nil
	}
	if text == "" || strings.HasSuffix(text, ".go") {
		return nil, fmt.Errorf("found %q, want FILE:LINE or a function's name", text)
	}
	// A name may lack its package or the start of that, and stands for its literals too.
	function, err := regexp.Compile(`(^|[./])` + regexp.QuoteMeta(looseName(text)) + `(\.func\d.*|-range\d.*)?$`)
	return &target{function: function}, err
}

var receiverMarks = strings.NewReplacer("(*", "", "(", "", ")", "")

// looseName lets T.M stand for (*T).M, which a shell would want quoted.
func looseName(name string) string { return receiverMarks.Replace(symbol.PlainName(name)) }

// locate finds the file among the packages.
func (t *target) locate(packages []gotool.Package) {
	path, _ := filepath.Abs(t.file)
	if _, err := os.Stat(t.file); err != nil {
		return
	}
	folder, _ := os.Stat(filepath.Dir(path))
	t.names = map[string]bool{filepath.ToSlash(path): true}
	for _, pkg := range packages {
		if dir, err := os.Stat(pkg.Dir); err == nil && os.SameFile(dir, folder) {
			importPath, _, _ := strings.Cut(pkg.ImportPath, " ")
			t.names[filepath.ToSlash(filepath.Join(pkg.Dir, filepath.Base(path)))] = true
			t.names[importPath+"/"+filepath.Base(path)] = true
		}
	}
}

func (t *target) matches(pkg gotool.Package, d *wire.Decision) bool {
	if t.function != nil {
		return d.Parent < 0 && t.isFunction(pkg, d.Caller)
	}
	return d.Line == t.line && (t.column == 0 || d.Column == t.column) && t.isFile(d.File)
}

func (t *target) isFunction(pkg gotool.Package, name string) bool {
	name = looseName(name)
	rest, inMain := strings.CutPrefix(name, "main.")
	return t.function.MatchString(name) || inMain && t.function.MatchString(pkg.ImportPath+"."+rest)
}

func (t *target) isFile(file string) bool {
	if t.names == nil {
		return strings.HasSuffix("/"+symbol.PortablePath(file), "/"+filepath.ToSlash(t.file))
	}
	return t.names[file] || t.names[symbol.PortablePath(file)]
}
