package toolchain

// This file says what a patched tool consists of, and puts its source together as an overlay on GOROOT/src:
//
//   - the tool's own files that have anchors, with those calls redirected (splice.go);
//   - its files for unusual targets, cut down to stubs (prune.go);
//   - its seams, which join the tool's own packages and declare what the calls are redirected to;
//   - a file in its package main that installs the hook; and
//   - every package of this module that those import, directly or not, moved to where the tool may import it.

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/cache"
	"github.com/mlpolicy/mlpolicy/internal/source"
)

// A Tool is one of Go's tools, with our changes to it.
type Tool struct {
	// Name is that of its folder in GOROOT/src/cmd.
	Name string
	// hook is the package of this module whose function Install runs before the tool's main.
	// Each folder in its subfolder "seams" is added to the tool's package of that name.
	hook    string
	patches []patch
}

// Compile is the patched compiler.
var Compile = &Tool{Name: "compile", hook: "internal/golang/hook", patches: patches}

// Link is the patched linker. It has no model.
var Link = &Tool{Name: "link", hook: "internal/golang/hook/linker", patches: linkPatches}

// Tools lists every tool that the driver runs in its patched form.
var Tools = []*Tool{Compile, Link}

// assemblerDirs has the seams whose packages are not directly in the tool's folder "internal", by their paths from there.
var assemblerDirs = map[string]string{"obj": "../../internal/obj", "x86": "../../internal/obj/x86", "arm64": "../../internal/obj/arm64"}

const (
	modulePath = "github.com/mlpolicy/mlpolicy"
	hookTag    = "mlpolicy_hook" // keeps what imports a tool's packages out of this module's own builds

	// ModelPackage is the name of the package that holds a model which is compiled in.
	ModelPackage = "model"
)

// mainFile joins a tool's package main. Its verbs take the hook's import path, more imports, and the compiled-in model.
const mainFile = "package main\n\nimport hook %q\n%s\n\nfunc init() { hook.Install(%s) }\n"

var (
	ourSource = source.FS()
	ourImport = regexp.MustCompile(`"` + regexp.QuoteMeta(modulePath) + `/[^"]+"`)
)

func (tool *Tool) internalDir() string { return path.Join("cmd", tool.Name, "internal") }

// moved returns the import path that one of this module's packages has inside the tool.
func (tool *Tool) moved(dir string) string {
	if dir == "evaluator/kernels" {
		return tool.internalDir() // the assembler needs a folder that really exists, and this one has no files of its own
	}
	return path.Join(tool.internalDir(), "mlpolicy", strings.TrimPrefix(dir, "internal/")) // or package main could not import it
}

// addedFiles returns our own files by their paths in GOROOT/src. Model is the generated code to compile in, or "".
func (tool *Tool) addedFiles(model string) map[string]string {
	files, visited := make(map[string]string), make(map[string]bool)
	var addPackage func(from, to string)
	addFile := func(name, text string) {
		files[name] = ourImport.ReplaceAllStringFunc(text, func(quoted string) string {
			dir := strings.TrimPrefix(strings.Trim(quoted, `"`), modulePath+"/")
			if !visited[dir] {
				visited[dir] = true
				addPackage(dir, tool.moved(dir))
			}
			return strconv.Quote(tool.moved(dir))
		})
	}
	addPackage = func(from, to string) {
		entries, _ := fs.ReadDir(ourSource, from) // if it is not embedded, the go command names the missing package
		for _, entry := range entries {
			if name := entry.Name(); !entry.IsDir() && !strings.HasSuffix(name, "_test.go") {
				text, _ := fs.ReadFile(ourSource, path.Join(from, name)) // an embedded file cannot fail
				addFile(path.Join(to, name), string(text))
			}
		}
	}

	seams, _ := fs.Glob(ourSource, tool.hook+"/seams/*") // the pattern is well formed
	for _, dir := range seams {
		name := path.Base(dir)
		addPackage(dir, path.Join(tool.internalDir(), cmp.Or(assemblerDirs[name], name)))
	}
	modelImport, newModel := "", "nil"
	if model != "" {
		modelImport, newModel = "import "+strconv.Quote(tool.moved(ModelPackage)), ModelPackage+".New()"
		addFile(path.Join(tool.moved(ModelPackage), "model.go"), model)
	}
	addFile(path.Join("cmd", tool.Name, "mlpolicy.go"), fmt.Sprintf(mainFile, modulePath+"/"+tool.hook, modelImport, newModel))
	return files
}

// SourceHash covers all that this version of mlpolicy does to a tool.
func (tool *Tool) SourceHash() string {
	anyModel := ""
	if tool == Compile {
		anyModel = `import "` + modulePath + `/evaluator/aot"` // which imports all that generated code does
	}
	return string(cache.NewKey("source", fmt.Sprint(tool.patches, tool.addedFiles(anyModel))))
}

// stockFiles returns the text of each file that a tool's patches change.
func (t *Toolchain) stockFiles(tool *Tool) (texts []string, err error) {
	for _, patch := range tool.patches {
		text, err := os.ReadFile(filepath.Join(t.root, "src", tool.internalDir(), patch.file))
		if err != nil {
			return nil, t.unsupported(err)
		}
		texts = append(texts, string(text))
	}
	return texts, nil
}

// Overlay returns the files that turn t's tool into ours, by their paths in GOROOT/src.
// Model is the generated code for the aot backend, or "" for interp.
func (t *Toolchain) Overlay(tool *Tool, model string) (map[string]string, error) {
	texts, err := t.stockFiles(tool)
	if err != nil {
		return nil, err
	}
	files := tool.addedFiles(model)
	for i, patch := range tool.patches {
		files[path.Join(tool.internalDir(), patch.file)], err = patch.apply(texts[i])
		if err != nil {
			return nil, t.unsupported(err)
		}
	}
	if err := t.prune(tool, files); err != nil {
		return nil, t.unsupported(err)
	}
	return files, nil
}
