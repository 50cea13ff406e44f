//go:build tflite && cgo

package tflite

/*
#cgo LDFLAGS: -ltensorflowlite_c
#include <stdio.h>
#include <stdlib.h>
#include <tensorflow/lite/c/c_api.h>

void mlpolicy_add_safeguards(TfLiteInterpreterOptions *options);

enum { message_size = 512 };

// Keeps the first message, which names the cause. Later ones only say which node failed.
static void keep_message(void *message, const char *format, va_list args) {
	if (*(char *)message == 0) vsnprintf(message, message_size, format, args);
}

static void report_to(TfLiteInterpreterOptions *options, char *message) {
	TfLiteInterpreterOptionsSetErrorReporter(options, keep_message, message);
}
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unsafe"

	lite "github.com/mattn/go-tflite"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/internal/native"
	"github.com/mlpolicy/mlpolicy/spec"
	"github.com/mlpolicy/mlpolicy/tensor"
)

var elementTypes = map[lite.TensorType]spec.Type{
	C.kTfLiteFloat32: spec.Float32, C.kTfLiteFloat64: spec.Float64, C.kTfLiteBool: spec.Uint8,
	C.kTfLiteInt8: spec.Int8, C.kTfLiteInt16: spec.Int16, C.kTfLiteInt32: spec.Int32, C.kTfLiteInt64: spec.Int64,
	C.kTfLiteUInt8: spec.Uint8, C.kTfLiteUInt32: spec.Uint32, C.kTfLiteUInt64: spec.Uint64,
	17: spec.Uint16, // which the headers of 2.9 do not name
}

type interpreter struct {
	model           *lite.Model
	runtime         *lite.Interpreter
	message         *C.char
	inputs, outputs []evaluator.Port

	// A model with shapes that depend on data is allocated as it runs, so its memory may move.
	// Only then do the ports have memory of their own, which is copied from and to these.
	movingInputs, movingOutputs []*lite.Tensor
}

func open(path string) (evaluator.Evaluator, error) {
	_, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	in := &interpreter{message: (*C.char)(C.calloc(1, C.message_size))}
	if err := in.load(path); err != nil {
		in.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return in, nil
}

func (in *interpreter) load(path string) error {
	// NewModel would leak a copy of the file.
	in.model = lite.NewModelFromFile(path)
	if in.model == nil {
		return errors.New("it is truncated or corrupt, or not a TFLite model")
	}
	options := lite.NewInterpreterOptions()
	defer options.Delete()
	options.SetNumThread(1)
	cOptions := *(**C.TfLiteInterpreterOptions)(unsafe.Pointer(options)) // its only field
	// go-tflite's own reporter passes a va_list as a plain argument, and so prints garbage.
	C.report_to(cOptions, in.message)
	C.mlpolicy_add_safeguards(cOptions)
	in.runtime = lite.NewInterpreter(in.model, options)
	if in.runtime == nil || in.runtime.AllocateTensors() != lite.OK {
		return in.failure()
	}

	inputs := tensors(in.runtime.GetInputTensorCount(), in.runtime.GetInputTensor)
	outputs := tensors(in.runtime.GetOutputTensorCount(), in.runtime.GetOutputTensor)
	moves := slices.ContainsFunc(outputs, func(t *lite.Tensor) bool { return t.Data() == nil })
	if moves {
		in.movingInputs, in.movingOutputs = inputs, outputs
	}
	var err error
	in.inputs, err = ports(inputs, moves)
	if err != nil {
		return err
	}
	for _, input := range in.inputs {
		clear(input.Bytes())
	}
	in.outputs, err = ports(outputs, moves)
	return err
}

func tensors(n int, at func(int) *lite.Tensor) []*lite.Tensor {
	all := make([]*lite.Tensor, n)
	for i := range all {
		all[i] = at(i)
	}
	return all
}

func ports(tensors []*lite.Tensor, moves bool) ([]evaluator.Port, error) {
	ports := make([]evaluator.Port, len(tensors))
	for i, t := range tensors {
		s, err := native.Spec(t.Name(), elementTypes[t.Type()], t.Shape())
		if err != nil {
			return nil, err
		}
		ports[i].Name = s.Name
		if moves || t.Data() == nil { // an input that nothing reads has no memory
			ports[i].Tensor = tensor.New(s)
			continue
		}
		ports[i].Tensor, err = tensor.WrapPointer(s, t.Data(), int(t.ByteSize()))
		if err != nil {
			return nil, err
		}
	}
	return ports, nil
}

func memory(t *lite.Tensor) []byte {
	if t.Data() == nil {
		return nil
	}
	return unsafe.Slice((*byte)(t.Data()), t.ByteSize())
}

func (in *interpreter) Inputs() []evaluator.Port  { return in.inputs }
func (in *interpreter) Outputs() []evaluator.Port { return in.outputs }

func (in *interpreter) Evaluate() error {
	if in.runtime == nil {
		return native.ErrClosed
	}
	for i, t := range in.movingInputs {
		copy(memory(t), in.inputs[i].Bytes())
	}
	// A fused recurrent layer would otherwise carry its state over from the last decision.
	if in.runtime.ResetVariableTensors() != lite.OK || in.runtime.Invoke() != lite.OK {
		return in.failure()
	}
	for i, t := range in.movingOutputs {
		s := in.outputs[i].Spec()
		if int(t.ByteSize()) != s.Size() {
			return fmt.Errorf("the output %v came out with the shape %v", s, t.Shape())
		}
		copy(in.outputs[i].Bytes(), memory(t))
	}
	return nil
}

func (in *interpreter) failure() error {
	message := strings.TrimSpace(C.GoString(in.message))
	*in.message = 0
	return fmt.Errorf("TFLite %s: %s", C.GoString(C.TfLiteVersion()), message)
}

func (in *interpreter) Close() error {
	in.runtime.Delete() // both accept nil
	in.model.Delete()
	C.free(unsafe.Pointer(in.message))
	*in = interpreter{}
	return nil
}
