package rollout

// This file compiles one source for a rollout, in two steps. The front end writes bitcode, once for all
// rollouts. Clang then optimizes that bitcode under the model. A rollout that records also reverses some
// of the model's decisions at random, and notes each decision with its features, its caller and its callee.

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/zeebo/xxh3"

	"github.com/mlpolicy/mlpolicy/internal/llvm/clang"
	"github.com/mlpolicy/mlpolicy/internal/llvm/elfsize"
	"github.com/mlpolicy/mlpolicy/internal/llvm/host"
	"github.com/mlpolicy/mlpolicy/internal/llvm/ir"
	"github.com/mlpolicy/mlpolicy/internal/llvm/remarks"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
	"github.com/mlpolicy/mlpolicy/spec"
)

// An object is a compiled source.
type object struct {
	path    string
	symbols *elfsize.File

	// Only where the job records:
	module    *ir.Module
	decisions []decision
}

// A decision is one answer that the inliner got. The review gives its tag and its features, and LLVM's remarks give the rest.
type decision struct {
	caller, callee string
	tag            int64
	inlined        bool
	features       []int32
}

// compile builds one of a project's sources into files whose names start with stem.
func (b *builder) compile(ctx context.Context, project Project, source *Source, stem string) (*object, error) {
	bitcode, err := b.shared(ctx, source, ".bc", "-emit-llvm", "-Xclang", "-disable-llvm-passes", source.Path)
	if err != nil {
		return nil, fmt.Errorf("compiling %s, which takes clang and any headers that the build generates: %w", source.Path, err)
	}
	o := &object{path: stem + ".o"}
	command := source.command(source.driverMode(), "-c", "-x", "ir", bitcode, "-o", o.path)
	kind := clang.NoLTO
	switch {
	case !b.Record:
		kind = source.LTO
		err = clang.Parse(source.Dir, append(command, ltoFlags[kind])).Build(ctx, b.policy)
	case project.lto() == clang.FullLTO: // The policy decides only in the link.
		kind = clang.FullLTO
		o.path, err = b.shared(ctx, source, ".lto.o", "-flto", "-x", "ir", bitcode)
	default:
		err = b.record(o, source, command, stem+".yaml")
	}
	// We cannot read the symbols of bitcode, so a quick compilation to machine code shows them.
	native := o.path
	if err == nil && kind != clang.NoLTO {
		native, err = b.shared(ctx, source, ".native.o", "-O0", "-x", "ir", bitcode)
	}
	if err != nil {
		return nil, fmt.Errorf("optimizing %s: %w", source.Path, err)
	}
	o.symbols, err = elfsize.Read(native)
	return o, err
}

// shared returns a file that is compiled from a source with some arguments, and is the same under every policy.
// The first rollout to need it writes it.
func (b *builder) shared(ctx context.Context, source *Source, extension string, arguments ...string) (string, error) {
	path := source.sharedPath(b.bitcode, extension)
	return path, writeOnce(ctx, path, func(partial string) error {
		return run(ctx, source.Dir, append(source.command(arguments...), "-c", "-o", partial))
	})
}

// sharedPath names one of the source's files in a folder that all rollouts share.
func (s *Source) sharedPath(dir, extension string) string {
	return filepath.Join(dir, fmt.Sprintf("%016x%s", xxh3.HashString(fmt.Sprintf("%#v", *s)), extension))
}

// writeOnce has a file written under another name and then renamed, unless some process has done so already.
func writeOnce(ctx context.Context, path string, write func(partial string) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Unlock()
	if exists(path) {
		return nil
	}
	partial := path + ".partial"
	if err := write(partial); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

// run runs a command to its end. If it fails, the error holds what it printed.
func run(ctx context.Context, dir string, command []string) error {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = dir
	messages, err := cmd.CombinedOutput()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", command[0], err, bytes.TrimSpace(messages))
	}
	return nil
}

// Feature returns the index of a feature in a [Call].
func Feature(name string) int {
	return slices.IndexFunc(llvm.InlineCallee.Features, func(f spec.Spec) bool { return f.Name == name })
}

var (
	costSum        = Feature("cost_sum")
	calleeCalls    = Feature("callee_calls")
	calleeDeclined = Feature("callee_declined")
)

// record compiles with some decisions reversed, and records them all.
func (b *builder) record(o *object, source *Source, command []string, recordPath string) (err error) {
	command = append(command, remarks.Options("inline-ml", recordPath)...)
	o.module, err = b.inliner.Compile(source.Dir, command, b.explore(o))
	if err != nil {
		return err
	}
	defer os.Remove(recordPath)
	return o.readRemarks(recordPath)
}

// explore returns the review that reverses some decisions, and notes them all in an object.
func (b *builder) explore(o *object) host.Review {
	return func(call host.Call) bool {
		features := make([]int32, len(llvm.InlineCallee.Features))
		for i := range features {
			features[i] = int32(max(math.MinInt32, min(call.Feature(i), math.MaxInt32)))
		}
		o.decisions = append(o.decisions, decision{tag: call.Tag, features: features})
		if call.Callee == nil {
			return call.Inline
		}
		// The random number depends only on the callee's name and the seed. So all calls of a
		// function are reversed together, in every module, much as another policy would decide them.
		draw := float64(xxh3.HashStringSeed(call.Callee.Name, b.Seed)) / math.MaxUint64
		reversed := draw < b.reversalRate(call.Inline, features)
		return call.Inline != reversed
	}
}

// reversalRate returns the probability of doing the opposite of what the model says.
func (b *builder) reversalRate(inline bool, features []int32) float64 {
	// These are in LLVM's unit of cost, in which an instruction counts 5.
	const tinyCost, hugeCost = -10, 500
	cost := features[costSum]
	switch {
	case inline && cost < tinyCost:
		return 0 // to keep such a call teaches little, and hides what its callers could become
	case !inline && features[calleeDeclined] > 0:
		return 0 // it may be a copy of the call that was declined, and then tells nothing new
	case !inline && cost > hugeCost:
		return b.ExploreRate / float64(max(1, features[calleeCalls])) // there is little doubt about a large function with many calls
	}
	return b.ExploreRate
}

// readRemarks completes the decisions from LLVM's optimization remarks, which name the caller and say whether inlining succeeded.
// Calls that had to be inlined have remarks too, but were never asked about.
func (o *object) readRemarks(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	matched := 0
	err = remarks.Read(file, func(r remarks.Remark) {
		if matched == len(o.decisions) || r["Callee"] == "" {
			return
		}
		next := &o.decisions[matched]
		if int64(r.Number(llvm.CostEstimate)) == next.tag {
			next.caller, next.callee = r["Function"], r["Callee"]
			next.inlined = strings.Contains(r["Name"], "InliningSuccess")
			matched++
		}
	})
	o.decisions = o.decisions[:matched]
	return err
}
