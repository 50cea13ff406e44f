package verify

import (
	"debug/elf"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each target costs a build of the runtime. These two have both architectures, and one is position-independent.
var targets = flag.String("targets", "linux/amd64 darwin/arm64",
	"the targets to test, each GOOS/GOARCH and then any variables and build flags, as in linux/amd64,GOAMD64=v3,-buildmode=pie")

const (
	defaultTarget = "linux/amd64"
	stripped      = "-ldflags=-s -w"
)

var (
	scratch string
	// binaries has those that were built so far, by their arguments.
	binaries = make(map[string]string)
)

func TestMain(m *testing.M) {
	var err error
	scratch, err = os.MkdirTemp("", "verify-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// buildProgram returns one of the two builds of testdata/program.txt.
func buildProgram(t *testing.T, build int, target string, flags ...string) string {
	key := fmt.Sprint(build, target, flags)
	if path, ok := binaries[key]; ok {
		return path
	}
	template, err := os.ReadFile("testdata/program.txt")
	require.NoError(t, err)
	var source strings.Builder
	for line := range strings.Lines(string(template)) {
		versions := strings.Split(line, "//OTHER")
		fmt.Fprintln(&source, strings.TrimSpace(versions[min(build, len(versions)-1)]))
	}
	dir, err := os.MkdirTemp(scratch, "")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(source.String()), 0o666))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example\ngo 1.26\n"), 0o666))

	words := strings.Split(target, ",")
	goos, goarch, _ := strings.Cut(words[0], "/")
	cmd := exec.Command("go", append([]string{"build", "-trimpath", "-o", "program"}, flags...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	for _, word := range words[1:] {
		if strings.HasPrefix(word, "-") {
			cmd.Args = append(cmd.Args, word)
		} else {
			cmd.Env = append(cmd.Env, word)
		}
	}
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	binaries[key] = filepath.Join(dir, "program")
	return binaries[key]
}

// breachesOf returns the functions that break each promise.
func breachesOf(report Report) map[string][]string {
	functions := make(map[string][]string)
	for _, breach := range report.Breaches() {
		functions[breach.Promise] = append(functions[breach.Promise], breach.Function)
	}
	return functions
}

func eachTarget(t *testing.T, test func(t *testing.T, target string, readsCode bool)) {
	for target := range strings.FieldsSeq(*targets) {
		t.Run(target, func(t *testing.T) {
			test(t, target, strings.Contains(target, "/amd64") || strings.Contains(target, "/arm64"))
		})
	}
}

func TestStockKeepsEveryPromise(t *testing.T) {
	eachTarget(t, func(t *testing.T, target string, readsCode bool) {
		path := buildProgram(t, stock, target)
		report, err := Binaries(path, path)
		require.NoError(t, err)
		assert.Empty(t, report.Breaches())
		for i, result := range report {
			switch {
			case !readsCode && Promises[i].needsCode:
				assert.Zero(t, result.Checked, result.Promise)
				assert.Contains(t, fmt.Sprint(result.Unchecked), "not those of", result.Promise)
			case result.Promise == "outlining":
				assert.Zero(t, result.Checked, "the stock compiler outlines nothing")
			case result.Promise != "frame-pointer" || strings.Contains(target, "/amd64"):
				assert.Positive(t, result.Checked, result.Promise)
				assert.True(t, !readsCode || len(result.Unchecked) == 0, result.Unchecked)
			}
		}
	})
}

// The functions of the program that are not listed here change too, but in ways that break no promise.
func TestEachBreachIsNamedAndNothingElse(t *testing.T) {
	want := map[string][]string{
		"allocations":      {"main.allocatesLessOften", "main.allocatesWhatHadNoCode", "main.changesAllocator", "main.leavesHeap", "main.movesToHeap"},
		"stack-checks":     {"main.callsCheck", "main.gainsCheck"},
		"recursion":        {"main.(*tree).walk", "main.growsInCallee", "main.growsOnRecursion"},
		"preemption":       {"main.find", "main.losesPoll", "main.losesPollInSwitch"},
		"return-addresses": {"main.load", "main.poll"},
	}
	eachTarget(t, func(t *testing.T, target string, readsCode bool) {
		if !readsCode {
			t.Skip("these promises need the instructions")
		}
		for _, flags := range [][]string{nil, {stripped}} {
			report, err := Binaries(buildProgram(t, stock, target, flags...), buildProgram(t, ours, target, flags...))
			require.NoError(t, err)
			assert.Equal(t, want, breachesOf(report), "%v %v", flags, report.Breaches())
			assert.Contains(t, fmt.Sprint(report.Of("allocations").Unchecked), "1 calls that only this build inlines in generic instances")
			assert.Contains(t, fmt.Sprint(report.Of("allocations").Unchecked), "1 slices that only stock makes by a call")
			assert.Equal(t, flags != nil, strings.Contains(fmt.Sprint(report.Of("lines").Unchecked), "no DWARF"))
		}
	})
}

func TestPackedAssemblyIsABreach(t *testing.T) {
	report, err := Binaries(buildProgram(t, stock, defaultTarget), buildProgram(t, stock, defaultTarget, "-ldflags=-funcalign=1"))
	require.NoError(t, err)
	found := breachesOf(report)
	assert.Len(t, found, 2)
	assert.NotEmpty(t, found["return-addresses"], "functions that end with a return now touch the next")
	assert.Greater(t, len(found["alignment"]), report.Of("alignment").Checked/2)
	assert.Contains(t, fmt.Sprint(report.Breaches()), "in the last 16 bytes of a page")
	assert.Less(t, len(found["alignment"]), 2*report.Of("alignment").Checked, "most functions in Go need no alignment")
}

func TestBadInputGetsAClearError(t *testing.T) {
	good := buildProgram(t, stock, defaultTarget)
	data, err := os.ReadFile(good)
	require.NoError(t, err)
	write := func(contents string) string {
		path := filepath.Join(t.TempDir(), "other")
		require.NoError(t, os.WriteFile(path, []byte(contents), 0o666))
		return path
	}
	replace := func(old, new string) string {
		require.Contains(t, string(data), old)
		return write(strings.ReplaceAll(string(data), old, new))
	}
	version := regexp.MustCompile(`go1\.\d\d\.\d`).FindString(openFile(t, good).Build.GoVersion)
	for _, bad := range []struct{ path, message string }{
		{filepath.Join(t.TempDir(), "absent"), "absent"},
		{write(""), "not an executable in ELF, Mach-O, PE or WebAssembly form"},
		{write("#!/bin/sh\n"), "not an executable in ELF, Mach-O, PE or WebAssembly form"},
		{write(string(data[:20])), "cut short"},
		{write(string(data[:len(data)/2])), "cut short"},
		{write(string(data[:len(data)-1])), "cut short"},
		{replace("Go buildinf:", "No buildinf:"), "not a Go program"},
		{replace("\xf1\xff\xff\xff\x00\x00", "\x00\x00\x00\x00\x00\x00"), "lacks the Go runtime's tables"},
		{replace("path\texample", "path\tanother"), `the main package is "example" in one and "another" in the other`},
		{replace("GOARCH=amd64", "GOARCH=arm64"), `GOARCH is "amd64" in one and "arm64" in the other`},
		{replace(version, version[:len(version)-1]+"x"), "the version of Go is"},
		{replace(version, "go1.19.0"), "whose tables this version of mlpolicy cannot read"},
	} {
		_, err := Binaries(good, bad.path)
		assert.ErrorContains(t, err, bad.message)
	}
}

// Damage to the tables may be an error or a breach, or go unseen, but it must not be a panic.
func TestDamagedTablesDoNotPanic(t *testing.T) {
	good := buildProgram(t, stock, defaultTarget, stripped)
	file, err := elf.Open(good)
	require.NoError(t, err)
	defer file.Close()
	tables := file.Section(".gopclntab")
	random := rand.New(rand.NewPCG(1, 2))
	noticed := 0
	for round := range *damageRounds {
		data, err := os.ReadFile(good)
		require.NoError(t, err)
		for range 4 << (round % 8) {
			data[tables.Offset+random.Uint64N(tables.Size)] = byte(random.Uint32())
		}
		path := filepath.Join(t.TempDir(), "damaged")
		require.NoError(t, os.WriteFile(path, data, 0o666))
		report, err := Binaries(good, path)
		if err != nil {
			assert.ErrorContains(t, err, "damaged")
		}
		if err != nil || len(report.Breaches()) > 0 {
			noticed++
		}
	}
	assert.Positive(t, noticed)
}

var damageRounds = flag.Int("damage", 8, "how many damaged binaries to try")

func TestManualListsThePromises(t *testing.T) {
	page, err := os.ReadFile("../../../docs/safety.md")
	require.NoError(t, err)
	table := "| Promise | In the machine code |\n| --- | --- |\n"
	for _, p := range Promises {
		table += fmt.Sprintf("| `%s` | %s |\n", p.Name, p.Sentence)
	}
	assert.Equal(t, table, regexp.MustCompile(`(?m)^\| Promise \|.*\n(\|.*\n)*`).FindString(strings.ReplaceAll(string(page), "\r", "")))
}
