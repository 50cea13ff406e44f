package toolchain

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/mlpolicy/mlpolicy"
)

const (
	modulePath = "github.com/mlpolicy/mlpolicy"
	hookTag    = "mlpolicy_hook"
)

// Our packages join the compiler under cmd/compile/internal/mlpolicy. The assembler needs
// a folder that really exists, so the kernels become cmd/compile/internal, which has no files.
const (
	internalDir = "cmd/compile/internal"
	movedDir    = internalDir + "/mlpolicy"
	hookDir     = "internal/golang/hook"
	kernelsDir  = "evaluator/kernels"
)

// linkedDirs are the packages of this module that the patched compiler may import.
var linkedDirs = []string{
	"spec", "tensor", "logger", "evaluator", "evaluator/aot", "evaluator/interp", kernelsDir, "policies", "policies/goinline", "policies/goshape",
	"internal/golang/callsite", "internal/golang/point/inline", "internal/golang/plan", "internal/golang/point/shape", "internal/golang/symbol", "internal/golang/wire",
}

// assemblerDirs has the seams' packages that are not directly in cmd/compile/internal, by their paths from there.
var assemblerDirs = map[string]string{"obj": "../../internal/obj", "x86": "../../internal/obj/x86"}

var moveImports = strings.NewReplacer(
	`"`+modulePath+"/"+hookDir, `"`+movedDir+"/hook",
	`"`+modulePath+"/"+kernelsDir+`"`, `"`+internalDir+`"`,
	`"`+modulePath+"/", `"`+movedDir+"/",
)

// eachAddedFile yields the files that are added to every toolchain, by path under GOROOT/src.
func eachAddedFile(yield func(path string, data []byte)) {
	add := func(fsys fs.FS, from, to string) {
		entries, _ := fs.ReadDir(fsys, from) // embedded files cannot fail to read
		for _, entry := range entries {
			if name := entry.Name(); !entry.IsDir() && !strings.HasSuffix(name, "_test.go") {
				data, _ := fs.ReadFile(fsys, path.Join(from, name))
				yield(path.Join(to, name), data)
			}
		}
	}
	for _, dir := range linkedDirs {
		if dir == kernelsDir {
			add(mlpolicy.Source(), dir, internalDir)
		} else {
			add(mlpolicy.Source(), dir, path.Join(movedDir, dir))
		}
	}
	fs.WalkDir(mlpolicy.Source(), hookDir, func(dir string, entry fs.DirEntry, _ error) error {
		seam, isSeam := strings.CutPrefix(dir, hookDir+"/seams/")
		switch {
		case entry.IsDir() && isSeam:
			add(mlpolicy.Source(), dir, path.Join(internalDir, cmp.Or(assemblerDirs[seam], seam)))
		case entry.IsDir():
			add(mlpolicy.Source(), dir, path.Join(movedDir, "hook", strings.TrimPrefix(dir, hookDir)))
		}
		return nil
	})
}

// SourceHash covers all that this version of mlpolicy does to a compiler.
var SourceHash = sync.OnceValue(func() string {
	h := sha256.New()
	fmt.Fprint(h, patches, interpMain, aotMain)
	eachAddedFile(func(path string, data []byte) {
		fmt.Fprintln(h, path, len(data))
		h.Write(data)
	})
	return hex.EncodeToString(h.Sum(nil))
})

// One of these joins the compiler's package main, and chooses the backend.
const (
	interpMain = `package main

import "` + modulePath + `/` + hookDir + `"

func init() { hook.Install(nil) }
`
	aotMain = `package main

import (
	"` + modulePath + `/` + hookDir + `"
	"` + modulePath + `/` + ModelPackage + `"
)

func init() { hook.Install(` + ModelPackage + `.New()) }
`
	ModelPackage = "model"
)

// Overlay returns the files that turn t's compiler into ours, by path under GOROOT/src.
// Model is the generated code for the aot backend, or nil for interp.
func (t *Toolchain) Overlay(model []byte) (map[string]string, error) {
	files := make(map[string]string)
	for i, patch := range patches {
		src := t.sources[i]
		for _, anchor := range patch.anchors {
			var err error
			src, err = anchor.splice(src)
			if err != nil {
				return nil, t.unsupported(fmt.Errorf("%s: %w", patch.file, err))
			}
		}
		files[path.Join(internalDir, patch.file)] = src
	}
	add := func(path string, data []byte) { files[path] = moveImports.Replace(string(data)) }
	eachAddedFile(add)
	main := interpMain
	if model != nil {
		main = aotMain
		add(path.Join(movedDir, ModelPackage, "model.go"), model)
	}
	add("cmd/compile/mlpolicy.go", []byte(main))
	return files, nil
}

// writeOverlay writes files under dir, and returns the path to give to the go command's -overlay flag.
func (t *Toolchain) writeOverlay(dir string, files map[string]string) (string, error) {
	replace := make(map[string]string)
	for name, text := range files {
		actual := filepath.Join(dir, "src", name)
		if err := os.MkdirAll(filepath.Dir(actual), 0o777); err != nil {
			return "", err
		}
		if err := os.WriteFile(actual, []byte(text), 0o666); err != nil {
			return "", err
		}
		replace[filepath.Join(t.Root, "src", name)] = actual
	}
	data, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	list := filepath.Join(dir, "overlay.json")
	return list, os.WriteFile(list, data, 0o666)
}
