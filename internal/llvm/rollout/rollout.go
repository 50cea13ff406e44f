// Package rollout builds C and C++ projects under an inlining model, and records what each decision led to.
//
// Each source goes through clang's front end once, into bitcode that all rollouts share. A rollout
// optimizes that bitcode with some of the model's decisions reversed, measures every function in
// the objects, and links each project to see which functions remain and what the whole comes to.
package rollout

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/llvm/clang"
	"github.com/mlpolicy/mlpolicy/internal/llvm/ir"
	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/spec"
)

// JobFile is the name of the job in a rollout's folder.
const JobFile = "clang.json"

// version is that of both the job and the result.
const version = 2

// A Job says what a rollout builds.
type Job struct {
	Version  int       `json:"version"`
	Projects []Project `json:"projects"`
	// Heuristic is set to build with plain clang. Otherwise the folder holds a model.
	Heuristic bool `json:"heuristic"`
	// Record is set to list the programs' functions and calls.
	Record bool `json:"record"`
	// ExploreRate is the share of the callees whose calls a recording job decides the other way, and Seed chooses them.
	ExploreRate float64 `json:"explore_rate"`
	Seed        uint64  `json:"seed"`
}

// Write puts the job in a rollout's folder.
func (j Job) Write(dir string) error {
	j.Version = version
	text, err := json.Marshal(j)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, JobFile), text, 0o666)
}

// A Program is a project, built and linked.
type Program struct {
	Name      string
	Bytes     int // what the loader reads: all but symbols and debug information
	Functions []Function
	Modules   []Module
}

// A Function is one of the linked program's. Several modules may each have a copy of it.
type Function struct {
	Name    string
	Linkage ir.Linkage
	// Pinned is set if inlining cannot remove its last use: it is exported, its address is taken,
	// it calls itself, or a module that lacks its body calls it.
	Pinned bool
	Kept   bool // whether the linker kept it
}

// A Module is one source's share of a program. It refers to functions by their index in the program.
type Module struct {
	Calls   []Call // in the order of the decisions, so a function's own calls come before the calls of it
	Emitted []Body
}

// A Call is a decision.
type Call struct {
	Caller, Callee int32
	Inlined        bool
	Features       []int32 // those of llvm.InlineCallee
}

// Pack returns a call's features as a model reads them.
func Pack(features []int32) []byte {
	packed := make([]byte, 0, len(features)*spec.Int64.Size())
	for _, value := range features {
		packed = binary.NativeEndian.AppendUint64(packed, uint64(value))
	}
	return packed
}

// A Body is a function in an object file, with the bytes of its code and of its unwinding tables.
type Body struct{ Function, Bytes int32 }

// Run does the job in dir, and writes the result there.
func Run(ctx context.Context, dir string) error {
	b, err := newBuilder(dir)
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)

	programs := make([]Program, len(b.Projects))
	for i, project := range b.Projects {
		objects := make([]*object, len(project.Sources))
		group, groupCtx := errgroup.WithContext(ctx)
		group.SetLimit(runtime.GOMAXPROCS(0))
		for j := range project.Sources {
			group.Go(func() (err error) {
				objects[j], err = b.compile(groupCtx, &project.Sources[j], filepath.Join(b.scratch, fmt.Sprint(j)))
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		programs[i], err = b.link(ctx, project, objects)
		if err != nil {
			return err
		}
	}

	var result bytes.Buffer
	if err := gob.NewEncoder(&result).Encode(programs); err != nil {
		return err
	}
	anyFile := files.Kind{Match: func([]byte) bool { return true }}
	return files.Write(filepath.Join(dir, train.ResultFile), result.Bytes(), anyFile)
}

// A builder does a job.
type builder struct {
	Job
	inliner *clang.Inliner // nil for the heuristic
	bitcode string         // a folder beside the rollouts
	scratch string
}

func newBuilder(dir string) (*builder, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	b := &builder{bitcode: filepath.Join(filepath.Dir(dir), "bitcode")}
	text, err := os.ReadFile(filepath.Join(dir, JobFile))
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(text, &b.Job)
	if err != nil || b.Version != version {
		return nil, fmt.Errorf("the job in %s is damaged, or comes from another version of mlpolicy", dir)
	}
	if !b.Heuristic {
		b.inliner, err = clang.LoadInliner(filepath.Join(dir, train.ModelDir))
		if err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(b.bitcode, 0o777); err != nil {
		return nil, err
	}
	b.scratch, err = os.MkdirTemp("", "mlpolicy-rollout-")
	return b, err
}

// Read returns the result of the rollout in dir: a program for each project.
func Read(dir string) (programs []Program, err error) {
	result, err := os.ReadFile(filepath.Join(dir, train.ResultFile))
	if err != nil {
		return nil, err
	}
	if err := gob.NewDecoder(bytes.NewReader(result)).Decode(&programs); err != nil {
		return nil, fmt.Errorf("the result in %s is damaged: %w", dir, err)
	}
	return programs, nil
}
