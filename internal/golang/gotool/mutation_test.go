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

// These each take away something that the hook or the driver does to machine code.
var (
	withoutKeptChecks = inHook("inlining/point.go", "p.keepStackCheck, ", "")
	withoutNops       = inHook("inlining/point.go", ", p.keepReturnAddresses", "")
	withoutRestoredBP = inHook("machine/amd64/frame.go", "case p.As != obj.ACALL:", "case p.As != obj.ACALL || !base.Flag.Std:")
	// Outside the standard library, this gives each function the line of its first instruction and no inlined calls.
	withoutExactTables = []edit{inHook("machine/form/tables.go", `import "cmd/internal/obj"`, `import ("cmd/internal/obj"; "encoding/binary"; "strings")`), inHook("machine/form/tables.go", "	leaveOpen(tables.Pcfile)\n", `
		if strings.HasPrefix(s.Name, "main.") {
			_, n := binary.Varint(tables.Pcline.P)
			tables.Pcline.P = append(tables.Pcline.P[:n:n], 0xff, 0x7f, 0)
			tables.Pcinline.P = []byte{0, 0xff, 0x7f, 0}
			tables.Pcline.Size, tables.Pcinline.Size = int64(n+3), 4
		}
	`)}
	withoutAlignedAssembly = []edit{inHook("linker/text.go", "asked == 0 || !info.Valid() || isAssembly || followsAssembly", "asked = max(asked, 1); !info.Valid() || followsAssembly && false")}
)

