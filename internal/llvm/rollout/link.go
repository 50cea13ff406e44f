package rollout

// This file links a project's objects and describes the result for the simulator: which functions
// the program has, which of them inlining could remove, and what each module decided and emitted.

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/llvm/clang"
	"github.com/mlpolicy/mlpolicy/internal/llvm/elfsize"
	"github.com/mlpolicy/mlpolicy/internal/llvm/ir"
	"github.com/mlpolicy/mlpolicy/internal/llvm/lto"
)

// link links a project's objects, and describes the result.
//
// A compilation database has no link commands, so this is a link of our own. It keeps what the
// roots reach, and leaves undefined whatever the project takes from other libraries.
func (b *builder) link(ctx context.Context, project Project, objects []*object) (Program, error) {
	roots := rootsOf(objects)
	var inputs strings.Builder
	for _, root := range roots {
		fmt.Fprintf(&inputs, "-u %q\n", root)
	}
	for _, o := range objects {
		fmt.Fprintf(&inputs, "%q\n", o.path)
	}
	list, output := filepath.Join(b.scratch, "inputs"), filepath.Join(b.scratch, "program")
	if err := os.WriteFile(list, []byte(inputs.String()), 0o666); err != nil {
		return Program{}, err
	}

	// Any C++ source makes it a C++ program.
	source := project.Sources[max(0, slices.IndexFunc(project.Sources, func(s Source) bool { return s.IsCxx }))]
	command := source.command(source.driverMode(), "-no-pie", "-o", output, "-x", "none", "@"+list,
		"-Wl,--gc-sections,--allow-multiple-definition,--unresolved-symbols=ignore-all")
	link := clang.Parse(source.Dir, command)
	kind := project.lto()
	if kind == clang.FullLTO || kind == clang.ThinLTO && !b.Record {
		link = link.With(ltoFlags[kind])
		if !link.Has("-fuse-ld", "--ld-path") {
			link = link.With("-fuse-ld=lld")
		}
	}
	var err error
	switch {
	case !b.Record:
		err = link.Build(ctx, b.policy)
	case kind == clang.FullLTO:
		objects, roots, err = b.recordLink(ctx, link)
	default:
		err = link.Build(ctx, "")
	}
	if err != nil {
		return Program{}, fmt.Errorf("linking %s: %w", project.Name, err)
	}
	linked, err := elfsize.Read(output)
	if err != nil {
		return Program{}, err
	}

	program := Program{Name: project.Name, Bytes: linked.Loadable}
	if b.Record {
		program.describe(objects, roots, linked)
	}
	return program, nil
}

// recordLink runs a link with full LTO, and records its decisions as those of one object that holds the whole program.
// The linker has made every function internal but those that it must keep.
func (b *builder) recordLink(ctx context.Context, command *clang.Command) (_ []*object, roots []string, err error) {
	o := &object{path: filepath.Join(b.scratch, "lto.o")}
	remarks := filepath.Join(b.scratch, "lto.yaml")
	link := &lto.Link{Explore: b.explore(o)}
	command = command.With("-Xlinker", "--lto-obj-path="+o.path, "-Xlinker", "--plugin-opt=opt-remarks-filename="+remarks,
		"-Xlinker", "--plugin-opt=opt-remarks-passes=inline-ml")
	if _, err := command.Link(ctx, b.policy, link); err != nil {
		return nil, nil, err
	}
	o.module = link.Module
	o.symbols, err = elfsize.Read(o.path)
	if err != nil {
		return nil, nil, err
	}
	for _, f := range o.module.Functions {
		if f.Linkage == ir.External {
			roots = append(roots, f.Name)
		}
	}
	return []*object{o}, roots, o.readRemarks(remarks)
}

// rootsOf returns the symbols that the link must keep. For a program, which has one main and uses all its other
// objects, that is main. Anything else counts as a library, which keeps every symbol that it exports.
func rootsOf(objects []*object) []string {
	used := map[string]bool{"main": true}
	var exported, strong []string
	for _, o := range objects {
		for _, name := range o.symbols.Undefined {
			used[name] = true
		}
		exported = append(exported, o.symbols.Exported...)
		strong = append(strong, o.symbols.Strong...)
	}
	isUnused := func(o *object) bool {
		return len(o.symbols.Strong) > 0 && !slices.ContainsFunc(o.symbols.Strong, func(name string) bool { return used[name] })
	}
	mains := slices.DeleteFunc(slices.Clone(strong), func(name string) bool { return name != "main" })
	switch {
	case len(mains) == 1 && !slices.ContainsFunc(objects, isUnused):
		return mains
	case len(exported) == 0: // a static library, built with -fvisibility=hidden
		return strong
	}
	return exported
}

// describe fills in the program's functions and modules.
func (p *Program) describe(objects []*object, roots []string, linked *elfsize.File) {
	kept, usedElsewhere := make(map[string]bool), make(map[string]bool)
	for _, f := range linked.Functions {
		kept[f.Name] = true
	}
	for _, root := range roots {
		usedElsewhere[root] = true
	}
	for _, o := range objects {
		for _, f := range o.module.Functions {
			if f.Linkage == ir.Declared && len(f.Callers)+f.References > 0 {
				usedElsewhere[f.Name] = true
			}
		}
	}

	shared := make(map[string]int32) // the functions that are not static
	for _, o := range objects {
		// Numbering all that the front end emitted gives a function the same index in every rollout.
		index := make(map[string]int32)
		for _, f := range o.module.Functions {
			if f.Linkage == ir.Declared {
				continue
			}
			i, known := shared[f.Name]
			if !known || f.Linkage == ir.Internal {
				i = int32(len(p.Functions))
				p.Functions = append(p.Functions, Function{Name: f.Name, Linkage: f.Linkage, Kept: kept[f.Name]})
			}
			if f.Linkage != ir.Internal {
				shared[f.Name] = i
			}
			index[f.Name] = i

			function := &p.Functions[i]
			if function.Linkage == ir.Available {
				function.Linkage = f.Linkage // another module may be the one that emits it
			}
			hasUsedAlias := slices.ContainsFunc(f.Aliases, func(name string) bool { return usedElsewhere[name] })
			isUsedElsewhere := (usedElsewhere[f.Name] || hasUsedAlias) && f.Linkage != ir.Internal
			function.Pinned = function.Pinned || isUsedElsewhere || f.References > 0 || slices.Contains(f.Callers, f)
		}
		p.Modules = append(p.Modules, o.describe(index))
	}
}

// describe lists an object's decisions and functions by their indexes in the program.
// It leaves out the few functions that the optimizer made, such as the parts of a coroutine.
func (o *object) describe(index map[string]int32) (m Module) {
	for _, d := range o.decisions {
		caller, callerKnown := index[d.caller]
		callee, calleeKnown := index[d.callee]
		if callerKnown && calleeKnown {
			m.Calls = append(m.Calls, Call{Caller: caller, Callee: callee, Inlined: d.inlined, Features: d.features})
		}
	}
	for _, f := range o.symbols.Functions {
		i, known := index[f.Name]
		if known {
			m.Emitted = append(m.Emitted, Body{Function: i, Bytes: int32(f.Bytes)})
		}
	}
	return m
}
