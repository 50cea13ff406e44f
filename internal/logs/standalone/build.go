package standalone

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/mlpolicy/mlpolicy/internal/cache"
	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/internal/model/codegen"
	"github.com/mlpolicy/mlpolicy/internal/source"
)

const (
	module = "github.com/mlpolicy/mlpolicy"
	// The embedded packages need no other module, so a build needs no network.
	goMod  = "module " + module + "\n\ngo 1.26.0\n"
	mainGo = `package main

import (
	"` + module + `/evaluator"
	"` + module + `/internal/logs/runner"
)

func main() { runner.Main(func() (evaluator.Evaluator, error) { return New(), nil }) }
`
	programFile = "model.exe" // any system runs it under this name
)

// build returns the path of the program for m.
func build(m *model.Model, announce func(string)) (string, error) {
	program, err := m.Program()
	if err != nil {
		return "", err
	}
	version, err := cache.ThisBuild()
	if err != nil {
		return "", err
	}
	dir, err := cache.Get(cache.NewKey("standalone", version, string(program.Encode())), func(dir string) error {
		announce("building " + m.Name + " for the aot backend")
		code, err := codegen.Generate(program, codegen.Options{Package: "main"})
		if err != nil {
			return err
		}
		// The source stays at one path, so that Go's cache serves it to every model.
		root, err := cache.Get(cache.NewKey("source", version), unpack)
		if err != nil {
			return err
		}
		return goBuild(root, dir, map[string][]byte{"main.go": []byte(mainGo), "model.go": code})
	})
	return filepath.Join(dir, programFile), err
}

// unpack writes the packages that a program needs to dir, as a module.
func unpack(dir string) error {
	return errors.Join(os.CopyFS(dir, source.FS()), os.WriteFile(filepath.Join(dir, "go.mod"), []byte(goMod), 0o666))
}

// goBuild builds files as a main package of the module in root, and leaves only the program in dir.
func goBuild(root, dir string, files map[string][]byte) (err error) {
	replace := make(map[string]string)
	for name := range files {
		replace[filepath.Join("main", name)] = filepath.Join(dir, name)
	}
	files["overlay.json"], err = json.Marshal(map[string]any{"Replace": replace})
	if err != nil {
		return err
	}
	for name, text := range files {
		defer os.Remove(filepath.Join(dir, name))
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o666); err != nil {
			return err
		}
	}
	cmd := exec.Command("go", "build", "-overlay", filepath.Join(dir, "overlay.json"), "-ldflags=-s -w",
		"-o", filepath.Join(dir, programFile), "./main")
	cmd.Dir = root
	// The user's settings are for their own builds. An empty GOFLAGS would not hide "go env -w".
	cmd.Env = append(cmd.Environ(), "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH, "CGO_ENABLED=0",
		"GOFLAGS=-buildvcs=false", "GOWORK=off", "GO111MODULE=on")
	output, err := cmd.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("the aot backend needs the go command to build this model, and it is not in PATH; interp gives the same answers")
	}
	if err != nil {
		return fmt.Errorf("building the model for the aot backend: %w\n%s", err, bytes.TrimSpace(output))
	}
	return nil
}
