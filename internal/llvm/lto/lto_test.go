package lto

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/llvm/host"
	"github.com/mlpolicy/mlpolicy/internal/llvm/ir"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// define returns a function with some attributes and instructions.
func define(name, attributes string, body ...string) string {
	return "; Function Attrs: " + attributes + "\ndefine internal void @" + name + "() #0 {\n  " + strings.Join(body, "\n  ") + "\n}\n"
}

func read(t *testing.T, functions ...string) *ir.Module {
	const head = "; ModuleID = 'ld-temp.o'\ntarget triple = \"x86_64-pc-linux-gnu\"\n"
	m, err := ir.Read(strings.NewReader(head + strings.Join(functions, "")))
	require.NoError(t, err)
	return m
}

func TestCodeForSpeedIsLeftToLLVM(t *testing.T) {
	m := read(t,
		define("main", "minsize", "call void @hot()", "call void @cold()", "call void @puts()"),
		define("hot", "nounwind", "call void @shared()"),
		define("shared", "minsize", "call void @deep()"),
		define("deep", "optsize", "call void @shared()"),
		define("cold", "optsize", "ret void"))
	isChosen, err := new(Link).Choose(m)
	require.NoError(t, err)
	for _, f := range m.Functions {
		assert.Equal(t, f.Name == "main" || f.Name == "cold", isChosen(f), f.Name)
	}
}

func TestUnsuitedModules(t *testing.T) {
	thin := read(t, define("main", "minsize", "ret void"))
	thin.ID = "main.o"
	for reason, m := range map[string]*ir.Module{
		"not compiled with -Oz":   read(t, define("main", "nounwind", "ret void")),
		"-fwhole-program-vtables": read(t, define("main", "minsize", "call i1 @llvm.public.type.test()")),
		"main.o was compiled":     thin,
	} {
		_, err := new(Link).Choose(m)
		assert.ErrorIs(t, err, ErrUnsuited)
		assert.ErrorContains(t, err, reason)
	}
}

func TestPlanSurvivesRenumbering(t *testing.T) {
	for _, symbols := range [][]string{{"init", "init.9", "init.10"}, {"init.4", "init.130", "init.131"}} {
		m := read(t, define(symbols[2], "minsize"), define(symbols[0], "minsize"), define(symbols[1], "minsize"))
		link := &Link{Plan: Plan{{Inlining, "init@2"}: true, {Inlining, "init@3"}: false, {Inlining, "gone"}: true}}
		_, err := link.Choose(m)
		require.NoError(t, err)
		for _, f := range m.Functions {
			call := host.Call{Callee: f, Row: make([]byte, 8*len(llvm.InlineCallee.Features))}
			assert.Equal(t, f.Name == symbols[1], link.Review(call), f.Name)
		}
		assert.Equal(t, Plan{{Inlining, "init@2"}: true}, link.Heeded)
		assert.Equal(t, 1, link.Missing())
	}
}

func TestShapes(t *testing.T) {
	long := strings.Repeat("call void @work()\n  ", leastForFrame) + "ret void"
	m := read(t,
		define("long", "minsize uwtable", long),
		define("short", "minsize uwtable", "ret void"),
		define("no_table", "minsize nounwind", long),
		define("fast", "uwtable", long),
		define("assembly", "minsize uwtable", `call void asm sideeffect "", "~{rbp}"()`, long),
		define("recursive", "minsize nounwind", "tail call void @work()"),
		define("planned", "minsize norecurse", "switch i32 0, label %1 [", "tail call void @work()"))
	link := &Link{Plan: Plan{
		{Frame, "assembly"}: true, {Frame, "fast"}: true, {TailCalls, "recursive"}: false,
		{Frame, "planned"}: true, {JumpTables, "planned"}: false, {TailCalls, "planned"}: false,
	}}
	attributes, err := link.Shape(m)
	require.NoError(t, err)
	var changed []string
	for _, a := range attributes {
		if a.Value != "none" {
			changed = append(changed, a.Function+" "+a.Key+"="+a.Value)
		}
	}
	assert.Equal(t, []string{
		"long frame-pointer=non-leaf", "planned frame-pointer=all", "planned no-jump-tables=true", "planned disable-tail-calls=true",
	}, changed)
}

func TestPlanFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.plan")
	const own = "# ours\nmlpolicy link plan 1\n\tnoinline  func parse # it shows in profiles\n\n"
	text := "\ufeff" + own + tunedMark + "\ninline func parse\nnoframe func init@2\n"
	require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "\n", "\r\n")), 0o666))
	f, err := ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, Plan{{Inlining, "parse"}: false, {Frame, "init@2"}: false}, f.Plan())

	f.Tuned = Plan{{JumpTables, "lex"}: false, {Inlining, "_ZN4File4OpenEv"}: true}
	assert.Equal(t, own+tunedMark+"\ninline func _ZN4File4OpenEv  # File::Open\nnojumptables func lex\n", string(f.Text()))
	again, err := parse(string(f.Text()))
	require.NoError(t, err)
	assert.Equal(t, f, again)
}

func TestBadPlans(t *testing.T) {
	for text, message := range map[string]string{
		"":                             "1: the plan of a link starts with",
		"mlpolicy plan 1":              "1: the plan of a link starts with",
		"mlpolicy link plan 2":         "upgrade it",
		header + "\n\ninlin func f":    `3: "inlin func f" is not VERB func SYMBOL`,
		header + "\ninline f":          "2: ",
		header + "\ninline func f(a b": "2: ",
	} {
		_, err := parse(text)
		assert.ErrorContains(t, err, message)
	}
}
