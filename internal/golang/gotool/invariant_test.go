package gotool

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/point/inline"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

// A departure lists the callees of one function whose calls a policy decided against stock.
type departure struct {
	declined, inlined []string
	lines             []string // of the calls
}

func departures(t *testing.T, b *Build) map[string]*departure {
	packages, err := b.Packages()
	require.NoError(t, err)
	all := make(map[string]*departure)
	for _, pkg := range packages {
		record, err := pkg.Record(inline.Point)
		require.NoError(t, err)
		for _, d := range record.Decisions {
			if all[d.Func] == nil {
				all[d.Func] = new(departure)
			}
			if d.Outcome == d.Default {
				continue
			}
			from := all[d.Func]
			from.lines = append(from.lines, fmt.Sprintf("%s:%d", symbol.PortablePath(d.File), d.Line))
			if d.Outcome {
				from.inlined = append(from.inlined, d.Subject)
			} else {
				from.declined = append(from.declined, d.Subject)
			}
		}
	}
	return all
}

// sameCode returns the functions that hold one function's code under the stock compiler and under a policy.
func sameCode(name string, all map[string]*departure) (stock, ours []string) {
	stock, ours = []string{name}, []string{name}
	for i := 0; i < len(ours); i++ {
		d := all[ours[i]]
		if d == nil {
			continue
		}
		stock = append(stock, d.inlined...)
		for _, callee := range d.declined {
			if !slices.Contains(ours, callee) {
				ours = append(ours, callee)
			}
		}
	}
	return stock, ours
}

// allocatorCore matches the functions that call an allocator only to pass a request on.
var allocatorCore = regexp.MustCompile(`^(runtime|internal/runtime/maps|reflect)\.(new|make|malloc|unsafe_New|conv)`)

// foldedMake matches the lines of files with a make that uses the heap only if its length is large.
// Inlined, that length is a constant and the call of the allocator is dead, though its line has code.
var foldedMake = regexp.MustCompile(`^(internal/strconv/ftoa|vendor/golang.org/x/crypto/cryptobyte/builder)\.go:`)

// fipsInstance matches generic code whose copies differ under the stock compiler too, so that it matters which the
// linker keeps. One compiled inside the FIPS module may have no static data, and allocates the message of each panic.
var fipsInstance = regexp.MustCompile(`^crypto/internal/fips140/.*\[`)

// movedValues returns the lines that allocate in only one of two builds, though both have code for them.
// A line with no code was found dead, which depends on the constants that inlining shows.
func movedValues(stock, ours *machineProgram, all map[string]*departure) (moved []string, compared int) {
	for name := range stock.funcs {
		if ours.funcs[name] == nil || allocatorCore.MatchString(name) || fipsInstance.MatchString(name) {
			continue
		}
		inStock, inOurs := sameCode(name, all)
		before, after := stock.allocates(inStock), ours.allocates(inOurs)
		// Inlining gives a return statement the line of the call, along with some of what it allocates.
		relabelled := slices.ContainsFunc(inOurs, func(name string) bool {
			return all[name] != nil && slices.ContainsFunc(all[name].lines, func(line string) bool { return before[line] != after[line] })
		})
		if relabelled {
			continue
		}
		compared += len(before)
		for line := range before {
			if !after[line] && !foldedMake.MatchString(line) && ours.hasCode(inOurs, line) {
				moved = append(moved, fmt.Sprintf("%s: %s has left the heap", name, line))
			}
		}
		for line := range after {
			if !before[line] && !foldedMake.MatchString(line) && stock.hasCode(inStock, line) {
				moved = append(moved, fmt.Sprintf("%s: %s has gone to the heap", name, line))
			}
		}
	}
	slices.Sort(moved)
	return moved, compared
}

// levelSize returns the stack that a recursion through a function takes in it,
// and in the callees that the stock compiler would have inlined.
func levelSize(p *machineProgram, name string, all map[string]*departure, depth int) int {
	const deepest = 8 // declined calls may form a cycle
	f := p.funcs[name]
	if f == nil || depth > deepest || len(f.calls) == 0 && !f.indirect {
		return 0
	}
	inner, goesOn := 0, f.indirect
	for callee := range f.calls {
		if all[name] == nil || !slices.Contains(all[name].declined, callee) {
			goesOn = true
			continue
		}
		inner = max(inner, levelSize(p, callee, all, depth+1))
	}
	if inner == 0 && !goesOn {
		return 0
	}
	return f.frame + inner
}

// stackSlack is the part of the bound on recursion that does not grow with the stock frame. docs/go.md states it.
const stackSlack = 96

// checkInvariants compares the machine code of a command under some policies with that of plain go build.
// It returns the share of the size that each policy saves.
func checkInvariants(t *testing.T, dir, command string, policies []string) (saving map[string]float64) {
	saving = make(map[string]float64)
	path := filepath.Join(t.TempDir(), "stock")
	cmd := exec.Command("go", slices.Concat(machineBuild, []string{"-o", path, command})...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), machineEnv...)
	run(t, cmd)
	stock := readMachineProgram(t, path)

	for _, name := range policies {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "program")
			b := goCommand(t, prepare(t, name), dir, machineEnv, slices.Concat(machineBuild, []string{"-o", path, command})...)
			run(t, b.Cmd)
			ours, all := readMachineProgram(t, path), departures(t, b)

			saving[name] = 1 - float64(ours.bytes)/float64(stock.bytes)

			moved, compared := movedValues(stock, ours, all)
			assert.Empty(t, moved)
			assert.Greater(t, compared, 100)

			changed := 0
			for name, f := range stock.funcs {
				level := levelSize(ours, name, all, 0)
				assert.LessOrEqual(t, level, 2*f.frame+stackSlack, "the stack for each level of %s", name)
				if level > f.frame {
					changed++
				}
			}
			assert.Positive(t, changed)
			t.Logf("%d allocation sites, and %d functions of which %d take more stack", compared, len(stock.funcs), changed)
		})
	}
	return saving
}
