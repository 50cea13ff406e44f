package verify

// The stock toolchain cannot be made to write wrong tables or to address a frame from BP.
// So these tests patch what was read from a stock binary, as a careless compiler would have written it.

import (
	"bytes"
	"debug/elf"
	"debug/gosym"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/profile"
	"github.com/mlpolicy/mlpolicy/internal/golang/profile/profiletest"
	"github.com/mlpolicy/mlpolicy/internal/golang/verify/exe"
)

func openFile(t *testing.T, path string) *exe.File {
	file, err := exe.Open(path)
	require.NoError(t, err)
	return file
}

// verifyPatched compares a binary with itself, after a change to one function.
func verifyPatched(t *testing.T, path, name string, patch func(*exe.Func)) Report {
	patched := openFile(t, path)
	at := slices.IndexFunc(patched.Funcs, func(fn *exe.Func) bool { return fn.Name == name })
	require.GreaterOrEqual(t, at, 0, name)
	patch(patched.Funcs[at])
	report, err := compareFiles([builds]*exe.File{openFile(t, path), patched})
	require.NoError(t, err)
	return report
}

// lineOf returns the number of the program's line that has some text.
func lineOf(t *testing.T, text string) int32 {
	source, err := os.ReadFile("testdata/program.txt")
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(source), text), text)
	before, _, _ := strings.Cut(string(source), text)
	return int32(1 + strings.Count(before, "\n"))
}

// moveLine returns a patch that gives the instructions of one line to another.
func moveLine(t *testing.T, text string, distance int32) func(*exe.Func) {
	line := lineOf(t, text)
	return func(fn *exe.Func) {
		require.True(t, slices.ContainsFunc(fn.Lines, func(run exe.Run) bool { return run.Value == line }), text)
		for i := range fn.Lines {
			if fn.Lines[i].Value == line {
				fn.Lines[i].Value += distance
			}
		}
	}
}

func TestWrongLines(t *testing.T) {
	eachTarget(t, func(t *testing.T, target string, readsCode bool) {
		if !readsCode {
			report := verifyPatched(t, buildProgram(t, stock, target), "main.straight", moveLine(t, "a = a*b + 9", -4))
			assert.Equal(t, map[string][]string{"lines": {"main.straight"}}, breachesOf(report))
			return
		}
		for _, c := range []struct {
			function, text string
			distance       int32
			// The details that a binary gives with and without DWARF. "" is for no breach.
			described, stripped string
		}{
			{"main.callsValue", "{ f(1) }", 1, "is from", "a call is from"},
			{"main.patched", "p.x = n", 1, "is from", "gives that line to none"},
			{"main.patched", "n = n*n + i", -1, "in a loop", "in a loop"},
			{"main.straight", "a = a*b + 9", -3, "", ""},
			{"main.straight", "a = a*b + 9", -4, "an instruction at", ""},
			{"main.straight", "a = a*b + 9", 3, "an instruction at", ""}, // near, but outside the block
		} {
			for path, want := range map[string]string{buildProgram(t, stock, target): c.described, buildProgram(t, stock, target, stripped): c.stripped} {
				breaches := verifyPatched(t, path, c.function, moveLine(t, c.text, c.distance)).Of("lines").Breaches
				if want == "" {
					assert.Empty(t, breaches, c)
				} else if assert.Len(t, breaches, 1, c) {
					assert.Equal(t, c.function, breaches[0].Function)
					assert.Contains(t, breaches[0].Detail, want)
				}
			}
		}
	})
}

func TestTablesThatRunIntoOthers(t *testing.T) {
	for want, patch := range map[string]func(*exe.Func){
		"ends before its code": func(fn *exe.Func) { fn.Lookups[safePointTable] = fn.Lookups[safePointTable][:1] },
		"unknown kind 40":      func(fn *exe.Func) { fn.Lookups[safePointTable][0].Value = 40 },
		"asks for map":         func(fn *exe.Func) { fn.Lookups[stackMapTable][0].Value = fn.StackMaps },
	} {
		report := verifyPatched(t, buildProgram(t, stock, defaultTarget, stripped), "runtime.main", patch)
		assert.Equal(t, map[string][]string{"tables": {"runtime.main"}}, breachesOf(report))
		assert.Contains(t, fmt.Sprint(report.Breaches()), want)
	}
}

