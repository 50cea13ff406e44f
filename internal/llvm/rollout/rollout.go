// Package rollout builds C and C++ projects under an inlining model, and records what each decision led to.
//
// Each source goes through clang's front end once, into bitcode that all rollouts share. A rollout
// optimizes that bitcode with some of the model's decisions reversed, measures every function in
// the objects, and links each project to see which functions remain and what the whole comes to.
// Under full LTO the decisions are the linker's, and the whole program counts as one module.
// A rollout that only measures builds each project just as `mlpolicy cc` would.
//
// The rollouts for the register allocator are in registers.go and backend.go.
package rollout

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/mlpolicy/mlpolicy/internal/llvm/clang"
	"github.com/mlpolicy/mlpolicy/internal/llvm/ir"
	"github.com/mlpolicy/mlpolicy/internal/train"
)

// A Job is the [train.Job] of building some projects.
type Job struct {
	Projects []Project
	// Record is set to list the programs' functions and calls.
	Record bool
	// ExploreRate is the share of the callees whose calls a recording job decides the other way, and Seed chooses them.
	ExploreRate float64
	Seed        uint64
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

// A Body is a function in an object file, with the bytes of its code and of its unwinding tables.
type Body struct{ Function, Bytes int32 }

// A builder does a job.
type builder struct {
	*Job
	policy  string         // its folder, or empty for clang's own heuristic
	inliner *clang.Inliner // the same, loaded
	bitcode string         // a folder beside the rollouts
	scratch string
}

// Kind implements [train.Job].
func (j *Job) Kind() string { return "clang" }

// Run implements [train.Job]. The details of its result are a [Program] for each project.
func (j *Job) Run(ctx context.Context, dir, policy string) (err error) {
	b := &builder{Job: j, policy: policy, bitcode: filepath.Join(filepath.Dir(dir), "bitcode")}
	if policy != "" {
		b.inliner, err = clang.LoadInliner(policy)
		if err != nil {
			return err
		}
	}
	if err := os.MkdirAll(b.bitcode, 0o777); err != nil {
		return err
	}
	b.scratch, err = os.MkdirTemp("", "mlpolicy-rollout-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)

	var sizes []train.Cost
	programs := make([]Program, len(b.Projects))
	for i, project := range b.Projects {
		objects := make([]*object, len(project.Sources))
		group, groupCtx := errgroup.WithContext(ctx)
		group.SetLimit(runtime.GOMAXPROCS(0))
		for k := range project.Sources {
			group.Go(func() (err error) {
				objects[k], err = b.compile(groupCtx, project, &project.Sources[k], filepath.Join(b.scratch, fmt.Sprint(k)))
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
		sizes = append(sizes, train.Cost{Program: programs[i].Name, Value: float64(programs[i].Bytes)})
	}
	return train.WriteResult(dir, sizes, programs)
}
