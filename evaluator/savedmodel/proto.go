//go:build savedmodel && cgo

package savedmodel

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/mlpolicy/mlpolicy/evaluator/internal/native"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/protobuf"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Field numbers in TensorFlow's messages.
const (
	configIntraOpThreads, configInterOpThreads = 2, 5
	metaGraphSignatures                        = 5
	signatureInputs, signatureOutputs          = 1, 2
	infoName, infoDataType, infoShape          = 1, 2, 3
	shapeDims, dimSize                         = 2, 1
)

// elementTypes is indexed by TensorFlow's DataType. 10 is bool.
var elementTypes = map[int64]spec.Type{
	1: spec.Float32, 2: spec.Float64, 3: spec.Int32, 4: spec.Uint8, 5: spec.Int16, 6: spec.Int8,
	9: spec.Int64, 10: spec.Uint8, 17: spec.Uint16, 22: spec.Uint32, 23: spec.Uint64,
}

// sessionConfig returns a ConfigProto that keeps the work on the caller's thread:
// an operator of a policy takes less time than waking another.
func sessionConfig() []byte {
	const callersThread = -1
	var config []byte
	add := func(field protowire.Number, value int64) {
		config = protowire.AppendTag(config, field, protowire.VarintType)
		config = protowire.AppendVarint(config, uint64(value))
	}
	add(configIntraOpThreads, 1)
	add(configInterOpThreads, callersThread)
	return config
}

// A tensorInfo is an input or an output of a signature.
type tensorInfo struct {
	spec.Spec
	key      string // in the signature
	dataType int64  // TensorFlow's
}

// parseSignature returns the tensors of the signature that [Open] documents.
func parseSignature(metaGraph protobuf.Message) (inputs, outputs []tensorInfo, err error) {
	defer graph.Recover(&err)
	signatures := metaGraph.Map(metaGraphSignatures)
	delete(signatures, "__saved_model_init_op")
	names := slices.Sorted(maps.Keys(signatures))
	wanted := []string{"action", "serving_default"}
	if len(names) == 1 {
		wanted = names
	}
	for _, name := range wanted {
		signature, ok := signatures[name]
		if !ok {
			continue
		}
		inputs, err = parseTensors(signature.Map(signatureInputs))
		if err != nil {
			return nil, nil, err
		}
		outputs, err = parseTensors(signature.Map(signatureOutputs))
		return inputs, outputs, err
	}
	return nil, nil, fmt.Errorf("it has no signature called %q or %q, only %q", wanted[0], wanted[1], names)
}

// parseTensors returns a signature's inputs or outputs, sorted by their tensors' names.
func parseTensors(entries map[string]protobuf.Message) ([]tensorInfo, error) {
	var infos []tensorInfo
	for key, entry := range entries {
		var shape []int
		for dim := range entry.Message(infoShape).Messages(shapeDims) {
			size := int(dim.Int(dimSize))
			if size < 0 { // unknown
				size = 1
			}
			shape = append(shape, size)
		}
		dataType := entry.Int(infoDataType)
		s, err := native.Spec(entry.String(infoName), elementTypes[dataType], shape)
		if err != nil {
			return nil, err
		}
		infos = append(infos, tensorInfo{s, key, dataType})
	}
	slices.SortFunc(infos, func(a, b tensorInfo) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), a.Port-b.Port, cmp.Compare(a.key, b.key))
	})
	return infos, nil
}
