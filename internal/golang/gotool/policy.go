// Package gotool runs the go command with a policy inside its compiler.
//
// It patches the user's own cmd/compile through an overlay, keeps the result in the
// cache, and has the go command run it by way of -toolexec. Any program that imports
// this package can serve as that -toolexec: see shim.go.
package gotool

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mlpolicy/mlpolicy"
	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/cache"
	"github.com/mlpolicy/mlpolicy/internal/golang/inliner"
	"github.com/mlpolicy/mlpolicy/internal/golang/profile"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/internal/model/codegen"
	"github.com/mlpolicy/mlpolicy/internal/model/optimize"
)

// Stock is the name of the policy that has no model, and leaves every decision to the compiler.
const Stock = "stock"

// Options choose a policy.
type Options struct {
	// Model is a model's folder, file or bundled name, or Stock.
	Model string
	// Backend is auto, interp or aot. Auto compiles in a bundled model and interprets any other.
	Backend mlpolicy.Backend
	Plan    PlanFile
	Profile *profile.Profile
	// Bisect and Explore are as in a [wire.Config].
	Bisect  string
	Explore wire.Explore

	// Progress hears of a compiler being built, and Warnings of a plan or a profile that is stale. They may be nil.
	Progress Progress
	Warnings io.Writer
}

// A Policy is a model and its settings, checked and ready for compilers to load.
// It is safe for concurrent use, but for [Policy.Ask].
type Policy struct {
	setup
	opts    Options
	inliner *inliner.Policy
}

// A setup is all that a -toolexec process needs to know of a policy.
type setup struct {
	dir string // the cache entry that compilers load
	// id covers everything that can change an object. The backends agree bit for bit, so they share it.
	id string
	// variant covers what is compiled into the compiler.
	variant string
}

const generatedFile = "model.go" // in a setup's folder, for the aot backend

// Prepare checks that a model can drive the inliner, and stores what compilers need of it.
func Prepare(opts Options) (*Policy, error) {
	encoded, aot, err := loadProgram(opts)
	if err != nil {
		return nil, err
	}
	var program *interp.Program
	var ev evaluator.Evaluator
	if opts.Model != Stock {
		if program, err = interp.Decode(encoded); err != nil {
			return nil, fmt.Errorf("the cache is damaged, and mlpolicy clean empties it: %w", err)
		}
		ev = interp.New(program)
	}
	if opts.Progress == nil {
		opts.Progress = Quiet
	}
	p, config := &Policy{opts: opts}, wire.Config{Bisect: opts.Bisect, Explore: opts.Explore}
	if config.SetPlan(opts.Plan.Entries); opts.Profile != nil {
		config.Profile = opts.Profile.Heat
	}
	if p.inliner, err = inliner.New(ev, config); err != nil {
		return nil, fmt.Errorf("%s cannot drive the Go inliner: %w", opts.Model, err)
	}
	settings, err := json.Marshal(wire.Settings{Stock: program == nil, Bisect: opts.Bisect, Explore: opts.Explore})
	if err != nil {
		return nil, err
	}

	rules, heat := config.EncodePlan(), wire.EncodeProfile(config.Profile)
	p.id = string(cache.NewKey("mlpolicy", sourceHash(), string(settings), string(rules), string(heat), string(encoded)))
	p.variant = string(cache.NewKey("interp", sourceHash()))
	if aot {
		p.variant = string(cache.NewKey("aot", sourceHash(), string(encoded)))
	}
	p.dir, err = cache.Get(cache.NewKey("policy", p.id, p.variant), func(dir string) error {
		files := map[string][]byte{wire.SetupFile: settings, wire.ProgramFile: encoded, wire.PlanFile: rules, "heat": heat}
		if aot {
			if files[generatedFile], err = codegen.Generate(program, codegen.Options{Package: modelPackage}); err != nil {
				return err
			}
		}
		for name, data := range files {
			if err := os.WriteFile(filepath.Join(dir, name), data, 0o666); err != nil {
				return err
			}
		}
		return nil
	})
	return p, err
}

// Ask returns the model's answer for a call with the given features. The stock policy cannot be asked.
func (p *Policy) Ask(features []int64, call symbol.ID) (bool, error) {
	return p.inliner.Ask(features, call)
}

// CheckBackend returns an error unless the compiler, which has no cgo, can link the backend.
func CheckBackend(backend mlpolicy.Backend) error {
	switch backend {
	case "", mlpolicy.Auto, mlpolicy.Interp, mlpolicy.AOT:
		return nil
	}
	return fmt.Errorf("the Go compiler runs a model on the auto, interp or aot backend, not %q", backend)
}

// loadProgram returns the model's encoded program, or nil for Stock, and whether to compile it in.
func loadProgram(opts Options) (encoded []byte, aot bool, err error) {
	if err := CheckBackend(opts.Backend); err != nil {
		return nil, false, err
	}
	if opts.Model == Stock {
		if opts.namesCode() || opts.Bisect != "" {
			return nil, false, errors.New("a plan, a profile or a bisection needs a model: the stock policy has no decisions to take away")
		}
		return nil, false, nil
	}
	m, err := model.Load(opts.Model)
	if err != nil {
		return nil, false, err
	}
	build, err := cache.ThisBuild()
	if err != nil {
		return nil, false, err
	}
	// The model's own Program may have been tuned for this CPU, which must not show in a build ID.
	encoded, err = cache.Bytes(cache.NewKey("untuned", build, m.Hash), func() ([]byte, error) {
		g, err := m.Graph()
		if err != nil {
			return nil, err
		}
		program, err := optimize.Compile(g)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", opts.Model, err)
		}
		return program.Encode(), nil
	})
	return encoded, opts.Backend == mlpolicy.AOT || opts.Backend != mlpolicy.Interp && m.Bundled, err
}

// generatedModel returns the model as Go source, or nil if it is interpreted.
func (s setup) generatedModel() ([]byte, error) {
	if _, err := os.Stat(s.dir); err != nil {
		return nil, fmt.Errorf("the cache was cleaned during the build: %w", err)
	}
	src, err := os.ReadFile(filepath.Join(s.dir, generatedFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return src, err
}
