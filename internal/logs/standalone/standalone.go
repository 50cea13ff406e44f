// Package standalone runs a job on any backend. For aot with a model that is not bundled,
// that takes a program built from the model's generated code and package runner.
package standalone

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/mlpolicy/mlpolicy"
	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/logs/runner"
	"github.com/mlpolicy/mlpolicy/internal/model"
)

// Run runs job on m. It calls announce before it starts a build, which takes seconds.
func Run[R any](m *model.Model, backend mlpolicy.Backend, job runner.Job[R], out io.Writer, announce func(string)) (R, error) {
	if backend != mlpolicy.AOT || m.Bundled {
		return job.Run(func() (evaluator.Evaluator, error) { return mlpolicy.Open(m.Name, backend) }, out)
	}
	var reply runner.Reply[R]
	program, err := build(m, announce)
	if err != nil {
		return reply.Result, err
	}
	if err := call(program, job, out, &reply); err != nil {
		return reply.Result, err
	}
	if reply.Err != "" {
		return reply.Result, errors.New(reply.Err)
	}
	return reply.Result, nil
}

// call runs a job in the built program, as package runner describes.
func call(program string, job any, out io.Writer, reply any) error {
	file, err := os.CreateTemp("", "mlpolicy-job-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(json.NewEncoder(file).Encode(job), file.Close()); err != nil {
		return err
	}
	var stderr bytes.Buffer
	cmd := exec.Command(program, fmt.Sprintf("%T", job), file.Name())
	cmd.Stdin, cmd.Stderr = os.Stdin, &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	// We copy the output ourselves, because cmd.Run would report a full disk as the child's broken pipe.
	_, writeErr := io.Copy(cmp.Or(out, io.Discard), stdout)
	stdout.Close()
	err = cmd.Wait()
	if writeErr != nil {
		return writeErr
	}
	if err != nil {
		return fmt.Errorf("the program built from the model failed: %w\n%s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	_, text, _ := bytes.Cut(stderr.Bytes(), []byte(runner.ReplyMark))
	return json.NewDecoder(bytes.NewReader(text)).Decode(reply)
}
