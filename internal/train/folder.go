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
	if other := filepath.Join(dir, "model.onnx"); exists(other) {
		return fmt.Errorf("%s is another model: choose a folder of its own for the new one", other)
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// WriteModel writes g as a model folder without a card.
func WriteModel(dir string, g *graph.Graph) error { return writeModel(dir, g, nil) }

// writeModel writes g and its output spec, and the record and the card if there is a record.
// No file is replaced until all are ready.
func writeModel(dir string, g *graph.Graph, r *Record) (err error) {
	contents := make(map[string][]byte)
	if contents[modelFile], err = tflite.Encode(g); err != nil {
		return err
	}
	var outputs []spec.Named
	for _, out := range g.Outputs {
		outputs = append(outputs, out.Named)
	}
	if contents[specFile], err = spec.FormatOutputs(outputs); err != nil {
		return err
	}
	if r != nil {
		if contents[recordFile], err = json.MarshalIndent(r, "", "\t"); err != nil {
			return err
		}
		contents[recordFile] = append(contents[recordFile], '\n')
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
