// Package gotool runs the go command with a policy inside its compiler.
//
// One build goes like this:
//
//  1. A [Project] joins the flags with the plan beside go.mod, which gives [Options].
//  2. [Prepare] optimizes the model, and stores it with the plan and the profile as one entry in the cache.
//     From then on, an edit to any of those files cannot reach the build.
//  3. The user's own cmd/compile is patched through an overlay, built, and cached (package toolchain).
//  4. The go command runs each of its tools through a shim, by way of -toolexec (shim.go). The shim is
//     this same program, which must therefore call [RunShim] first.
//  5. For the compiler, the shim adds the policy's hash to the version by which Go's build cache knows it,
//     and then runs the patched one (compile.go), unless it has the object already (objects.go).
//  6. For the linker, it adds what built the program to the binary's build information (stamp.go).
//
// The hook leaves its decisions in each package's archive, where logs and warnings find them afterwards.
// Under "mlpolicy toolexec" the user runs the go command, and each tool's process starts at step 1 (toolexec.go).
package gotool

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mlpolicy/mlpolicy"
	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/cache"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/inline"
	"github.com/mlpolicy/mlpolicy/internal/golang/profile"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/toolchain"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/internal/model/codegen"
	"github.com/mlpolicy/mlpolicy/internal/model/optimize"
	"github.com/mlpolicy/mlpolicy/models"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

// Stock is the name of the policy that has no model, and leaves every decision to the compiler.
const Stock = "stock"

// Options choose a policy.
type Options struct {
	// Model is a model's folder, file or bundled name, or Stock.
	Model string
	// Backend is auto, interp or aot. Auto compiles in a bundled model and interprets any other.
	Backend mlpolicy.Backend
	// Plan has only the entries for the command that is built.
	Plan    PlanFile
	Profile *profile.Profile
	// Bisect and Explore are as in a [wire.Config].
	Bisect  string
	Explore wire.Explore

	// Strict makes an error of a plan or a profile that is stale.
	Strict bool
	// Progress hears of a compiler being built, and Warnings of whatever does not stop the build. They may be nil.
	Progress toolchain.Progress
	Warnings io.Writer
}

// A Policy is a model and its settings, checked and ready for compilers to load.
// It is safe for concurrent use, but for [Policy.Ask].
type Policy struct {
	setup
	opts    Options
	inliner *inline.Policy
}

// A setup is all that the shim needs to know of a policy. It is stored in the folder that compilers load.
type setup struct {
	dir string

	// Variant covers what is compiled into the compiler.
	Variant string
	// Base covers the hook, the models and the profile. The backends agree bit for bit, so they share it.
	Base string
	// Scopes has a hash of the plan's entries for each of their scopes, as [plan.Entry.Scopes] gives them.
	Scopes map[string]string
	Stamp  stamp

	Settings wire.Settings
	// Profiled means that the folder has the files of a profile, and PGO that the compiler can use it too.
	Profiled, PGO bool
	// PacksFunctions means that the linker must leave it to each function how it is aligned.
	PacksFunctions bool
}

// The files of a setup, beside those of package wire.
const (
	setupFile     = "driver.json"
	generatedFile = "model.go" // for the aot backend
	heatFile      = "heat"
	pgoFile       = "pgo"
)

// StandardProfile is the file in which a policy may bring a CPU profile of the standard library.
const StandardProfile = "std.pgo"

// ShapeFolder is the subfolder in which a policy may have a second model, for the shape of each function's code.
const ShapeFolder = "shape"

// A draft is a policy whose files are not stored yet.
type draft struct {
	*Policy
	files map[string][]byte
	model evaluator.Evaluator // for inlining; nil under the stock policy
	// compiledIn is the program to link into the compiler, if any.
	compiledIn *interp.Program
}

// Prepare checks that a model can drive the compiler, and stores what compilers need of it.
func Prepare(opts Options) (*Policy, error) {
	if err := CheckBackend(opts.Backend); err != nil {
		return nil, err
	}
	if opts.Model == Stock && (opts.namesCode() || opts.Bisect != "") {
		return nil, errors.New("a plan, a profile or a bisection needs a model: the stock policy has no decisions to take away")
	}
	if opts.Progress == nil {
		opts.Progress = toolchain.Quiet
	}
	d := &draft{Policy: &Policy{opts: opts}, files: make(map[string][]byte)}
	d.Settings = wire.Settings{Stock: opts.Model == Stock, Bisect: opts.Bisect, Explore: opts.Explore}
	d.Variant = string(cache.NewKey("interp", toolchain.SourceHash()))
	if opts.Model != Stock {
		if err := d.addModels(); err != nil {
			return nil, err
		}
	}
	var err error
	d.inliner, err = inline.New(d.model, wire.Config{Explore: opts.Explore})
	if err != nil {
		return nil, fmt.Errorf("%s cannot drive the Go inliner: %w", opts.Model, err)
	}
	parts := []string{toolchain.SourceHash(), fmt.Sprint(opts.Explore)}
	for _, name := range []string{wire.ProgramFile, wire.ShapeFile, heatFile, pgoFile} {
		parts = append(parts, string(d.files[name]))
	}
	d.Base = string(cache.NewKey("mlpolicy", parts...))
	d.addPlan()
	return d.Policy, d.store()
}

