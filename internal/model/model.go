// Package model finds a model's files, and takes them as far as a program.
package model

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/model/trees"
	"github.com/mlpolicy/mlpolicy/models"
)

// maxFileSize is the size in bytes of the largest model file, and of all its weights.
const maxFileSize = 1 << 30

// A Model is the contents of a model's files. It is safe for concurrent use.
type Model struct {
	Name       string // as given to Load
	Path       string // of the model's own file; empty if it is bundled or there is only a SavedModel
	Dir        string // the folder; empty if it is bundled
	Bundled    bool
	Hash       string   // of everything that was read, in hexadecimal
	Files      []string // the paths that were read
	data       []byte
	weights    map[string][]byte // the external files of an ONNX model
	outputSpec []byte            // nil if there is none
	features   []byte            // likewise
	program    func() (*interp.Program, error)
}

// Load reads a model, given its folder, its file or the name of a bundled one.
// A bundled name wins over a file of that name, which "./" then selects.
func Load(name string) (*Model, error) {
	m := &Model{Name: name, Bundled: isBundled(name)}
	read := m.readFiles
	if m.Bundled {
		read = m.readBundled
	}
	if err := read(); err != nil {
		return nil, err
	}
	contents := [][]byte{m.data, m.outputSpec}
	for _, name := range slices.Sorted(maps.Keys(m.weights)) {
		contents = append(contents, m.weights[name])
	}
	if m.features != nil {
		contents = append(contents, m.features)
	}
	m.Hash = hash(contents...)
	m.program = sync.OnceValues(m.cachedProgram)
	return m, nil
}

// hash is not cryptographic: SHA-256 would take longer than all the rest of a cached load.
// Its value must not change, since it names the checkpoints of `train --init`.
func hash(contents ...[]byte) string {
	var sums []byte
	for _, data := range contents {
		sum := xxh3.Hash128(data).Bytes()
		sums = append(sums, sum[:]...)
	}
	return fmt.Sprintf("%x", xxh3.Hash128(sums).Bytes())
}

// isBundled is also true of the models inside a bundled policy, such as "size/shape".
func isBundled(name string) bool {
	_, err := fs.Stat(models.FS, name+"/"+tfliteFile)
	return err == nil
}

// Bundled returns the names of the bundled models.
func Bundled() []string {
	entries, _ := fs.ReadDir(models.FS, ".") // embedded files cannot fail
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

func (m *Model) readBundled() (err error) {
	m.data, err = models.FS.ReadFile(m.Name + "/" + tfliteFile)
	if err != nil {
		return err
	}
	m.outputSpec, err = m.ReadFile(specFile)
	return err
}

func (m *Model) readFiles() error {
	info, err := os.Stat(m.Name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("model %q: %w, and the bundled models are: %s", m.Name, fs.ErrNotExist, strings.Join(Bundled(), ", "))
	case err != nil:
		return err
	case info.IsDir():
		m.Dir = m.Name
		m.Path, err = find(m.Dir)
		if err != nil && m.SavedModel() == "" {
			return err
		}
	case slices.Contains(savedModelFiles, info.Name()):
		m.Dir = filepath.Dir(m.Name)
	default:
		m.Path, m.Dir = m.Name, filepath.Dir(m.Name)
	}
	if m.Path != "" {
		m.data, err = readFile(os.Stat, os.ReadFile, m.Path, maxFileSize)
		if err != nil {
			return err
		}
		m.Files = []string{m.Path}
		if text := files.DecodeText(m.data); trees.Detect(text) {
			m.data = text
		}
		if err := m.readWeights(); err != nil {
			return fmt.Errorf("%s: %w", m.Path, err)
		}
	}
	m.outputSpec, err = m.readOptional(specFile)
	if err != nil {
		return err
	}
	m.features, err = m.readOptional(featuresFile)
	return err
}

// readOptional is ReadFile, but returns nil if there is no such file.
func (m *Model) readOptional(name string) ([]byte, error) {
	text, err := m.ReadFile(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err == nil && len(text) == 0:
		return nil, fmt.Errorf("%s is empty", filepath.Join(m.Dir, name))
	}
	m.Files = append(m.Files, filepath.Join(m.Dir, name))
	return text, err
}

// ReadFile returns a text file that goes with the model.
func (m *Model) ReadFile(name string) ([]byte, error) {
	switch {
	case m.Bundled:
		return models.FS.ReadFile(m.Name + "/" + name)
	case !m.ownsFolder():
		return nil, fs.ErrNotExist
	}
	return files.ReadText(filepath.Join(m.Dir, name))
}

func (m *Model) specPath() string { return filepath.Join(m.Dir, specFile) }

// readFile returns a binary file of a model, and names the usual ways in which one goes missing.
func readFile(stat func(string) (fs.FileInfo, error), read func(string) ([]byte, error), path string, limit int64) ([]byte, error) {
	switch info, err := stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > limit:
		return nil, fmt.Errorf("%s takes the model past the limit of %d MiB", path, maxFileSize>>20)
	case info.Size() == 0:
		return nil, fmt.Errorf("%s is empty", path)
	}
	data, err := read(path)
	if bytes.HasPrefix(data, []byte("version https://git-lfs.")) {
		return nil, fmt.Errorf("%s is a Git LFS pointer, not the file itself: run `git lfs pull`", path)
	}
	return data, err
}

// source names m in an error.
func (m *Model) source() string { return cmp.Or(m.Path, m.Name) }
