//go:build safety

package gotool

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// An edit replaces some text in one of this module's files.
type edit struct{ file, old, new string }

func withoutRule(name string) edit {
	return edit{"internal/golang/point/inline/rules.go", `Name: "` + name + `",`, `Name: "` + name + `", verdict: ignored,`}
}

func inHook(file, old, new string) edit {
	return edit{filepath.Join("internal/golang/hook", file), old, new}
}

var withoutRecursion = edit{"internal/golang/point/inline/rules.go", "Name: Recursion,", "Name: Recursion, verdict: ignored,"}

// These make the front end follow a policy of its own, in place of the stock heuristic.
var (
	frontEndInlinesMore = inHook("inlining/notes.go", "c.Default, c.Hot = stock, hot", "stock = stock || !base.Flag.Std && c.Callee.Uses == 1; c.Default = stock")
	frontEndInlinesNone = inHook("inlining/notes.go", "c.Default, c.Hot = stock, hot", "stock = stock && base.Flag.Std; c.Default = stock")
)

// mutants says what protects each case, and under which policy the case breaks without that.
var mutants = []struct {
	name, policy string
	edits        []edit
	cases        []string
}{
	{"placement", "go-never", []edit{withoutRule("placement")}, []string{"placement", "generic-escape", "hidden-body", "wrapped-method"}},
	{"stock-front-end", "go-default", []edit{frontEndInlinesMore}, []string{"append-alias", "ioctl-wrapper", "recursion-const-make", "literal-names"}},
	{"stock-front-end-declining", "go-default", []edit{frontEndInlinesNone}, []string{"iterator-allocs", "static-variable"}},
	{"recursion", "go-always", []edit{withoutRecursion}, []string{"recursion-small-buffer", "large-frame"}},
	{"recursion-declining", "go-never", []edit{withoutRecursion}, []string{"recursion-wrappers"}},
	{"stack-check", "go-always", []edit{inHook("inlining/frames.go", "needsStack && ", "needsStack && false && "), withoutRecursion}, []string{"nosplit-leaf"}},
	{"fused-multiply", "go-always", []edit{withoutRule("fused-multiply")}, []string{"fma-integer-callee"}},
	{"fused-multiply-declining", "go-never", []edit{withoutRule("fused-multiply")}, []string{"fused-multiply"}},
	{"pinned-stack", "go-never", []edit{withoutRule("pinned-stack"), withoutRule("hidden-pointer"), withoutRecursion}, []string{"inlined-nosplit"}},
	{"nosplit-callee", "go-never", []edit{withoutRule("nosplit-callee")}, []string{"nosplit-frame"}},
	{"hidden-pointer", "go-never", []edit{withoutRule("hidden-pointer")}, []string{"hidden-pointer"}},
	{"type-descriptor", "go-always", []edit{withoutRule("type-descriptor"), withoutRecursion}, []string{"type-descriptor"}},
	{"linker-mark", "go-always", []edit{
		withoutRule("linker-mark"), withoutRule("type-descriptor"), withoutRule("shared-body"), withoutRecursion,
		{"internal/golang/point/inline/growth.go", "|callsite.LinkerMark", ""},
	}, []string{"maphash"}},
	{"spare-bodies", "go-default", []edit{inHook("seams/noder/seam.go", "seen || ", "true || seen || ")}, []string{"hidden-body-stock"}},
	{"late-instances", "go-default", []edit{inHook("inlining/point.go", "gc.BeforeEscapes = ", "_ = ")}, []string{"late-instance"}},
	{"escape-batches", "go-default", []edit{inHook("inlining/point.go", "escape.VisitBatches = ", "_, _ = escape.VisitBatches, ")}, []string{"mixed-cycle"}},
	{"assembly", "erratic-1", []edit{inHook("shaping/frame.go", "if callsAssembly(p)", "if base.Flag.Std && callsAssembly(p)")}, []string{"shape-assembly"}},
	{"assembly-alignment", "size", []edit{
		{"internal/golang/gotool/alignment.go", "len(flag) == 0", "len(flag) >= 0"},
		inHook("shaping/frame.go", "package shaping", "package shaping // so that Go's cache keeps this mutant's objects apart"),
	}, []string{"shape-aligned-assembly"}},
	{"scheduler", "size", []edit{inHook("shaping/frame.go", "(s.NoSplit() || s.CFunc())", "false")}, []string{"shape-thread-exit"}},
	{"goexit", "size", []edit{inHook("shaping/frame.go", `s.Name == "runtime.Goexit"`, "false")}, []string{"shape-goexit"}},
	{"faulting-lines", "erratic-1", []edit{inHook("shaping/lines.go", "!global && !local", "!global && !local && false")}, []string{"shape-faults"}},
	{"faulting-calls", "size", []edit{inHook("shaping/lines.go", "loopStart || mayShow(p)", "loopStart || base.Flag.Std && mayShow(p)")}, []string{"shape-inlined-fault"}},
	{"narrow-arguments", "erratic-1", []edit{inHook("shaping/stackcheck.go", "!usual || !alone", "base.Flag.Std && (!usual || !alone) || i == len(argumentRegisters)")}, []string{"shape-stack-growth"}},
}