func (d *draft) addModels() error {
	m, program, err := loadModel(d.opts.Model)
	if err != nil {
		return err
	}
	d.model = interp.New(program)
	d.files[wire.ProgramFile] = program.Encode()
	d.Stamp = newStamp(m)
	if d.opts.Backend == mlpolicy.AOT || d.opts.Backend != mlpolicy.Interp && m.Bundled {
		d.compiledIn = program
		d.Variant = string(cache.NewKey("aot", toolchain.SourceHash(), string(d.files[wire.ProgramFile])))
	}
	if err := d.addShapeModel(m); err != nil {
		return err
	}
	return d.addProfile(m)
}

// companion returns the name of a file or a folder that goes with a model, and whether it exists.
func companion(m *model.Model, name string) (string, bool) {
	if m.Bundled {
		_, err := fs.Stat(models.FS, m.Name+"/"+name)
		return m.Name + "/" + name, err == nil
	}
	path, _ := filepath.Abs(filepath.Join(m.Dir, name)) // a relative one could be a bundled name
	_, err := os.Stat(path)
	return path, err == nil
}

func (d *draft) addShapeModel(inlining *model.Model) error {
	name, ok := companion(inlining, ShapeFolder)
	if !ok {
		return nil
	}
	m, program, err := loadModel(name)
	if err != nil {
		return err
	}
	if err := goshape.Point.Fit(interp.New(program)); err != nil {
		return fmt.Errorf("%s cannot choose the shape of Go functions: %w", name, err)
	}
	d.files[wire.ShapeFile] = program.Encode()
	d.Stamp.Model += "," + m.Hash
	d.PacksFunctions = true
	return nil
}

// loadModel returns a model and its program.
func loadModel(name string) (*model.Model, *interp.Program, error) {
	m, err := model.Load(name)
	if err != nil {
		return nil, nil, err
	}
	build, err := cache.ThisBuild()
	if err != nil {
		return nil, nil, err
	}
	// The model's own Program may have been tuned for this CPU, which must not show in a build ID.
	encoded, err := cache.Bytes(cache.NewKey("untuned", build, m.Hash), func() ([]byte, error) {
		g, err := m.Graph()
		if err != nil {
			return nil, err
		}
		program, err := optimize.Compile(g)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return program.Encode(), nil
	})
	if err != nil {
		return nil, nil, err
	}
	program, err := interp.Decode(encoded)
	if err != nil {
		return nil, nil, fmt.Errorf("the cache is damaged, and mlpolicy clean empties it: %w", err)
	}
	return m, program, nil
}

// addProfile takes the user's profile, or else the one that comes with the model.
func (d *draft) addProfile(m *model.Model) error {
	used := d.opts.Profile
	if used == nil {
		var err error
		used, err = readStandardProfile(m)
		if used == nil || err != nil {
			return err
		}
		d.Settings.BundledProfile = true
	}
	d.files[heatFile], d.files[pgoFile] = wire.EncodeProfile(used.Heat), used.PGO()
	d.Profiled, d.PGO = true, len(used.Calls) > 0
	d.Stamp.Profile = profileHash(used)
	return nil
}

// readStandardProfile returns nil if the model has none.
func readStandardProfile(m *model.Model) (*profile.Profile, error) {
	name, ok := companion(m, StandardProfile)
	if !ok {
		return nil, nil
	}
	if !m.Bundled {
		return profile.Read([]string{name})
	}
	data, err := models.FS.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return profile.Decode(name, data)
}

func (d *draft) addPlan() {
	rules := d.opts.Plan.Entries.Canonical()
	var config wire.Config
	config.SetPlan(rules)
	d.files[wire.PlanFile] = config.EncodePlan()
	d.PacksFunctions = d.PacksFunctions || rules.First(plan.Compact) != ""

	var all []byte
	scoped := make(map[string][]byte)
	for _, e := range rules {
		line := e.String() + "\n"
		all = append(all, line...)
		for _, scope := range e.Scopes() {
			scoped[scope] = append(scoped[scope], line...)
		}
	}
	d.Scopes = make(map[string]string)
	for scope, lines := range scoped {
		d.Scopes[scope] = shortHash(lines)
	}
	if len(rules) > 0 {
		d.Stamp.Plan = shortHash(all)
	}
}

// store puts the setup in the cache, with its files.
func (d *draft) store() (err error) {
	d.files[setupFile], err = json.Marshal(d.setup)
	if err != nil {
		return err
	}
	d.dir, err = cache.Get(cache.NewKey("policy", string(d.files[setupFile])), func(dir string) (err error) {
		if d.compiledIn != nil {
			d.files[generatedFile], err = codegen.Generate(d.compiledIn, codegen.Options{Package: toolchain.ModelPackage})
			if err != nil {
				return err
			}
		}
		for name, data := range d.files {
			if err := os.WriteFile(filepath.Join(dir, name), data, 0o666); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

func loadSetup(dir string) (*setup, error) {
	data, err := os.ReadFile(filepath.Join(dir, setupFile))
	if err != nil {
		return nil, fmt.Errorf("the cache was cleaned during the build: %w", err)
	}
	s := &setup{dir: dir}
	return s, json.Unmarshal(data, s)
}

// id covers all that can change an object that Go's build cache keeps.
func (s *setup) id() string {
	return string(cache.NewKey("mlpolicy", s.Base, s.Stamp.String(), fmt.Sprint(standardPart(s.Settings.Bisect))))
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

// generatedModel returns the model as Go source, or nil if it is interpreted.
func (s *setup) generatedModel() ([]byte, error) {
	if strings.HasPrefix(s.Variant, "interp") {
		return nil, nil
	}
	return os.ReadFile(filepath.Join(s.dir, generatedFile))
}
