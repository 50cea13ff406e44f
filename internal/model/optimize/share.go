package optimize

// This pass eliminates common subexpressions. It describes each node by a string of its operator, its
// attributes and its arguments' numbers, and replaces a node by the first that had the same string.

import (
	"encoding/binary"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// maxSharedConstant is the longest constant worth comparing by value: any list of quantiles, but no weights.
const maxSharedConstant = 1024

// share makes one node of those that compute the same thing.
func share() rule {
	ids := make(map[*graph.Node]int)
	seen := make(map[string]*graph.Node)
	var key []byte
	put := func(xs ...int) {
		key = binary.AppendUvarint(key, uint64(len(xs)))
		for _, x := range xs {
			key = binary.AppendVarint(key, int64(x))
		}
	}
	return func(n *graph.Node) *graph.Node {
		ids[n] = len(ids)
		if n.Op == graph.OpInput || n.Op == graph.OpRandom || n.Op == graph.OpForest || n.Value.Len() > maxSharedConstant {
			return n
		}
		key = key[:0]
		put(int(n.Op), int(n.Type), n.Axis, n.Offset, n.Limit)
		put(n.Shape...)
		put(n.Strides...)
		for _, arg := range n.Args {
			put(ids[arg])
		}
		key = append(key, n.Value.Encode(n.Type)...)
		if first := seen[string(key)]; first != nil {
			return first
		}
		seen[string(key)] = n
		return n
	}
}
