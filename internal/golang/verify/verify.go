// Package verify checks the promises of docs/safety.md on a program's machine code.
//
// It reads a stock build and another build of the same source, and takes no fact from anywhere else. Each function
// becomes a tree of frames, one for itself and one for each call that is inlined in it. The two builds inline
// different calls, so their trees are first aligned (align.go): where one has an inlined frame and the other a call,
// the frame is paired with the callee's own. A pair of frames then holds the same source in the same context,
// and each of the [Promises] compares something in such pairs.
//
// Inlining also decides which constants the compiler sees, and so which code it finds dead. A check reports a breach
// only on evidence that dead code cannot explain, and says what it had no evidence for.
package verify

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/mlpolicy/mlpolicy/internal/golang/verify/exe"
)

// A Promise is an invariant of the machine code.
type Promise struct {
	Name, Sentence string

	// counts names what the check looks at.
	counts string
	// needsCode is set if the runtime's tables are not enough for the check.
	needsCode bool
	check     func(*comparison, *findings)
}

// Promises lists all that are checked. A test keeps the table in docs/safety.md equal to it.
var Promises = []Promise{
	{
		Name: "allocations", counts: "allocation sites", needsCode: true, check: checkAllocations,
		Sentence: "The same lines call the same heap allocators, at every call that leads to them.",
	},
	{
		Name: "stack-checks", counts: "functions", needsCode: true, check: checkStackChecks,
		Sentence: "A function with no stack check under stock has none, nor has any code that was inlined in it.",
	},
	{
		Name: "recursion", counts: "calls", needsCode: true, check: checkRecursion,
		Sentence: "For each function that a recursion passes through, a level takes at most twice the stock frame and 96 bytes.",
	},
	{
		Name: "preemption", counts: "loops", needsCode: true, check: checkPreemption,
		Sentence: "A loop that passes a stack check on every iteration under stock still does, so the scheduler can stop it without a signal.",
	},
	{
		Name: "scanners", counts: "functions", check: checkScanners,
		Sentence: "A scanner such as govulncheck finds every function that has code in the binary. No inlined call loses its frame.",
	},
	{
		Name: "lines", counts: "functions", check: checkLines,
		Sentence: "The runtime's line and frames are exact in loops, at calls, just after calls and wherever a fault can happen. " +
			"Elsewhere the line is of the same basic block and inlined call, at most 3 lines away.",
	},
	{
		Name: "return-addresses", counts: "calls", needsCode: true, check: checkReturnAddresses,
		Sentence: "Where `runtime.FuncForPC` of a return address names the caller under stock, inlining more does not change that. " +
			"A function's last instruction is never taken for the next function's.",
	},
	{
		Name: "frame-pointer", counts: "calls", needsCode: true, check: checkFramePointer,
		Sentence: "After a call of code that may overwrite the frame pointer, no address comes from it until it is restored.",
	},
	{
		Name: "stack-depth", counts: "returns and jumps", needsCode: true, check: checkStackDepth,
		Sentence: "The runtime knows the depth of the stack at each return, and a shared prologue or epilogue is that of the function's own frame.",
	},
	{
		Name: "outlining", counts: "outlined calls", needsCode: true, check: checkOutlining,
		Sentence: "Outlined code cannot fault, branch or move the frame. Tracebacks pass through it and leave it out. " +
			"Only a function with a stack check and a frame calls it.",
	},
	{
		Name: "alignment", counts: "functions", check: checkAlignment,
		Sentence: "Functions that are written in assembly keep their stock alignment. None starts in the last 16 bytes of a page.",
	},
	{
		Name: "tables", counts: "functions", needsCode: true, check: checkTables,
		Sentence: "The tables that only the runtime reads cover each instruction, with a known kind of safe point and a map of the stack that exists.",
	},
}

// A Report has a result for each of the [Promises], in their order.
type Report []Result

// A Result is what the check of one promise found.
type Result struct {
	Promise string
	// Checked is how many things it looked at, and Counts says what they are.
	Checked int
	Counts  string
	// Breaches has one for each function that breaks the promise, in order of name.
	Breaches []Breach
	// Unchecked says what could not be checked, and why.
	Unchecked []string
}

// A Breach is one way in which a function breaks a promise.
type Breach struct{ Promise, Function, Detail string }

func (b Breach) String() string { return fmt.Sprintf("%s: %s: %s", b.Promise, b.Function, b.Detail) }

// Breaches returns those of all the promises.
func (r Report) Breaches() (all []Breach) {
	for _, result := range r {
		all = append(all, result.Breaches...)
	}
	return all
}

// Of returns the result for the promise of some name, which must be one of the [Promises].
func (r Report) Of(promise string) Result {
	return r[slices.IndexFunc(r, func(result Result) bool { return result.Promise == promise })]
}

