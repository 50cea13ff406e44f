package model

// This file turns a model's bytes into a graph. Their first few choose the importer, whatever the file is called.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/onnx"
	"github.com/mlpolicy/mlpolicy/internal/model/tflite"
	"github.com/mlpolicy/mlpolicy/internal/model/trees"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Graph imports the model. Its outputs are those of output_spec.json, in that order and under
// their logging names. Without that file they are all there, under their tensors' names.
func (m *Model) Graph() (*graph.Graph, error) {
	g, columns, err := m.importGraph()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.source(), err)
	}
	g, err = m.splitRow(g, columns)
	if err != nil {
		return nil, err
	}
	all, specs := g.Outputs, specsOf(g.Outputs)
	g.Outputs = nil
	err = m.selectOutputs(specs, m.signatureNames(), func(want spec.Named, i int) {
		g.Outputs = append(g.Outputs, graph.Port{Named: spec.Named{Name: want.Name, Spec: specs[i]}, Node: all[i].Node})
	})
	if err != nil {
		return nil, err
	}
	return g, nil
}

// importGraph also returns the names that the file gives to the columns of its input, if any.
func (m *Model) importGraph() (g *graph.Graph, columns []string, err error) {
	switch {
	case m.data == nil:
		return nil, nil, errors.New("only the savedmodel backend runs a SavedModel: for the others, convert it to model.tflite")
	case tflite.Detect(m.data):
		g, err = tflite.Import(m.data)
		return g, nil, err
	case trees.Detect(m.data):
		g, columns, err = trees.Import(m.data)
	case onnx.Detect(m.data):
		g, err = onnx.Import(m.data, m.weights)
	default:
		err = errors.New("this is neither a TFLite nor an ONNX model, nor one that XGBoost or LightGBM saved, or it is truncated or corrupt")
	}
	// Those two tests are so loose that a file of another kind may have passed one.
	if err != nil && foreignFormat(m.data) != "" {
		err = errors.New(foreignFormat(m.data))
	}
	return g, columns, err
}

// readWeights reads the files in which an ONNX model keeps its weights.
// No name in the model, and no link, can lead outside its folder.
func (m *Model) readWeights() error {
	if tflite.Detect(m.data) || trees.Detect(m.data) || !onnx.Detect(m.data) {
		return nil
	}
	names, err := onnx.ExternalFiles(m.data)
	if len(names) == 0 {
		return err
	}
	root, err := os.OpenRoot(m.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	m.weights = make(map[string][]byte)
	left := int64(maxFileSize) // one file can go by many names
	for _, name := range names {
		data, err := readFile(root.Stat, root.ReadFile, filepath.FromSlash(name), left)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("its weights are in %s, which is missing: keep the two files together", filepath.Join(m.Dir, name))
		} else if err != nil {
			return fmt.Errorf("its weights must be in a file inside its folder: %w", err)
		}
		m.weights[name], left = data, left-int64(len(data))
		m.Files = append(m.Files, filepath.Join(m.Dir, name))
	}
	return nil
}
