// Package gotool runs the go command with a policy inside its compiler.
//
// One build goes like this:
//
//  1. A [Project] joins the flags with the plan beside go.mod, which gives [Options].
//  2. [Prepare] optimizes the models, and stores them with the plan and the profile as one entry in the cache.
//     From then on, an edit to any of those files cannot reach the build.
//  3. The user's own compiler and linker are patched, built, and cached (package toolchain).
//  4. The go command runs each of its tools through a shim, by way of -toolexec (shim.go). The shim is
//     this same program, which must therefore call [RunShim] first.
//  5. For the compiler, the shim adds the policy's hash to the version by which Go's build cache knows it,
//     and then runs the patched one (compile.go), unless it has the object already (objects.go).
//  6. For the linker, it adds what built the program to the binary's build information (stamp.go),
//     and then runs the patched one (link.go).
//
// The hook leaves its decisions in each package's archive, where logs and warnings find them afterwards.
// Under "mlpolicy toolexec" the user runs the go command, and each tool's process starts at step 1 (toolexec.go).
package gotool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/mlpolicy/mlpolicy"
	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/cache"
	"github.com/mlpolicy/mlpolicy/internal/golang/point"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/registry"
	"github.com/mlpolicy/mlpolicy/internal/golang/profile"
	"github.com/mlpolicy/mlpolicy/internal/golang/toolchain"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/internal/model/codegen"
	"github.com/mlpolicy/mlpolicy/models"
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
// It is safe for concurrent use, but its sessions are not.
type Policy struct {
	setup
	opts     Options
	sessions map[*point.Point]*point.Session
}

// A setup is all that the shim needs to know of a policy. It is stored in the folder that compilers load.
type setup struct {
	dir string

	// Variant covers what is compiled into the compiler, and Generated says whether that includes the main model.
	Variant   string
	Generated bool
	// Base covers the hook, the models and the profile. The backends agree bit for bit, so they share it.
	Base  string
	Stamp stamp
	Link  wire.Link

	Settings wire.Config
	// Profiled means that the folder has the files of a profile, and PGO that the compiler can use it too.
	Profiled, PGO bool
	// Active names the points that decide anything under the policy.
	Active []string
}

// The files of a setup, beside the plan and the points' models.
const (
	setupFile     = "driver.json"
	generatedFile = "model.go" // for the aot backend
	heatFile      = "heat"
	pgoFile       = "pgo"
)

// StandardProfile is the file in which a policy may bring a CPU profile of the standard library.
const StandardProfile = "std.pgo"

// A draft is a policy whose files are not stored yet.
type draft struct {
	*Policy
	files map[string][]byte
	// main is the main point's model and its program. Both are nil under the stock policy.
	main    *model.Model
	program *interp.Program
}

// Prepare checks that a policy's models fit their points, and stores what compilers need of the policy.
func Prepare(opts Options) (*Policy, error) {
	if err := CheckBackend(opts.Backend); err != nil {
		return nil, err
	}
	if opts.Model == Stock && (opts.namesCode() || opts.Bisect != "") {
		return nil, errors.New("a plan, a profile or a bisection needs a model: the stock policy has no decisions to take away")
	}
	d := &draft{Policy: &Policy{opts: opts, sessions: make(map[*point.Point]*point.Session)}, files: make(map[string][]byte)}
	d.Settings = wire.Config{Stock: opts.Model == Stock, Bisect: opts.Bisect, Explore: opts.Explore}
	for _, p := range registry.Points {
		if err := d.addPoint(p); err != nil {
			return nil, err
		}
	}
	if err := d.addProfile(); err != nil {
		return nil, err
	}
	d.Variant = toolchain.Compile.SourceHash()
	parts := []string{d.Variant, fmt.Sprint(opts.Explore)}
	for _, name := range slices.Sorted(maps.Keys(d.files)) {
		parts = append(parts, name, string(d.files[name]))
	}
	d.Base = string(cache.NewKey("mlpolicy", parts...))
	if d.Generated {
		d.Variant += shortHash(d.program.Encode())
	}

	// The plan comes after Base, so that an edit to it leaves the shim's objects in use.
	d.files[wire.PlanFile] = wire.Encode(opts.Plan.Entries.Table())
	d.Stamp.Plan, d.Link = planHash(opts.Plan.Entries), newLink(opts.Plan)
	return d.Policy, d.store()
}