// Binaries checks every promise on other, given the stock build of the same program.
// An error means that the files could not be compared, not that a promise is broken.
func Binaries(stock, other string) (Report, error) {
	var files [builds]*exe.File
	var errs [builds]error
	paths := [builds]string{stock, other}
	inParallel(paths[:], func(build int, path string) { files[build], errs[build] = exe.Open(path) })
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	return compareFiles(files)
}

// The two builds, as indices.
const (
	stock = iota
	ours
	builds
)

// A comparison is what the checks work on. They only read it.
type comparison struct {
	stock, ours *program
	// roots pairs each function that both builds have.
	roots []*pair
	// lucky has the stock calls that another copy of their generic instance might have inlined.
	lucky map[*call]bool
	// runtimeDiffers is set if Go's own PGO ran in our runtime and not in the stock one.
	runtimeDiffers bool
}

func compareFiles(files [builds]*exe.File) (Report, error) {
	if err := checkSameProgram(files[stock], files[ours]); err != nil {
		return nil, err
	}
	c := new(comparison)
	var described []exe.Debug
	var group errgroup.Group
	group.Go(func() (err error) {
		described, err = files[ours].ReadDebug()
		return err
	})
	c.stock, c.ours = readProgram(files[stock]), readProgram(files[ours])
	c.roots = align(c.stock, c.ours)
	c.lucky = findLuckyCalls(c.roots)
	c.runtimeDiffers = files[ours].Setting("mlpolicy.profile") != "" && files[stock].Setting("-pgo") == ""
	if err := group.Wait(); err != nil {
		return nil, err
	}
	c.ours.describe(described)

	report := make(Report, len(Promises))
	inParallel(Promises, func(i int, p Promise) { report[i] = p.run(c) })
	return report, nil
}

// sharedSettings are those of a build that choose its source or its instructions.
var sharedSettings = []string{
	"GOOS", "GOARCH", "GOAMD64", "GOARM64", "GOARM", "GO386", "GOEXPERIMENT", "GOFIPS140", "CGO_ENABLED",
	"-buildmode", "-tags", "-race", "-msan", "-asan", "-cover", "vcs.revision",
}

func checkSameProgram(a, b *exe.File) error {
	differ := func(what, inA, inB string) error {
		if inA == inB {
			return nil
		}
		return fmt.Errorf("%s and %s are not builds of the same program: %s is %q in one and %q in the other", a.Path, b.Path, what, inA, inB)
	}
	errs := []error{differ("the main package", a.Build.Path, b.Build.Path), differ("the version of Go", a.Build.GoVersion, b.Build.GoVersion)}
	for _, key := range sharedSettings {
		errs = append(errs, differ(key, a.Setting(key), b.Setting(key)))
	}
	inA, inB := moduleVersions(a.Build), moduleVersions(b.Build)
	for _, module := range slices.Concat(a.Build.Deps, b.Build.Deps) {
		errs = append(errs, differ("the version of "+module.Path, inA[module.Path], inB[module.Path]))
	}
	return cmp.Or(errs...)
}

func moduleVersions(build *debug.BuildInfo) map[string]string {
	versions := make(map[string]string)
	for _, module := range build.Deps {
		versions[module.Path] = cmp.Or(module.Replace, module).Version
	}
	return versions
}

// findings collect a [Result] from many goroutines.
type findings struct {
	checked   atomic.Int64
	mutex     sync.Mutex
	details   map[string]string // by function
	unchecked []string
}

// breach records that a function breaks the promise. Of several details it keeps the same one on every run.
func (f *findings) breach(function, format string, args ...any) {
	detail := fmt.Sprintf(format, args...)
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if known, ok := f.details[function]; !ok || detail < known {
		f.details[function] = detail
	}
}

// skip records what could not be checked. Only the check's own goroutine may call it.
func (f *findings) skip(format string, args ...any) {
	f.unchecked = append(f.unchecked, fmt.Sprintf(format, args...))
}

func (p Promise) run(c *comparison) Result {
	f := &findings{details: make(map[string]string)}
	if p.needsCode && c.ours.arch == nil {
		f.skip("anything, because %s", c.ours.unreadable)
	} else {
		p.check(c, f)
	}
	if garbled := slices.Concat(c.stock.garbled, c.ours.garbled); p.needsCode && len(garbled) > 0 {
		f.skip("what follows an instruction that verify does not know, as in %s", garbled[0])
	}
	result := Result{Promise: p.Name, Checked: int(f.checked.Load()), Counts: p.counts, Unchecked: f.unchecked}
	for _, function := range slices.Sorted(maps.Keys(f.details)) {
		result.Breaches = append(result.Breaches, Breach{p.Name, function, f.details[function]})
	}
	return result
}

// inParallel calls do for each item, on all processors.
func inParallel[T any](items []T, do func(int, T)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := int(next.Add(1) - 1); i < len(items); i = int(next.Add(1) - 1) {
				do(i, items[i])
			}
		})
	}
	workers.Wait()
}