// unprotected lists the cases that no one rule makes work. The first two check that packages
// agree on their shared bodies, which shows in their records and not in what they print.
// The last needs a large body from another package, which export data never carries.
var unprotected = []string{"generic-cycle", "late-literal", "callers", "no-inlining", "reflect-method"}

// TestEachCaseFailsWithoutItsRule builds mlpolicy with one protection removed at a time.
func TestEachCaseFailsWithoutItsRule(t *testing.T) {
	programs := make(map[string]program)
	for _, p := range extractCases(t) {
		programs[p.name] = p
	}
	covered := slices.Clone(unprotected)
	for _, m := range mutants {
		covered = append(covered, m.cases...)
		t.Run(m.name, func(t *testing.T) {
			mutant, policy := buildMutant(t, m.edits), options(t, m.policy).Model
			if m.policy != "size" {
				var err error
				policy, err = filepath.Abs(policy)
				require.NoError(t, err)
			}
			output := func(p program) string {
				cmd := exec.Command(mutant, slices.Concat([]string{"go", "--policy", policy, "run", "-trimpath"}, p.flags, []string{"."})...)
				cmd.Dir, cmd.Env = p.dir, os.Environ()
				if strings.HasPrefix(m.name, "fused") {
					cmd.Env = append(cmd.Env, "GOAMD64=v3")
				}
				out, _ := cmd.CombinedOutput()
				// The first run says that it builds a compiler.
				return regexp.MustCompile(`(?m)^mlpolicy: building the go.*\n`).ReplaceAllString(string(out), "")
			}
			control := programs["no-inlining"]
			require.Equal(t, control.want, output(control), "the mutant cannot build anything")
			for _, name := range m.cases {
				assert.NotEqual(t, programs[name].want, output(programs[name]), name)
			}
		})
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(programs)), covered)
}

func buildMutant(t *testing.T, edits []edit) string {
	root, err := filepath.Abs("../../..")
	require.NoError(t, err)
	dir := t.TempDir()
	edits = append(slices.Clip(edits),
		edit{"internal/golang/point/inline/rules.go", "\talwaysInline\n", "\talwaysInline\n\tignored\n"},
		edit{"internal/golang/point/inline/rules.go", "|| !r.applies(s)", "|| r.verdict == ignored || !r.applies(s)"})

	replace := make(map[string]string)
	for i, e := range edits {
		original := filepath.Join(root, e.file)
		data, err := os.ReadFile(cmp.Or(replace[original], original))
		require.NoError(t, err)
		require.Contains(t, string(data), e.old, e.file)
		text := strings.Replace(string(data), e.old, e.new, 1)
		text = strings.Replace(text, "verdict: ignored, verdict: mayDecline,", "verdict: ignored,", 1)
		replace[original] = filepath.Join(dir, strconv.Itoa(i))
		require.NoError(t, os.WriteFile(replace[original], []byte(text), 0o666))
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o666))
	mutant := filepath.Join(dir, "mlpolicy")
	run(t, exec.Command("go", "build", "-C", root, "-overlay", filepath.Join(dir, "overlay.json"), "-o", mutant, "./cmd/mlpolicy"))
	return mutant
}
