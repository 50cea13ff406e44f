package rollout

// This file builds a corpus with the patched compiler, and gathers its [Result] from the packages' archives and the linker.

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/callsite"
	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/inline"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/outline"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/shape"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
)

// A Survey builds a corpus, and measures each function.
//
// It compiles every package, and reads from each archive the decisions and the functions' sizes
// that the hook left there. Then it links each command with -dumpdep, to see which functions stay.
type Survey struct {
	Corpus
	// Policy must have been prepared with [wire.Explore.Measure].
	Policy *gotool.Policy
	// Scratch is a folder for the build's own Go cache, which is gone afterwards.
	Scratch string
	// Binaries is a folder to leave them in, if any.
	Binaries string
	// Compiled, if set, may refuse the packages before they are linked.
	Compiled func([]gotool.Package) error
}

type builder struct {
	Survey
	ctx    context.Context
	result Result
	// The index of each function in the result, by its name and by the linker's symbol for it.
	funcs, symbols map[string]int
}

// Run builds the corpus.
func (s Survey) Run(ctx context.Context) (_ *Result, err error) {
	if err := os.MkdirAll(s.Scratch, 0o777); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(s.Scratch)) }()
	b := &builder{Survey: s, ctx: ctx, funcs: make(map[string]int), symbols: make(map[string]int)}
	b.result.GOARCH = s.Env["GOARCH"]
	return &b.result, b.build()
}

// reproducibleBuild starts a go command whose output does not depend on where the source is.
var reproducibleBuild = []string{"build", "-trimpath", "-buildvcs=false"}

// StockSize returns the size of a command as plain Go builds it with the same flags.
func (s Survey) StockSize(ctx context.Context, command string) (int, error) {
	binary := s.Scratch + "-stock"
	defer os.Remove(binary)
	flags := gotool.WithLinkFlags(s.Flags, s.Env["GOFLAGS"], "-s -w")
	cmd := gotool.Command(ctx, slices.Concat(reproducibleBuild, []string{"-o", binary}, flags, []string{command})...)
	cmd.Dir, cmd.Env = s.Dir, s.environ()
	if _, err := gotool.Output(cmd); err != nil {
		return 0, err
	}
	info, err := os.Stat(binary)
	if err != nil {
		return 0, err
	}
	return int(info.Size()), nil
}

func (b *builder) goBuild(flags []string, args ...string) (*gotool.Build, error) {
	const lazyGC = "GOGC=400" // saves a fifth of the compiler's time
	build, err := b.Policy.Build(b.ctx, b.Dir, slices.Concat(reproducibleBuild, flags, args)...)
	if err != nil {
		return nil, err
	}
	build.Cmd.Env = append(b.environ(), "GOCACHE="+filepath.Join(b.Scratch, "cache"), "GOCACHEPROG=", "GOTMPDIR="+b.Scratch, lazyGC)
	return build, nil
}

func (b *builder) build() error {
	listing, err := b.List()
	if err != nil {
		return err
	}
	build, err := b.goBuild(b.Flags, slices.Concat(listing.Commands, listing.Libraries)...)
	if err != nil {
		return err
	}
	packages, err := build.Packages()
	if err != nil {
		return err
	}
	if b.Compiled != nil {
		if err := b.Compiled(packages); err != nil {
			return err
		}
	}
	for _, pkg := range packages {
		if err := b.read(pkg); err != nil {
			return err
		}
	}
	for _, command := range listing.Commands {
		if err := b.link(command); err != nil {
			return err
		}
	}
	if len(listing.Commands) == 0 {
		b.assumeKept()
	}
	return nil
}

// qualify tells apart the functions of different commands, which are all in a package main.
func qualify(name, importPath string) string {
	if rest, ok := strings.CutPrefix(name, "main."); ok {
		return importPath + "." + rest
	}
	return name
}

