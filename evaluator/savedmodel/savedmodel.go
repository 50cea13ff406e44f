// Package savedmodel runs a SavedModel on TensorFlow's C library.
//
// It needs cgo, the build tag "savedmodel" and the library, which scripts/install-native.sh installs.
// An evaluator is not safe for concurrent use, but separate ones are independent.
package savedmodel

import "github.com/mlpolicy/mlpolicy/evaluator"

// Open loads the SavedModel in dir. It runs the signature "action", or else "serving_default",
// or else the only one, and takes dimensions of unknown size as 1. The ports are sorted by their
// tensors' names. An input goes by that name, and an output by its key in the signature.
// mlpolicy.Open also applies a model folder's output_spec.json.
//
// A SavedModel is a program, which may read and write files: open only those that you trust.
//
// Without the build tag, the error wraps [errors.ErrUnsupported] and says how to get the backend.
func Open(dir string) (evaluator.Evaluator, error) { return open(dir) }
