package train

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/tflite"
	"github.com/mlpolicy/mlpolicy/spec"
)

// The files of a trained model's folder.
const (
	modelFile  = "model.tflite"
	specFile   = "output_spec.json"
	recordFile = "training.json"
	cardFile   = "README.md"
)

// scratchFile tells package model not to cache the program of a model that is used once.
const scratchFile = ".scratch"

// otherModelFiles are those that another tool may have put in a model folder.
var otherModelFiles = []string{"model.onnx", "model.json", "model.ubj", "model.txt"}

var kinds = map[string]files.Kind{
	modelFile:  {Name: "a model that mlpolicy trained", Match: tflite.Encoded},
	specFile:   {Name: "an output spec", Match: func(head []byte) bool { return bytes.Contains(head, []byte(`"logging_name"`)) }},
	recordFile: files.StartsWith("a record of training", "{\n\t\"version\""),
	cardFile:   files.StartsWith("a model card", cardMark),
}

// checkFolder refuses, before any work is done, a folder where writing would lose something.
func checkFolder(dir string, inputs ...string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, name := range []string{modelFile, specFile, recordFile, cardFile} {
		if err := files.Check(filepath.Join(dir, name), kinds[name], inputs...); err != nil {
			return err
		}
	}
	for _, name := range otherModelFiles {
		other := filepath.Join(dir, name)
		if exists(other) {
			return fmt.Errorf("%s is another model: choose a folder of its own for the new one", other)
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// encodeModel returns the contents of a model's files, by their names.
func encodeModel(g *graph.Graph) (map[string][]byte, error) {
	model, err := tflite.Encode(g)
	if err != nil {
		return nil, err
	}
	var outputs []spec.Named
	for _, out := range g.Outputs {
		outputs = append(outputs, out.Named)
	}
	outputSpec, err := spec.FormatOutputs(outputs)
	return map[string][]byte{modelFile: model, specFile: outputSpec}, err
}

// writeScratchModel is like [WriteModel], but does not wait for the disk, so a crash may leave the files cut short.
func writeScratchModel(dir string, g *graph.Graph) error {
	contents, err := encodeModel(g)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	contents[scratchFile] = nil
	for name, data := range contents {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// WriteModel writes g as a model folder without a card.
func WriteModel(dir string, g *graph.Graph) error { return writeModel(dir, g, nil) }

// writeModel writes g and its output spec, and the record and the card if there is a record.
// No file is replaced until all are ready.
func writeModel(dir string, g *graph.Graph, r *Record) error {
	contents, err := encodeModel(g)
	if err != nil {
		return err
	}
	if r != nil {
		text, err := json.MarshalIndent(r, "", "\t")
		if err != nil {
			return err
		}
		contents[recordFile] = append(text, '\n')
		contents[cardFile] = r.card()
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	var ready []*files.Output
	for _, name := range []string{recordFile, cardFile, specFile, modelFile} {
		if contents[name] == nil {
			continue
		}
		out, err := files.Create(filepath.Join(dir, name), kinds[name])
		if err != nil {
			return err
		}
		defer out.Discard()
		if _, err := out.Write(contents[name]); err != nil {
			return err
		}
		ready = append(ready, out)
	}
	for _, out := range ready {
		if err := out.Commit(); err != nil {
			return err
		}
	}
	return nil
}