// mutants says what protects each case, and under which policy the case breaks without that.
var mutants = []struct {
	name, policy string
	edits        []edit
	cases        []string
}{
	{"placement", "go-never", []edit{withoutRule("placement"), withoutRule("leaf")}, []string{"placement", "generic-escape", "hidden-body", "wrapped-method"}},
	{"stock-front-end", "go-default", []edit{frontEndInlinesMore}, []string{"append-alias", "ioctl-wrapper", "recursion-const-make", "literal-names"}},
	{"stock-front-end-declining", "go-default", []edit{frontEndInlinesNone}, []string{"iterator-allocs", "static-variable"}},
	{"recursion", "go-always", []edit{withoutRecursion}, []string{"recursion-small-buffer", "large-frame", "recursion-value-params"}},
	{"recursion-declining", "go-never", []edit{withoutRecursion}, []string{"recursion-wrappers"}},
	{"stack-check", "go-always", []edit{withoutKeptChecks, withoutRecursion}, []string{"nosplit-leaf", "preemption"}},
	{"leaf", "go-never", []edit{withoutRule("leaf")}, []string{"leaf-gains-check", "leaf-dead-call", "leaf-empty-slice", "leaf-second-test"}},
	{"preemption", "go-always", []edit{withoutRule("preemption")}, []string{"preemption"}},
	{"preemption-declining", "go-never", []edit{withoutRule("preemption")}, []string{"preemption-recursive"}},
	{"pragma", "go-never", []edit{withoutRule("pragma")}, []string{"nocheckptr"}},
	{"return-address", "go-always", []edit{withoutNops}, []string{"return-address"}},
	{"loop-labels", "go-always", []edit{inHook("inlining/edit.go", "\trenameLoopLabels(standIn, c.container)\n", "")}, []string{"loop-labels"}},
	{"partly-inlined", "go-default", []edit{inHook("inlining/point.go", "gc.BeforeFrontEnd = ", "_ = ")}, []string{"partly-inlined"}},
	{"fused-multiply", "go-always", []edit{withoutRule("fused-multiply")}, []string{"fma-integer-callee"}},
	{"fused-multiply-declining", "go-never", []edit{withoutRule("fused-multiply")}, []string{"fused-multiply"}},
	{"pinned-stack", "go-never", []edit{withoutRule("pinned-stack"), withoutRule("hidden-pointer"), withoutRule("leaf"), withoutRecursion}, []string{"inlined-nosplit"}},
	{"nosplit-callee", "go-never", []edit{withoutRule("nosplit-callee")}, []string{"nosplit-frame"}},
	{"hidden-pointer", "go-never", []edit{withoutRule("hidden-pointer"), withoutRule("leaf")}, []string{"hidden-pointer", "header-address"}},
	{"type-descriptor", "go-always", []edit{withoutRule("type-descriptor"), withoutRecursion}, []string{"type-descriptor"}},
	{"linker-mark", "go-always", []edit{
		withoutRule("linker-mark"), withoutRule("type-descriptor"), withoutRule("shared-body"), withoutRecursion,
		{"internal/golang/point/inline/growth.go", "|callsite.LinkerMark", ""},
	}, []string{"maphash"}},
	{"spare-bodies", "go-default", []edit{inHook("seams/noder/seam.go", "seen || ", "true || seen || ")}, []string{"hidden-body-stock"}},
	{"late-instances", "go-default", []edit{inHook("inlining/point.go", "gc.BeforeEscapes = ", "_ = ")}, []string{"late-instance"}},
	{"escape-batches", "go-default", []edit{inHook("inlining/point.go", "escape.VisitBatches = ", "_, _ = escape.VisitBatches, ")}, []string{"mixed-cycle"}},
	{"frame-pointer", "erratic-1", []edit{withoutRestoredBP}, []string{"shape-assembly"}},
	{"frame-pointer-indirect", "size", []edit{withoutRestoredBP}, []string{"indirect-bp"}},
	{"assembly-alignment", "size", withoutAlignedAssembly, []string{"shape-aligned-assembly"}},
	{"scheduler", "size", []edit{inHook("machine/amd64/frame.go", "(s.NoSplit() || s.CFunc())", "false")}, []string{"shape-thread-exit"}},
	{"goexit", "size", []edit{inHook("machine/amd64/frame.go", `s.Name == "runtime.Goexit"`, "false")}, []string{"shape-goexit"}},
	{"exact-tables", "size", withoutExactTables, []string{"shape-faults", "shape-inlined-fault", "stuck-line", "global-fault", "profile-lines"}},
	{"resumed", "erratic-1", []edit{inHook("machine/amd64/grow.go", "x86.AANDQ, constant(0)", "x86.AORQ, constant(0)")}, []string{"shape-resume"}},
	{"outlined-offsets", "erratic-1", []edit{
		inHook("machine/amd64/outline.go", "o.Offset += wordSize", "if base.Flag.Std { o.Offset += wordSize }"),
		inHook("machine/amd64/outline.go", `"cmd/internal/obj"`, `"cmd/internal/obj"; "cmd/compile/internal/base"`),
	}, []string{"outline-frames"}},
	{"hidden-routines", "erratic-1", []edit{inHook("machine/form/outline_routine.go", "abi.FuncIDWrapper", "abi.FuncIDNormal")}, []string{"outline-signals"}},
	{"narrow-arguments", "erratic-1", []edit{inHook("machine/amd64/routines.go", "!usual || !alone", "base.Flag.Std && (!usual || !alone) || i == len(argumentRegisters)")}, []string{"shape-stack-growth"}},
	{"scratch-register", "size", []edit{inHook("machine/amd64/encoding.go", "f.Allocated[spare]", "base.Flag.Std")}, []string{"shape-scratch"}},
	{"shared-equality", "size", []edit{inHook("linker/runtime/equal.go", "!field.Name.IsBlank() && ", "")}, []string{"reflected-equality"}},
	{"shared-epilogue", "erratic-1", []edit{inHook("machine/arm64/routines.go", "obj.Addr{}), size)", "obj.Addr{}), 0)")}, []string{"shape-signals"}},
	{"move-order", "erratic-1", []edit{inHook("machine/arm64/encoding.go", "!m.commutes(earlier)", `!strings.HasPrefix(sh.sym.Name, "main.") && !m.commutes(earlier)`), inHook("machine/arm64/encoding.go", `"slices"`, `"slices"; "strings"`)}, []string{"shape-spills"}},
}

