package train

// This file writes a policy's folder. It replaces only files that mlpolicy could have written itself,
// and none of them until all are ready, so a mistaken --out or a full disk loses nothing.

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/tflite"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Policy is a folder of models, one for each decision point at which it answers.
type Policy struct {
	// Models holds each model under the name of its subfolder. That of the main model is empty.
	Models map[string]*graph.Graph
	// Files go along with the models, as a CPU profile may.
	Files []File
}

// A File is one of those in a policy's folder.
type File struct {
	Name string
	Kind files.Kind // of the files that it may replace
	Data []byte
}

// NewPolicy returns the policy that is one model. For nil it returns nil, which stands for the compiler's own heuristic.
func NewPolicy(g *graph.Graph) *Policy {
	if g == nil {
		return nil
	}
	return &Policy{Models: map[string]*graph.Graph{"": g}}
}

// The files of a trained model's folder.
const (
	modelFile  = "model.tflite"
	specFile   = "output_spec.json"
	recordFile = "training.json"
	cardFile   = "README.md"
	// scratchFile tells package model not to cache the program of a model that is used once.
	scratchFile = ".scratch"
)

var kinds = map[string]files.Kind{
	modelFile:  {Name: "a model that mlpolicy trained", Match: tflite.Encoded},
	specFile:   {Name: "an output spec", Match: func(head []byte) bool { return bytes.Contains(head, []byte(`"logging_name"`)) }},
	recordFile: files.StartsWith("a record of training", "{\n\t\"version\""),
	cardFile:   files.StartsWith("a model card", cardMark),
}

// otherModelFiles are those that another tool may have put in a model folder.
var otherModelFiles = []string{"model.onnx", "model.json", "model.ubj", "model.txt"}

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

// encode returns the files of the policy, and makes the folders for them in dir. The main model comes last.
func (p *Policy) encode(dir string) ([]File, error) {
	all := slices.Clone(p.Files)
	for _, folder := range slices.Backward(slices.Sorted(maps.Keys(p.Models))) {
		model, err := tflite.Encode(p.Models[folder])
		if err != nil {
			return nil, err
		}
		var outputs []spec.Named
		for _, out := range p.Models[folder].Outputs {
			outputs = append(outputs, out.Named)
		}
		outputSpec, err := spec.FormatOutputs(outputs)
		if err != nil {
			return nil, err
		}
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o777); err != nil {
			return nil, err
		}
		all = append(all, File{filepath.Join(folder, specFile), kinds[specFile], outputSpec})
		all = append(all, File{filepath.Join(folder, modelFile), kinds[modelFile], model})
	}
	return all, nil
}

// Write writes the policy's folder, with some more files if it is given any.
func (p *Policy) Write(dir string, more ...File) error {
	own, err := p.encode(dir)
	if err != nil {
		return err
	}
	var ready []*files.Output
	for _, file := range slices.Concat(more, own) {
		out, err := files.Create(filepath.Join(dir, file.Name), file.Kind)
		if err != nil {
			return err
		}
		defer out.Discard()
		if _, err := out.Write(file.Data); err != nil {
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

// writeScratch writes a folder for one rollout. There may be a hundred in a second, so it does not wait for the disk.
func (p *Policy) writeScratch(dir string) error {
	own, err := p.encode(dir)
	if err != nil {
		return err
	}
	for _, file := range append(own, File{Name: scratchFile}) {
		if err := os.WriteFile(filepath.Join(dir, file.Name), file.Data, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// publish writes a policy to the output folder, with the record of its training as JSON and as a card.
func (l *loop) publish(p *Policy) error {
	text, err := json.MarshalIndent(l.record, "", "\t")
	if err != nil {
		return err
	}
	record := File{recordFile, kinds[recordFile], append(text, '\n')}
	return p.Write(l.Out, record, File{cardFile, kinds[cardFile], l.record.card()})
}

// WriteModel writes one model as a folder without a card.
func WriteModel(dir string, g *graph.Graph) error { return NewPolicy(g).Write(dir) }
