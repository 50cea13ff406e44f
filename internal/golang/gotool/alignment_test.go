package gotool

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// objectProbe runs inside GOROOT, where it may import goobj. It finds each field by setting it to a mark.
const objectProbe = `package main

import (
	"bytes"
	"cmd/internal/bio"
	"cmd/internal/goobj"
	"cmd/internal/objabi"
	"encoding/json"
	"os"
)

func main() {
	header := goobj.Header{Magic: goobj.Magic}
	header.Offsets[goobj.BlkSymdef], header.Offsets[goobj.BlkNonpkgref] = 0xf1, 0xf2
	out, _ := bio.Create(os.Args[1])
	header.Write(goobj.NewWriter(out))
	out.Close()
	written, _ := os.ReadFile(os.Args[1])

	var symbol goobj.Sym
	symbol.SetType(0xf1)
	symbol.SetAlign(0xf2)
	json.NewEncoder(os.Stdout).Encode(map[string]any{
		"magic": goobj.Magic, "first": bytes.IndexByte(written, 0xf1), "end": bytes.IndexByte(written, 0xf2),
		"blocks": []int{goobj.BlkHashed64def - goobj.BlkSymdef, goobj.BlkHasheddef - goobj.BlkSymdef, goobj.BlkNonpkgdef - goobj.BlkSymdef, goobj.BlkNonpkgref - goobj.BlkSymdef},
		"size": goobj.SymSize, "kind": bytes.IndexByte(symbol[:], 0xf1), "alignment": bytes.IndexByte(symbol[:], 0xf2),
		"text": int(objabi.STEXT), "fips": int(objabi.STEXTFIPS),
	})
}
`

func TestObjectConstantsAreThoseOfGoroot(t *testing.T) {
	work := t.TempDir()
	files := map[string]string{"cmd/probe/main.go": objectProbe}
	// The flag is that of the patched compiler's build, so the two share their packages in Go's cache.
	cmd, _, err := currentToolchain(t).Command(work, files, "run", "-gcflags=cmd/...=-dwarf=false", "cmd/probe", filepath.Join(work, "header"))
	require.NoError(t, err)
	ours, err := json.Marshal(map[string]any{
		"magic": objectMagic, "first": firstDefinitionsAt, "end": endOfDefinitionsAt, "blocks": []int{1, 2, 3, 4},
		"size": symbolBytes, "kind": symbolKindAt, "alignment": symbolAlignmentAt, "text": textKind, "fips": fipsTextKind,
	})
	require.NoError(t, err)
	assert.JSONEq(t, run(t, cmd), string(ours))
}

func TestAssemblyIsNotPackedOnAGuess(t *testing.T) {
	dir := t.TempDir()
	call := newToolCall(nil, []string{filepath.Join(dir, "asm"), "-o", filepath.Join(dir, "a.o"), "a.s"})
	assert.ErrorContains(t, runAssembler(call), "cannot tell how to align the functions in a.s")

	require.NoError(t, os.WriteFile(filepath.Join(dir, "_pkg_.a"), []byte("!<arch>\ncut short"), 0o666))
	assert.ErrorContains(t, runAssembler(call), "cannot tell how to align the functions in a.s")
}
