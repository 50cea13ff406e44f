// Package mlpolicy opens a learned compiler policy on a backend of the caller's choice.
//
// A model is a folder, a .tflite or .onnx file, or the name of a bundled policy such as "size".
// Package evaluator shows how to feed it. A program that needs only one fixed model can skip
// this package, and import the code that "mlpolicy compile" generates.
package mlpolicy

import (
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/evaluator/savedmodel"
	"github.com/mlpolicy/mlpolicy/evaluator/tflite"
	"github.com/mlpolicy/mlpolicy/internal/model"
	clangevict "github.com/mlpolicy/mlpolicy/models/clang-evict"
	clangsize "github.com/mlpolicy/mlpolicy/models/clang-size"
	"github.com/mlpolicy/mlpolicy/models/size"
	"github.com/mlpolicy/mlpolicy/models/speed"
)

// A Backend is a way to run a model. One that is asked for by name never falls back to another.
type Backend string

// The backends. Auto, Interp and AOT give the same bits as each other, on every machine.
const (
	Auto       Backend = "auto"       // AOT for a bundled model, and otherwise Interp
	Interp     Backend = "interp"     // the interpreter
	AOT        Backend = "aot"        // generated Go, which only the bundled models come with
	TFLite     Backend = "tflite"     // TensorFlow Lite's C library, with the build tag of this name
	SavedModel Backend = "savedmodel" // TensorFlow's C library, likewise
)

var backends = []Backend{Auto, Interp, AOT, TFLite, SavedModel}

// MarshalText returns the backend's name.
func (b Backend) MarshalText() ([]byte, error) { return []byte(b), nil }

// UnmarshalText accepts the name of a backend, so that [flag.TextVar] can choose one.
func (b *Backend) UnmarshalText(name []byte) error {
	if !slices.Contains(backends, Backend(name)) {
		return Backend(name).unknown()
	}
	*b = Backend(name)
	return nil
}

func (b Backend) unknown() error {
	return fmt.Errorf("unknown backend %q; the backends are %v", b, backends)
}

// generated holds the code of each bundled model.
var generated = map[string]func() evaluator.Evaluator{
	"clang-evict": func() evaluator.Evaluator { return clangevict.New() },
	"clang-size":  func() evaluator.Evaluator { return clangsize.New() },
	"size":        func() evaluator.Evaluator { return size.New() },
	"speed":       func() evaluator.Evaluator { return speed.New() },
}

// Open loads a model and returns one evaluator for it.
func Open(model string, backend Backend) (evaluator.Evaluator, error) {
	m, err := Load(model)
	if err != nil {
		return nil, err
	}
	return m.New(backend)
}

// A Model is a loaded model. It is safe for concurrent use.
type Model struct{ files *model.Model }

// Load reads a model's files.
func Load(name string) (*Model, error) {
	files, err := model.Load(name)
	if err != nil {
		return nil, err
	}
	return &Model{files}, nil
}

// New returns an evaluator, which one goroutine at a time may use. On Interp and AOT,
// all of a model's evaluators share its weights. The empty Backend is Auto.
func (m *Model) New(backend Backend) (evaluator.Evaluator, error) {
	files := m.files
	// The models inside a bundled policy, such as size/shape, have no generated code.
	hasCode := files.Bundled && generated[files.Name] != nil
	switch backend {
	case "", Auto, Interp:
		if hasCode && backend != Interp {
			return m.New(AOT)
		}
		program, err := files.Program()
		if err != nil {
			return nil, err
		}
		return interp.New(program), nil
	case AOT:
		if !hasCode {
			return nil, fmt.Errorf("the aot backend needs generated code: add the line "+
				"`//go:generate mlpolicy compile --model %s --out policy`, run `go generate`, and call policy.New()", files.Name)
		}
		return generated[files.Name](), nil
	case TFLite:
		return files.OpenTFLite(tflite.Open)
	case SavedModel:
		return files.OpenSavedModel(savedmodel.Open)
	}
	return nil, backend.unknown()
}