// unprotected lists the cases that no one rule makes work. The first two check that packages
// agree on their shared bodies, which shows in their records and not in what they print.
// The third needs a large body from another package, which export data never carries. The rest check whole forms and savings.
var unprotected = []string{"generic-cycle", "late-literal", "callers", "no-inlining", "trimmed-data", "reflect-method",
	"shortest-name", "shape-switches", "shape-host-calls"}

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
			mutant, policy := buildMutant(t, m.edits), policyFlag(t, m.policy)
			output := func(p program) string {
				cmd := exec.Command(mutant, slices.Concat([]string{"go", "--policy", policy, "run", "-trimpath"}, p.flags, []string{"."})...)
				cmd.Dir, cmd.Env = p.dir, os.Environ()
				if strings.HasPrefix(m.name, "fused") {
					cmd.Env = append(cmd.Env, "GOAMD64=v3")
				}
				if p.only == "linux/arm64" {
					cmd.Args = slices.Insert(cmd.Args, len(cmd.Args)-1, "-exec=qemu-aarch64")
					cmd.Env = append(cmd.Env, "GOARCH=arm64")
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
	slices.Sort(covered)
	assert.Equal(t, slices.Sorted(maps.Keys(programs)), slices.Compact(covered))
}

// breakers says, for each of verify's promises, what to take away so that a case breaks it.
var breakers = []struct {
	promises, policy string
	edits            []edit
	program          string
}{
	{"allocations", "go-never", []edit{withoutRule("placement"), withoutRule("leaf")}, "placement"},
	{"stack-checks", "go-never", []edit{withoutRule("leaf")}, "leaf-dead-call"},
	{"recursion", "go-always", []edit{withoutRecursion}, "recursion-value-params"},
	{"preemption", "go-always", []edit{withoutRule("preemption")}, "preemption"},
	{"preemption", "go-always", []edit{withoutKeptChecks}, "preemption"},
	{"scanners lines", "size", withoutExactTables, "profile-lines"},
	{"return-addresses", "go-always", []edit{withoutNops}, "return-address"},
	{"return-addresses", "erratic-1", []edit{inHook("machine/amd64/edit.go", "last.As != obj.ARET", "last.As != obj.ARET || !base.Flag.Std")}, "placement"},
	{"frame-pointer", "size", []edit{withoutRestoredBP}, "indirect-bp"},
	{"alignment", "size", withoutAlignedAssembly, "shape-aligned-assembly"},
}

// TestEachCheckFailsWithoutItsRule shows that verify passes a case, and fails it once a protection is gone.
func TestEachCheckFailsWithoutItsRule(t *testing.T) {
	programs := make(map[string]program)
	for _, p := range extractCases(t) {
		programs[p.name] = p
	}
	intact := buildMutant(t, nil)
	for _, b := range breakers {
		t.Run(b.promises, func(t *testing.T) {
			verify := func(mlpolicy string) *exec.Cmd {
				cmd := exec.Command(mlpolicy, "verify", "--policy", policyFlag(t, b.policy), ".")
				cmd.Dir = programs[b.program].dir
				return cmd
			}
			run(t, verify(intact))
			out, err := verify(buildMutant(t, b.edits)).CombinedOutput()
			require.EqualError(t, err, "exit status 1", "%s", out)
			for promise := range strings.FieldsSeq(b.promises) {
				assert.Regexp(t, "(?m)^"+promise+`: main\.`, string(out))
			}
		})
	}
}

// policyFlag returns the value of --policy that names a policy from any folder.
func policyFlag(t *testing.T, name string) string {
	if name == "size" {
		return name
	}
	path, err := filepath.Abs(options(t, name).Model)
	require.NoError(t, err)
	return path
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
