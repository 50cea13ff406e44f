package codegen

import (
	"fmt"
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/model/graph/graphtest"
	"github.com/mlpolicy/mlpolicy/internal/model/optimize"
)

var awkwardNames = []string{"", "a_b", "aB", "A.b", "9", "type", "*/ \"x\"\n//go:build ignore", "数", "\xff\ufeff", "_"}

// The program prints each model's outputs twice: through its ports, and through its fields.
const mainGo = `package main

import (
	"fmt"
	"reflect"

	"github.com/mlpolicy/mlpolicy/evaluator"
%s)

func show(ev evaluator.Evaluator, out any, inputs ...string) {
	for i, port := range ev.Inputs() {
		copy(port.Bytes(), inputs[i])
	}
	fmt.Println(ev.Evaluate())
	var fields []reflect.Value
	for field, value := range reflect.ValueOf(out).Elem().Fields() {
		if field.IsExported() {
			fields = append(fields, value)
		}
	}
	for i, port := range ev.Outputs() {
		size := int(fields[i].Type().Size())
		fmt.Printf("%%q %%x %%x\n", port.Name, port.Bytes(), reflect.SliceAt(reflect.TypeFor[byte](), fields[i].Addr().UnsafePointer(), size))
	}
}

func main() {
%s}
`

func TestGeneratedCodeMatchesTheInterpreter(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	var imports, calls, want strings.Builder
	for seed := range uint64(24) {
		source := graphtest.New(seed)
		g := source.Graph()
		for i := range g.Inputs {
			g.Inputs[i].Name = awkwardNames[source.IntN(len(awkwardNames))]
		}
		for i := range g.Outputs {
			g.Outputs[i].Name = awkwardNames[source.IntN(len(awkwardNames))]
		}
		p, err := optimize.Compile(g)
		require.NoError(t, err)
		name := fmt.Sprint("m", seed)
		code, err := Generate(p, Options{Package: name})
		require.NoError(t, err)
		formatted, err := format.Source(code)
		require.NoError(t, err)
		require.Equal(t, string(formatted), string(code))
		write(name+"/model.go", string(code))

		ev := interp.New(p)
		fmt.Fprintf(&imports, "\t\"generated/%s\"\n", name)
		fmt.Fprintf(&calls, "\tmodel%d := %s.New()\n\tshow(model%[1]d, model%[1]d.Out", seed, name)
		for i, v := range source.Inputs(g) {
			data := v.Encode(g.Inputs[i].Node.Type)
			copy(ev.Inputs()[i].Bytes(), data)
			fmt.Fprintf(&calls, ", %q", data)
		}
		calls.WriteString(")\n")
		fmt.Fprintln(&want, ev.Evaluate())
		for _, port := range ev.Outputs() {
			fmt.Fprintf(&want, "%q %x %[2]x\n", port.Name, port.Bytes())
		}
	}
	repo, err := filepath.Abs("../../..")
	require.NoError(t, err)
	const module = "github.com/mlpolicy/mlpolicy"
	write("go.mod", fmt.Sprintf("module generated\ngo 1.26.0\nrequire %s v0.0.0\nreplace %[1]s => %q\n", module, repo))
	write("main.go", fmt.Sprintf(mainGo, &imports, &calls))

	run := func(args ...string) string {
		cmd := exec.Command("go", args...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return string(out)
	}
	assert.Equal(t, want.String(), run("run", "."))
	assert.Empty(t, run("vet", "./..."))
}

func TestPackageNames(t *testing.T) {
	assert.Equal(t, "mypolicyv2", PackageFor("out/my-policy.v2"))
	assert.Equal(t, "x2", PackageFor("2"))
	assert.Equal(t, "defaultmodel", PackageFor("default"))
	assert.Equal(t, "size", PackageFor("../../../models/size"))
	_, err := Generate(new(interp.Program), Options{Package: "a b"})
	assert.EqualError(t, err, `"a b" cannot name a Go package`)
}
