//go:build savedmodel && cgo

package savedmodel

/*
#cgo LDFLAGS: -ltensorflow -ltensorflow_framework
#cgo linux LDFLAGS: -Wl,--allow-shlib-undefined
#include <stdlib.h>
#include <tensorflow/c/c_api.h>
*/
import "C"

import (
	"fmt"
	"unsafe"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/internal/native"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// A session is a loaded model. In TensorFlow's terms, a run feeds its inputs and fetches its outputs.
type session struct {
	status          *C.TF_Status
	graph           *C.TF_Graph
	session         *C.TF_Session
	inputs, outputs []evaluator.Port
	feeds, fetches  []C.TF_Output
	fed, fetched    []*C.TF_Tensor
}

func open(dir string) (evaluator.Evaluator, error) {
	s := &session{status: C.TF_NewStatus(), graph: C.TF_NewGraph()}
	metaGraph, err := s.load(dir)
	if err == nil {
		err = s.bind(metaGraph)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return s, nil
}

// load starts the session, and returns the model's MetaGraphDef.
func (s *session) load(dir string) ([]byte, error) {
	options := C.TF_NewSessionOptions()
	defer C.TF_DeleteSessionOptions(options)
	metaGraph := C.TF_NewBuffer()
	defer C.TF_DeleteBuffer(metaGraph)
	path := C.CString(dir)
	defer C.free(unsafe.Pointer(path))
	tag := C.CString("serve")
	defer C.free(unsafe.Pointer(tag))

	config := sessionConfig()
	C.TF_SetConfig(options, unsafe.Pointer(&config[0]), C.size_t(len(config)), s.status)
	if err := s.err(); err != nil {
		return nil, err
	}
	s.session = C.TF_LoadSessionFromSavedModel(options, nil, path, &tag, 1, s.graph, metaGraph, s.status)
	return C.GoBytes(metaGraph.data, C.int(metaGraph.length)), s.err()
}

// bind makes the ports of the model's signature.
func (s *session) bind(metaGraph []byte) error {
	inputs, outputs, err := parseSignature(metaGraph)
	if err != nil {
		return err
	}
	for _, in := range inputs {
		feed, err := s.find(in)
		if err != nil {
			return err
		}
		dims := make([]C.int64_t, len(in.Shape))
		for i, dim := range in.Shape {
			dims[i] = C.int64_t(dim)
		}
		t := C.TF_AllocateTensor(C.TF_DataType(in.dataType), unsafe.SliceData(dims), C.int(len(dims)), C.size_t(in.Size()))
		s.feeds = append(s.feeds, feed)
		s.fed = append(s.fed, t)
		shared, err := tensor.Wrap(in.Spec, memory(t))
		if err != nil {
			return err
		}
		clear(shared.Bytes())
		s.inputs = append(s.inputs, evaluator.Port{Name: in.Name, Tensor: shared})
	}
	for _, out := range outputs {
		fetch, err := s.find(out)
		if err != nil {
			return err
		}
		s.fetches = append(s.fetches, fetch)
		s.outputs = append(s.outputs, evaluator.Port{Name: out.key, Tensor: tensor.New(out.Spec)})
	}
	s.fetched = make([]*C.TF_Tensor, len(outputs))
	return nil
}

func (s *session) find(info tensorInfo) (C.TF_Output, error) {
	name := C.CString(info.Name)
	defer C.free(unsafe.Pointer(name))
	op := C.TF_GraphOperationByName(s.graph, name)
	if op == nil || info.Port >= int(C.TF_OperationNumOutputs(op)) {
		return C.TF_Output{}, fmt.Errorf("the signature names the tensor %v, which the graph lacks", info.Spec)
	}
	return C.TF_Output{oper: op, index: C.int(info.Port)}, nil
}

func memory(t *C.TF_Tensor) []byte {
	return unsafe.Slice((*byte)(C.TF_TensorData(t)), C.TF_TensorByteSize(t))
}

func (s *session) Inputs() []evaluator.Port  { return s.inputs }
func (s *session) Outputs() []evaluator.Port { return s.outputs }

func (s *session) Evaluate() error {
	if s.session == nil {
		return native.ErrClosed
	}
	C.TF_SessionRun(s.session, nil,
		unsafe.SliceData(s.feeds), unsafe.SliceData(s.fed), C.int(len(s.feeds)),
		unsafe.SliceData(s.fetches), unsafe.SliceData(s.fetched), C.int(len(s.fetches)),
		nil, 0, nil, s.status)
	err := s.err()
	// The C API allocates new outputs for each run, so only the inputs can share its memory.
	for i, t := range s.fetched {
		if t == nil {
			continue
		}
		got, out := memory(t), s.outputs[i]
		if len(got) == len(out.Bytes()) {
			copy(out.Bytes(), got)
		} else if err == nil {
			err = fmt.Errorf("the output %v came out with %d bytes", out.Spec(), len(got))
		}
		C.TF_DeleteTensor(t)
	}
	clear(s.fetched)
	return err
}

func (s *session) err() error {
	if C.TF_GetCode(s.status) == C.TF_OK {
		return nil
	}
	return fmt.Errorf("TensorFlow %s: %s", C.GoString(C.TF_Version()), C.GoString(C.TF_Message(s.status)))
}

func (s *session) Close() (err error) {
	if s.session != nil {
		C.TF_CloseSession(s.session, s.status)
		err = s.err()
		C.TF_DeleteSession(s.session, s.status)
	}
	for _, t := range s.fed {
		C.TF_DeleteTensor(t)
	}
	C.TF_DeleteGraph(s.graph) // both accept nil
	C.TF_DeleteStatus(s.status)
	*s = session{}
	return err
}
