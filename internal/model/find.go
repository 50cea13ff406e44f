package model

// This file finds the model among a folder's files, and says whether the other files there belong to it.

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/model/onnx"
	"github.com/mlpolicy/mlpolicy/internal/model/tflite"
	"github.com/mlpolicy/mlpolicy/internal/model/trees"
)

// The files in a model's folder.
const (
	tfliteFile   = "model.tflite"
	onnxFile     = "model.onnx"
	specFile     = "output_spec.json"
	featuresFile = "features.json"
)

// usualFiles are the names of a model's own file. A folder that has several, as after a conversion, means the first.
var usualFiles = []string{tfliteFile, onnxFile, "model.json", "model.ubj", "model.txt"}

var savedModelFiles = []string{"saved_model.pb", "saved_model.pbtxt"}

// find returns the model in a folder: one with a usual name, or else the only one.
func find(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	var names, renamed []string
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case isModelFile(path):
			names = append(names, entry.Name())
		case isRenamedModel(path):
			renamed = append(renamed, entry.Name())
		}
	}
	for _, name := range usualFiles {
		// A file with the name of a tree model but other contents is taken last, for the sake of its error.
		if slices.Contains(names, name) || len(names) == 0 && exists(filepath.Join(dir, name)) {
			return filepath.Join(dir, name), nil
		}
	}
	if len(names) == 0 {
		names = renamed
	}
	switch len(names) {
	case 0:
		return "", fmt.Errorf("%s holds no model.tflite or model.onnx, and no model.json, model.ubj or model.txt", dir)
	case 1:
		return filepath.Join(dir, names[0]), nil
	}
	return "", fmt.Errorf("%s holds several models, so name one: %s", dir, strings.Join(names, ", "))
}

// Is reports whether name, as [Load] takes it, is meant as a model and not as a log or a folder of logs.
// It is also true of a model that cannot be run, so that the user gets the error for that.
func Is(name string) bool {
	start := readStart(name)
	if isBundled(name) || seemsModel(name) || onnx.Detect(start) || len(start) > 0 && foreignFormat(start) != "" {
		return true
	}
	entries, _ := os.ReadDir(name) // none if it is a file
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return seemsModel(filepath.Join(name, e.Name())) })
}

func seemsModel(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	isSavedModel := filepath.Ext(name) == ".pb" || filepath.Ext(name) == ".pbtxt"
	return isSavedModel || slices.Contains(usualFiles, name) || isModelFile(path) || isRenamedModel(path)
}

// isModelFile goes by the extension, and by the first bytes where other files have that extension too.
func isModelFile(path string) bool {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".tflite", ".onnx", ".ubj":
		return true
	case ".json", ".txt":
		return trees.Recognize(readStart(path))
	}
	return false
}

// isRenamedModel goes by the first bytes alone, since people also call their models x.model, x.lgb or x.bin.
func isRenamedModel(path string) bool {
	if filepath.Ext(path) == ".log" { // A folder may have thousands.
		return false
	}
	start := readStart(path)
	return tflite.Detect(start) || trees.Recognize(start)
}

// headSize is how many of a file's first bytes tell its format.
const headSize = 512

// readStart returns the first bytes of a regular file, or none.
func readStart(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	start, _ := files.Head(path, headSize)
	return files.DecodeText(start)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// ownsFolder reports whether the folder's other files are m's, and not those of another model in it.
func (m *Model) ownsFolder() bool {
	if m.Path != m.Name || slices.Contains(usualFiles, filepath.Base(m.Path)) {
		return true
	}
	path, _ := find(m.Dir)
	return path == filepath.Clean(m.Path)
}

// SavedModel returns the folder of m's TensorFlow SavedModel, or "" if it has none.
func (m *Model) SavedModel() string {
	for _, dir := range []string{filepath.Join(m.Dir, "saved_model"), m.Dir} {
		for _, name := range savedModelFiles {
			if !m.Bundled && m.ownsFolder() && exists(filepath.Join(dir, name)) {
				return dir
			}
		}
	}
	return ""
}