func TestLostFrame(t *testing.T) {
	eachTarget(t, func(t *testing.T, target string, readsCode bool) {
		paths := []string{buildProgram(t, stock, target)}
		if readsCode {
			paths = append(paths, buildProgram(t, stock, target, stripped))
		}
		for _, path := range paths {
			report := verifyPatched(t, path, "main.patched", func(fn *exe.Func) { fn.Inlining, fn.Inlined = nil, nil })
			assert.Equal(t, map[string][]string{"scanners": {"main.fits"}, "lines": {"main.patched"}}, breachesOf(report))
			assert.Contains(t, fmt.Sprint(report.Breaches()), "a scanner no longer finds it, though its code is in main.patched")
		}
	})
}

// Only our build inlines load, so the stock tables of its caller say nothing, and there is no DWARF. But its call is still there.
func TestLostFrameThatOnlyItsCallsShow(t *testing.T) {
	patched := openFile(t, buildProgram(t, ours, defaultTarget, stripped))
	for _, fn := range patched.Funcs {
		if fn.Name == "main.loadsAndCounts" {
			for i, run := range fn.Lines {
				if fn.Inlining.At(run.End-1) >= 0 {
					fn.Lines[i].Value = lineOf(t, "\tload()")
				}
			}
			fn.Inlining, fn.Inlined = nil, nil
		}
	}
	report, err := compareFiles([builds]*exe.File{openFile(t, buildProgram(t, stock, defaultTarget, stripped)), patched})
	require.NoError(t, err)
	assert.Equal(t, []string{"main.load"}, breachesOf(report)["scanners"])
}

func TestFramePointerAfterACall(t *testing.T) {
	const (
		addToSP, popAndReturn = "\x48\x83\xc4", "\x5d\xc3" // with a byte between them
		leave                 = "\x90\x90\x90\x90\xc9"
		restoreAndLeave       = "\x48\x89\xe5\x90\xc9"
	)
	breaches := func(function, epilogue string) map[string][]string {
		return breachesOf(verifyPatched(t, buildProgram(t, stock, defaultTarget), function, func(fn *exe.Func) {
			at := bytes.Index(fn.Code, []byte(popAndReturn)) - 1 - len(addToSP)
			require.True(t, bytes.HasPrefix(fn.Code[at:], []byte(addToSP)))
			copy(fn.Code[at:], epilogue)
		}))
	}
	assert.Equal(t, map[string][]string{"frame-pointer": {"main.callsValue"}}, breaches("main.callsValue", leave))
	assert.Empty(t, breaches("main.callsValue", restoreAndLeave))
	assert.Empty(t, breaches("main.callsMethod", leave))
}

func TestTablesAgreeWithGosym(t *testing.T) {
	path := buildProgram(t, stock, defaultTarget, stripped)
	file, err := elf.Open(path)
	require.NoError(t, err)
	defer file.Close()
	data, err := file.Section(".gopclntab").Data()
	require.NoError(t, err)
	table, err := gosym.NewTable(nil, gosym.NewLineTable(data, file.Section(".text").Addr))
	require.NoError(t, err)

	funcs := openFile(t, path).Funcs
	require.InDelta(t, len(table.Funcs), len(funcs), 2) // the linker's marks have no code
	for _, fn := range funcs {
		offset := uint32(len(fn.Code) / 2)
		name, line, want := table.PCToLine(fn.Entry + uint64(offset))
		require.Equal(t, want.Name, fn.Name)
		require.Equal(t, name, fn.FileName(fn.Files.At(offset)))
		require.EqualValues(t, line, fn.Lines.At(offset))
	}
}

func TestStockBuildGetsTheSameCalls(t *testing.T) {
	given, err := profile.Decode("given", profiletest.Encode("main.main main.f main.g", "main.main main.f", "main.main main.h"))
	require.NoError(t, err)
	require.NotEmpty(t, given.Calls)
	made := callsAsPprof(given)
	require.NoError(t, made.CheckValid())
	var calls []profile.Call
	for _, sample := range made.Sample {
		callee, caller := sample.Location[0].Line[0], sample.Location[1].Line[0]
		calls = append(calls, profile.Call{Caller: caller.Function.Name, Callee: callee.Function.Name, Offset: caller.Line - caller.Function.StartLine})
	}
	for i, call := range given.Calls {
		assert.Equal(t, call.Call, calls[i])
	}
}
