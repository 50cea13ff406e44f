package wasm

// These tests take their input from the stock compiler. Those of package gotool run the result, under node.

import (
	"encoding/hex"
	"math/rand/v2"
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

	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

const source = `package p

var kept *int

func other(a, b int) int

func sum(s []int) (total int) {
	for _, n := range s {
		if n > 0 {
			total += n
		}
	}
	return total
}

func calls(a int) int { return other(other(a, 1), 2) }

func bare()

func frameless() {
	bare()
	bare()
}

func barrier(p *int) {
	other(1, 2)
	kept = p
	other(3, 4)
}

func defers(f func(), p **int, s []float64, i int) float64 {
	for range i {
		defer f()
	}
	return s[**p/i] + 1.5
}
`

var (
	listedFunc       = regexp.MustCompile(`^(\S+) STEXT`)
	listedBytes      = regexp.MustCompile(`^\t0x[0-9a-f]+((?: [0-9a-f]{2})+)  `)
	listedRelocation = regexp.MustCompile(`^\trel (\d+)\+1 t=R_(CALL|ADDR) (.+)\+(\d+)$`)
)

// stockBodies returns the functions of the source, from the compiler's listing.
func stockBodies(t *testing.T) map[string]*Body {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "p.go"), []byte(source), 0o666))
	cmd := exec.Command("go", "tool", "compile", "-S", "-p=p", "p.go")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOOS=js", "GOARCH=wasm")
	listing, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", listing)

	bodies := make(map[string]*Body)
	var body *Body
	for line := range strings.SplitSeq(string(listing), "\n") {
		if !strings.HasPrefix(line, "\t") {
			body = new(Body)
		}
		if m := listedFunc.FindStringSubmatch(line); m != nil {
			bodies[m[1]] = body
		} else if m := listedBytes.FindStringSubmatch(line); m != nil {
			data, _ := hex.DecodeString(strings.ReplaceAll(m[1], " ", ""))
			body.Code = append(body.Code, data...)
		} else if m := listedRelocation.FindStringSubmatch(line); m != nil {
			offset, _ := strconv.Atoi(m[1])
			addend, _ := strconv.ParseInt(m[4], 10, 64)
			body.Relocations = append(body.Relocations, Relocation{offset, m[2] == "CALL", &Symbol{Name: m[3]}, addend})
		}
	}
	require.Len(t, bodies, 5)
	return bodies
}

func parts(list ...goshape.Part) (compact [goshape.Parts]bool) {
	for _, part := range list {
		compact[part] = true
	}
	return compact
}

var allParts = parts(goshape.Encoding, goshape.Prologue, goshape.Epilogue, goshape.Moves)

func rewritten(t *testing.T, bodies map[string]*Body, name string, compact [goshape.Parts]bool) Body {
	body, ok := Rewrite(&Symbol{Name: name}, *bodies[name], compact)
	require.True(t, ok, name)
	return body
}

// linkedSize takes a call's index to have two bytes, and an address five.
func linkedSize(body Body) int {
	size := len(body.Code)
	for _, r := range body.Relocations {
		size += map[bool]int{true: 2, false: 5}[r.IsCall]
	}
	return size
}

func symbolNames(body Body) (names []string) {
	for _, r := range body.Relocations {
		names = append(names, r.Symbol.Name)
	}
	return names
}

// If a release of Go writes other code, functions keep the stock form in silence. This test notices.
func TestEachFormIsSmaller(t *testing.T) {
	bodies := stockBodies(t)
	for name, stock := range bodies {
		encoded := linkedSize(rewritten(t, bodies, name, parts(goshape.Encoding)))
		assert.Less(t, encoded, linkedSize(*stock), name)
		assert.Less(t, linkedSize(rewritten(t, bodies, name, allParts)), encoded, name)
	}
	encoded := linkedSize(rewritten(t, bodies, "p.calls", parts(goshape.Encoding)))
	for _, part := range []goshape.Part{goshape.Prologue, goshape.Epilogue, goshape.Moves} {
		assert.Less(t, linkedSize(rewritten(t, bodies, "p.calls", parts(goshape.Encoding, part))), encoded, part)
	}
}

func TestLoopWithoutCallsNeedsNoTable(t *testing.T) {
	bodies := stockBodies(t)
	_, code, table, ok := decode(rewritten(t, bodies, "p.sum", parts(goshape.Encoding)))
	require.True(t, ok)
	assert.Nil(t, table)
	assert.Contains(t, code, plain(opLoop))
}

func TestWholeAddressIsPushedWhereThereMayBeNoStamp(t *testing.T) {
	bodies := stockBodies(t)
	addresses := func(name string, compact [goshape.Parts]bool) int {
		body := rewritten(t, bodies, name, compact)
		return len(slices.DeleteFunc(body.Relocations, func(r Relocation) bool { return r.Symbol.Name != name || r.Addend == 0 }))
	}
	assert.Equal(t, 1, addresses("p.calls", parts(goshape.Encoding)))
	assert.Equal(t, 1, addresses("p.frameless", allParts))
	assert.Equal(t, 2, addresses("p.barrier", parts(goshape.Encoding)))
}

// The linker takes the last address before that call, and the runtime goes on one place before it.
func TestDeferreturnKeepsItsAddress(t *testing.T) {
	bodies := stockBodies(t)
	address := func(body Body) (last int64) {
		for _, r := range body.Relocations[:slices.Index(symbolNames(body), deferreturn.Name)] {
			if !r.IsCall {
				last = r.Addend
			}
		}
		return last
	}
	assert.Equal(t, address(*bodies["p.defers"]), address(rewritten(t, bodies, "p.defers", allParts)))
}

func TestUnexpectedCodeStays(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	bodies := stockBodies(t)
	for _, name := range []string{"p.sum", "p.barrier", "p.defers"} {
		stock, self := *bodies[name], &Symbol{Name: name}
		for length := range stock.Code {
			_, ok := Rewrite(self, Body{stock.Code[:length], stock.Relocations}, allParts)
			assert.False(t, ok, "%s, cut to %d bytes", name, length)
		}
		// Another constant or operator makes another function, which is fine. Nothing may panic.
		const rounds = 2000
		refused := 0
		for range rounds {
			damaged := slices.Clone(stock.Code)
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
			if _, ok := Rewrite(self, Body{damaged, stock.Relocations}, allParts); !ok {
				refused++
			}
		}
		assert.Greater(t, refused, rounds/2, name)
	}
}

// The bytes are the examples in the DWARF standard, which defines LEB128.
func TestSignedNumbers(t *testing.T) {
	for n, want := range map[int64]string{2: "02", -2: "7e", 127: "ff00", -127: "817f", 128: "8001", -128: "807f", -129: "ff7e"} {
		var body Body
		body.signed(n)
		assert.Equal(t, want, hex.EncodeToString(body.Code))
		assert.Equal(t, n, (&reader{Body: body}).signed())
	}
}

func TestRoutinesHaveTheirOwnNames(t *testing.T) {
	names := make(map[string]bool)
	for _, r := range Routines() {
		assert.False(t, names[r.Name], r.Name)
		names[r.Name] = true
	}
	bodies := stockBodies(t)
	for name := range bodies {
		for _, symbol := range symbolNames(rewritten(t, bodies, name, allParts)) {
			assert.Equal(t, strings.HasPrefix(symbol, "go:"), names[symbol], symbol)
		}
	}
}
