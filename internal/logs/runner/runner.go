// Package runner is the body of a program that is built around one generated model.
//
// The program runs a whole job, so that no decision crosses a process boundary. Its arguments
// are the job's type and a file that holds the job. Standard input and output are the job's,
// so the reply goes to standard error.
package runner

import (
	"encoding/json"
	"io"
	"log"
	"os"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/internal/logs/bench"
	"github.com/mlpolicy/mlpolicy/internal/logs/replay"
)

// A Job is work on a model that gives an R. Both must survive encoding/json.
type Job[R any] interface {
	Run(open func() (evaluator.Evaluator, error), out io.Writer) (R, error)
}

// A Reply is what a Job's Run returned.
type Reply[R any] struct {
	Result R
	Err    string
}

// ReplyMark comes before the reply, after whatever the Go runtime was told to print.
const ReplyMark = "\x00reply\x00"

var jobs = map[string]func(path string, open func() (evaluator.Evaluator, error)) error{
	"bench.Job":  serve[bench.Job],
	"replay.Job": serve[replay.Job],
}

// Main runs the job that the command line gives.
func Main(open func() (evaluator.Evaluator, error)) {
	if err := jobs[os.Args[1]](os.Args[2], open); err != nil {
		log.Fatal(err)
	}
}

// serve runs the job of type J that a file holds.
func serve[J Job[R], R any](path string, open func() (evaluator.Evaluator, error)) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	os.Remove(path) // now, in case both processes are interrupted
	var job J
	if err := json.Unmarshal(text, &job); err != nil {
		return err
	}
	var reply Reply[R]
	reply.Result, err = job.Run(open, os.Stdout)
	if err != nil {
		reply.Err = err.Error()
	}
	text, err = json.Marshal(reply)
	if err != nil {
		return err
	}
	_, err = os.Stderr.Write(append([]byte(ReplyMark), text...))
	return err
}
