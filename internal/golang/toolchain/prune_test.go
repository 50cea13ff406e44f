package toolchain

import (
	"go/format"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// target returns the environment of a build for arm64, with one variable changed.
func target(name, value string) func(string) string {
	env := map[string]string{"GOARCH": "arm64"}
	env[name] = value
	return func(name string) string { return env[name] }
}

func TestUsualTargetsShareTheirTools(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64", "wasm"} {
		assert.NotEmpty(t, Toolchain{}.Target(target("GOARCH", arch)).cuts(), arch)
	}
	assert.Empty(t, Toolchain{}.Target(target("GOARCH", "arm")).cuts())
	assert.Empty(t, Toolchain{}.Target(target("GOEXPERIMENT", "jsonv2,simd")).cuts())
}

func TestCuts(t *testing.T) {
	const src = `package ssa
		import ("cmd/internal/obj/arm"; "cmd/internal/obj/x86"; "math")
		var table = [...]opInfo{{name: "ADD", asm: arm.AADD}, {name: "VPOR128", asm: x86.AVPOR}, {name: "VMOVQ", asm: x86.AVMOVQ}}
		func rewrite(op Op) { switch op { case OpAddInt8x16: rewrite_OpAddInt8x16()
		case OpLsh8x16: rewrite_OpLsh8x16() } }
		func rewrite_OpAddInt8x16() { _ = math.Pi }
		func rewrite_OpLsh8x16() {}`
	for c, want := range map[cut]string{
		{stubs: "^rewrite$"}: `package ssa
			import (_ "unsafe"; _ "unsafe"; _ "unsafe")

			func rewrite(op Op) { panic("mlpolicy built this tool for other targets") }`,
		{drop: vectorOperations}: `package ssa
			import (_ "unsafe"; "cmd/internal/obj/x86"; _ "unsafe")
			var table = [...]opInfo{{}, {}, {name: "VMOVQ", asm: x86.AVMOVQ}}
			func rewrite(op Op) { switch op { case OpLsh8x16: rewrite_OpLsh8x16() } }

			func rewrite_OpLsh8x16() {}`,
	} {
		formatted := func(text string) string {
			out, err := format.Source([]byte(text))
			require.NoError(t, err, text)
			return string(out)
		}
		got, err := c.apply(src)
		require.NoError(t, err)
		assert.Equal(t, formatted(want), formatted(got))
	}
}

func TestPrunedToolsNeedNoOtherAssemblers(t *testing.T) {
	for _, tool := range Tools {
		files, err := currentToolchain(t).Overlay(tool, "")
		require.NoError(t, err)
		for _, pkg := range list(t, tool, t.TempDir(), files) {
			assert.NotRegexp(t, `^cmd/internal/obj/(arm|loong64|mips|ppc64|riscv)$|^go/build$`, pkg.ImportPath)
		}
	}
}
