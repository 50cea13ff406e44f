//go:build safety

// These tests run WebAssembly under node. Every function is written anew there, so they try code of every shape.

package gotool

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/node"
	"github.com/mlpolicy/mlpolicy/internal/golang/plan"
)

var wasip1 = []string{"GOOS=wasip1", "GOARCH=wasm"}

// eachWasmPolicy adds one that makes every part compact, which an erratic one seldom does.
func eachWasmPolicy(t *testing.T, test func(t *testing.T, p *Policy)) {
	eachPolicy(t, test)
	t.Run("compact", func(t *testing.T) {
		opts := options(t, "go-never")
		opts.Plan.Entries = plan.Plan{{Verb: plan.Compact, Kind: plan.Package, Pattern: "..."}}
		p, err := Prepare(opts)
		require.NoError(t, err)
		test(t, p)
	})
}

// EachWasmPolicy serves the tests that are outside this package.
var EachWasmPolicy = eachWasmPolicy

func runWasip1(t *testing.T, binary string) string {
	words := append(node.Launcher("wasip1", ""), binary)
	return run(t, exec.Command(words[0], words[1:]...))
}

func TestWasmLibrary(t *testing.T) {
	eachWasmPolicy(t, func(t *testing.T, p *Policy) {
		binary := filepath.Join(t.TempDir(), "library.wasm")
		run(t, goCommand(t, p, "testdata/wasm", wasip1, "build", "-trimpath", "-buildmode=c-shared", "-o", binary, "library.go").Cmd)
		host := exec.Command("node", "--no-warnings", "--experimental-wasi-unstable-preview1", "testdata/wasm/host.js", binary)
		// Each depth from 1 to 20 adds five times itself, and the last call gives 7.
		assert.Equal(t, "_initialize sum memory 1057\n", run(t, host))
	})
}

func TestWasmShapeCases(t *testing.T) {
	programs := slices.DeleteFunc(extractCases(t), func(p program) bool {
		return !strings.HasPrefix(p.name, "shape-") || !p.runsOn("wasip1", "wasm")
	})
	eachWasmPolicy(t, func(t *testing.T, policy *Policy) {
		binary := filepath.Join(t.TempDir(), "program")
		for _, p := range programs {
			run(t, goCommand(t, policy, p.dir, wasip1, slices.Concat([]string{"build", "-trimpath", "-o", binary}, p.flags)...).Cmd)
			assert.Equal(t, p.want, runWasip1(t, binary), p.name)
		}
	})
}

func TestWasmRandomFunctions(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(randomProgram(rand.New(rand.NewPCG(1, 1)), 300)), 0o666))
	args := []string{"build", "-trimpath", "-o", "program", "main.go"}
	stock := exec.Command("go", args...)
	stock.Dir, stock.Env = dir, append(os.Environ(), wasip1...)
	run(t, stock)
	want := runWasip1(t, filepath.Join(dir, "program"))
	eachWasmPolicy(t, func(t *testing.T, p *Policy) {
		run(t, goCommand(t, p, dir, wasip1, args...).Cmd)
		assert.Equal(t, want, runWasip1(t, filepath.Join(dir, "program")))
	})
}

// randomPrelude prints each function's result, or the line on which it panics.
const randomPrelude = `package main

import "runtime"

type cell struct {
	n    int
	b    uint8
	next *cell
}

//go:noinline
func mix(a, b, c int) (int, int) {
	if a&3 == 0 {
		runtime.Gosched()
	}
	return b ^ c, a + 1
}

func try(f func(a, b, c int, p *cell, s []int, x float64) int, a int) {
	defer func() {
		if recover() != nil {
			for skip := 1; skip < 6; skip++ {
				_, _, line, _ := runtime.Caller(skip)
				print(line, " ")
			}
			println("panics")
		}
	}()
	zero := 0.0
	println(f(a, 7*a-9, 1<<40+a, &cell{a, 200, &cell{}}, []int{3, 1, 4, 1, 5, 9, 2, 6}, float64(a%3)/zero))
}
`

// In these, each V becomes one of three variables.
var (
	randomStatements = []string{
		"V += V", "V ^= V << 3", "V, V = V, V", "V = int(uint32(V)) - 64", "V = int(int8(V)) * V", "V = V / (V | 1)", "V %= V&63 - 1",
		"V = s[V&7]", "s[V&7] = V", "V += s[V&8*V&9]", "local[V&3] = V", "V -= local[V&3]", "local[1], V = V, local[1]",
		"p.n, V = V, p.n", "p.b += uint8(V)", "V += int(p.b)", "p = &cell{V, 1, p}", "p.next = p", "x = float64(V)",
		"V, V = mix(V, V, V)", "V, local[2] = mix(local[2], V, p.n)", "V, V = f(V, 5, V)", "if V&15 == 0 { p = p.next }",
	}
	randomConditions = []string{
		"V < V", "V >= V", "V&1 == 0", "V&2 != 0", "uint(V) > uint(V)", "uint32(V) <= uint32(V)", "int32(V) != 0",
		"p.b == 0", "p.next != nil", "x < 1", "!(x >= 1)", "V > 0 && V&4 == 0", "V == V || V < 0",
	}
)

// randomProgram returns one whose functions have loops that nest, and jumps in all directions.
func randomProgram(random *rand.Rand, functions int) string {
	const labels = 4
	choose := func(choices []string) string {
		return strings.Map(func(r rune) rune {
			if r == 'V' {
				return 'a' + random.Int32N(3)
			}
			return r
		}, choices[random.IntN(len(choices))])
	}
	var text, calls strings.Builder
	var statements func(depth int)
	statements = func(depth int) {
		for range 1 + random.IntN(3) {
			switch kind := random.IntN(12); {
			case kind == 0:
				fmt.Fprintf(&text, "if fuel--; fuel > 0 && (%s) { goto L%d }\n", choose(randomConditions), random.IntN(labels))
			case kind == 1 && depth > 0:
				fmt.Fprintf(&text, "if %s { %s }\n", choose(randomConditions), choose([]string{"break", "continue", "return V"}))
			case kind <= 4 && depth < 3:
				fmt.Fprintf(&text, "%s {\n", choose([]string{"for range V & 3", "for i := 0; i < 3; i++", "for ; fuel > V&15; fuel--"}))
				statements(depth + 1)
				text.WriteString("}\n")
			case kind == 5:
				fmt.Fprintf(&text, "if %s { %s } else { %s }\n", choose(randomConditions), choose(randomStatements), choose(randomStatements))
			default:
				fmt.Fprintln(&text, choose(randomStatements))
			}
		}
	}
	for i := range functions {
		fmt.Fprintf(&text, "func f%d(a, b, c int, p *cell, s []int, x float64) int {\nvar local [4]int\nfuel, f := 40, mixer\n_ = f\n", i)
		for label := range labels {
			fmt.Fprintf(&text, "if fuel < 0 { goto L%[1]d }\nL%[1]d:\n", label)
			statements(0)
		}
		text.WriteString("return a + 3*b + 5*c + local[1] + local[2] + s[2] + p.n\n}\n")
		fmt.Fprintf(&calls, "for a := range 6 { try(f%d, a) }\n", i)
	}
	return randomPrelude + "var mixer = mix\n" + text.String() + "func main() {\n" + calls.String() + "}\n"
}