// addPoint opens a point's session, with the policy's model for it if there is one.
func (d *draft) addPoint(p *point.Point) (err error) {
	name, hasModel := d.opts.Model, !d.Settings.Stock
	if hasModel && p.Folder != "" {
		name, hasModel = companion(d.main, p.Folder)
	}
	var interpreted evaluator.Evaluator
	if hasModel {
		interpreted, err = d.addModel(p, name)
		if err != nil {
			return err
		}
	}
	d.sessions[p], err = p.Open(interpreted, d.Settings)
	if err != nil {
		return fmt.Errorf("%s is not a model for %s: %w", name, p.Title, err)
	}
	// The main point records its decisions even under the stock policy.
	if hasModel || p.Folder == "" || d.opts.Plan.Entries.First(p.Smallest, p.Yes) != "" {
		d.Active = append(d.Active, p.Name)
	}
	return nil
}

func (d *draft) addModel(p *point.Point, name string) (evaluator.Evaluator, error) {
	m, err := model.Load(name)
	if err != nil {
		return nil, err
	}
	program, err := m.Program()
	if err != nil {
		return nil, err
	}
	d.files[p.ModelFile()] = program.Encode()
	if p.Folder == "" {
		d.main, d.program, d.Stamp = m, program, newStamp(m)
		d.Generated = d.opts.Backend == mlpolicy.AOT || d.opts.Backend != mlpolicy.Interp && m.Bundled
	} else {
		d.Stamp.Model += "," + m.Hash
	}
	return interp.New(program), nil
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

// addProfile takes the user's profile, or else the one that comes with the model, if there is either.
// A profile misses much of what runs, so the hook also keeps to the model's beside the user's.
func (d *draft) addProfile() error {
	standard, err := d.standardProfile()
	used := cmp.Or(d.opts.Profile, standard)
	if err != nil || used == nil {
		return err
	}
	d.files[heatFile], d.files[pgoFile] = wire.EncodeProfile(used.Heat), used.PGO()
	if standard != nil && used != standard {
		d.files[heatFile] = append(d.files[heatFile], wire.EncodeProfile(standard.Heat)...)
	}
	d.Profiled, d.PGO, d.Settings.BundledProfile = true, len(used.Calls) > 0, used == standard
	d.Stamp.Profile = profileHash(used)
	return nil
}

// standardProfile returns the profile that comes with the model, or nil.
func (d *draft) standardProfile() (*profile.Profile, error) {
	if d.main == nil {
		return nil, nil
	}
	name, ok := companion(d.main, StandardProfile)
	if !ok {
		return nil, nil
	}
	read := os.ReadFile
	if d.main.Bundled {
		read = models.FS.ReadFile
	}
	data, err := read(name)
	if err != nil {
		return nil, err
	}
	return profile.Decode(name, data)
}

// store puts the setup in the cache, with its files.
func (d *draft) store() (err error) {
	d.files[setupFile], err = json.Marshal(d.setup)
	if err != nil {
		return err
	}
	d.dir, err = cache.Get(cache.NewKey("policy", string(d.files[setupFile])), func(dir string) (err error) {
		if d.Generated {
			d.files[generatedFile], err = codegen.Generate(d.program, codegen.Options{Package: toolchain.ModelPackage})
		}
		for name, data := range d.files {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), data, 0o666))
		}
		return err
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
	linked := fmt.Sprint(s.Link) + string(toolchain.RuntimeAddition())
	if len(s.Link.Reflect) > 0 {
		linked += string(toolchain.ReflectChecks())
	}
	return string(cache.NewKey("mlpolicy", s.Base, s.Stamp.String(), linked, fmt.Sprint(standardPart(s.Settings.Bisect))))
}

func (s *setup) isActive(p *point.Point) bool { return slices.Contains(s.Active, p.Name) }

// Session returns a point's session, through which its model can be asked outside the compiler.
func (p *Policy) Session(of *point.Point) *point.Session { return p.sessions[of] }

// CheckBackend returns an error unless the compiler, which has no cgo, can link the backend.
func CheckBackend(backend mlpolicy.Backend) error {
	switch backend {
	case "", mlpolicy.Auto, mlpolicy.Interp, mlpolicy.AOT:
		return nil
	}
	return fmt.Errorf("the Go compiler runs a model on the auto, interp or aot backend, not %q", backend)
}

// patched returns the path of a toolchain's tool as the setup needs it, and builds that if it must.
// Getenv gives the go command's variables.
func (s *setup) patched(ctx context.Context, tool *toolchain.Tool, toolDir string, getenv func(string) string, progress toolchain.Progress) (string, error) {
	t, err := toolchain.Find(toolDir)
	if err != nil {
		return "", err
	}
	if tool != toolchain.Compile {
		return t.Target(getenv).Patched(ctx, tool, tool.SourceHash(), "", nil) // it takes too little time to announce
	}
	modelFile := ""
	if s.Generated {
		modelFile = filepath.Join(s.dir, generatedFile)
	}
	return t.Target(getenv).Patched(ctx, tool, s.Variant, modelFile, progress)
}
