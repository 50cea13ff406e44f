package tflite

import (
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// A signature is an entry point of a model. It names a subgraph, and gives that subgraph's
// inputs and outputs the names that they had in Python. Their tensors have other names.

// signature returns the signature "action", or else that of the first subgraph.
// A model with neither gets the zero table, which also stands for the first subgraph.
func (im *importer) signature() (signature table) {
	for i := range im.model.count(modelSignatures) {
		s := im.model.at(modelSignatures, i)
		if s.string(signatureKey) == "action" {
			return s
		}
		if s.int(signatureSubgraph) == 0 {
			signature = s
		}
	}
	return signature
}

// OutputNames returns what the signature calls each output of [Import], or "" where it does not.
func OutputNames(data []byte) (names []string, err error) {
	defer graph.Recover(&err)
	im := newImporter(data)
	signature := im.signature()
	byTensor := make(map[int]string)
	for i := range signature.count(signatureOutputs) {
		entry := signature.at(signatureOutputs, i)
		byTensor[entry.int(entryTensor)] = entry.string(entryName)
	}
	main := im.model.at(modelSubgraphs, signature.int(signatureSubgraph))
	for _, id := range main.ints(subgraphOutputs) {
		names = append(names, byTensor[id])
	}
	return names, nil
}