// read adds a package's functions, but for the shared ones that an earlier package compiled.
func (b *builder) read(pkg gotool.Package) error {
	record, err := pkg.Record(inline.Point)
	if err != nil {
		return err
	}
	data, err := pkg.Attachment(wire.SizesAttachment)
	if err != nil {
		return err
	}
	var sizes []wire.Size
	if err := json.Unmarshal(data, &sizes); err != nil {
		return err
	}
	holders := b.addFuncs(pkg.ImportPath, sizes)

	indices := make([]int, len(record.Decisions)) // of each decision among its function's sites
	for i, d := range record.Decisions {
		holder, ok := holders[d.Func]
		if !ok {
			continue // a literal that was inlined and never compiled, or a later copy of a shared body
		}
		f := &b.result.Funcs[holder]
		site := Site{
			Name:     record.Name(i),
			Callee:   qualify(d.Subject, pkg.ImportPath),
			File:     d.File,
			Line:     d.Line,
			Column:   d.Column,
			Parent:   -1,
			Features: d.Features,
			Default:  d.Default,
			Inlined:  d.Outcome,
			Rule:     d.Rule,
		}
		if d.Parent >= 0 {
			site.Parent = indices[d.Parent]
		}
		indices[i] = len(f.Sites)
		f.Sites = append(f.Sites, site)
	}

	shapes, err := pkg.Record(shape.Point)
	if err != nil {
		return err
	}
	for _, parts := range shape.Funcs(shapes.Decisions) {
		if holder, ok := holders[parts[0].Func]; ok {
			f := &b.result.Funcs[holder]
			f.Shapes = append(f.Shapes, parts)
		}
	}

	blocks, err := pkg.Record(outline.Point)
	if err != nil {
		return err
	}
	for _, d := range blocks.Decisions {
		if holder, ok := holders[d.Func]; ok {
			f := &b.result.Funcs[holder]
			f.Blocks = append(f.Blocks, d)
		}
	}
	return nil
}

// addFuncs adds the functions that are new. For each of them and their literals,
// under the compiler's name for it, it returns the index of the [Func] that holds its code.
func (b *builder) addFuncs(importPath string, sizes []wire.Size) (holders map[string]int) {
	holders = make(map[string]int)
	for _, size := range sizes {
		name := qualify(size.Name, importPath)
		if _, seen := b.funcs[name]; seen {
			continue
		}
		i := len(b.result.Funcs)
		b.result.Funcs = append(b.result.Funcs, Func{Name: name, Bytes: size.Bytes, Slack: size.Slack})
		b.funcs[name] = i
		b.symbols[qualify(size.Symbol, importPath)] = i
		holders[size.Name] = i
		for _, literal := range size.Literals {
			holders[literal] = i
		}
	}
	return holders
}

// link adds a command, and learns from the linker which functions it keeps.
func (b *builder) link(command string) error {
	binary := filepath.Join(b.Scratch, "program")
	if b.Binaries != "" {
		binary = filepath.Join(b.Binaries, path.Base(command))
	}
	os.Remove(binary) // or the go command might not link again
	build, err := b.goBuild(gotool.WithLinkFlags(b.Flags, b.Env["GOFLAGS"], "-s -w -dumpdep"), "-o", binary, command)
	if err != nil {
		return err
	}
	edges, err := build.Cmd.CombinedOutput()
	if err != nil {
		const shownBytes = 2000 // of the end, where the error follows the list of symbols
		return fmt.Errorf("linking %s: %w\n%s", command, err, edges[max(0, len(edges)-shownBytes):])
	}
	info, err := os.Stat(binary)
	if err != nil {
		return err
	}
	p := Program{Name: command, Bytes: int(info.Size())}
	for line := range bytes.Lines(edges) { // "user -> used", with an optional tag
		_, symbol, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" -> "))
		name, _, _ := strings.Cut(string(symbol), " <ReflectMethod>")
		if i, ok := b.symbols[qualify(name, command)]; ok {
			p.Kept = append(p.Kept, i)
		}
	}
	if len(p.Kept) == 0 {
		return fmt.Errorf("the linker did not list the functions of %s", command)
	}
	slices.Sort(p.Kept)
	p.Kept = slices.Compact(p.Kept)
	b.result.Programs = append(b.result.Programs, p)
	return nil
}

// assumeKept stands in for the linker where there is no command. It keeps every function
// but the private ones that are only ever called, and whose calls were all inlined.
func (b *builder) assumeKept() {
	dropped := make(map[string]bool)
	for _, f := range b.result.Funcs {
		for _, s := range f.Sites {
			feature := func(name string) int64 { return s.Features[goinline.FeatureIndex(name)] }
			droppable := feature("callee_reach") == int64(callsite.Private) && feature("callee_home_values") == 0 && feature("callee_dispatched") == 0
			soFar, seen := dropped[s.Callee]
			dropped[s.Callee] = (soFar || !seen) && droppable && s.Inlined
		}
	}
	p := Program{Name: strings.Join(b.Packages, " ")}
	for i, f := range b.result.Funcs {
		if !dropped[f.Name] {
			p.Kept = append(p.Kept, i)
			p.Bytes += f.Bytes
		}
	}
	b.result.Programs = append(b.result.Programs, p)
}
