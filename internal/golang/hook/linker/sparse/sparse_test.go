package sparse

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// randomMemory has stretches of text, of pointers and of zeros, and some are longer than a chunk can count.
func randomMemory(random *rand.Rand) (memory []byte) {
	for range random.IntN(30) {
		stretch := make([]byte, random.IntN([]int{20, 1000, 1000, 1 << 20}[random.IntN(4)]))
		percent := []int{0, 30, 100}[random.IntN(3)]
		for i := range stretch {
			if random.IntN(100) < percent {
				stretch[i] = byte(1 + random.IntN(255))
			}
		}
		memory = append(memory, stretch...)
	}
	return memory
}

// module returns one that has only the start function, the segments, and a memory of some pages, which it exports as "m".
func module(segments []Segment, start []byte, pages int) []byte {
	number := func(n int) []byte { return binary.AppendUvarint(nil, uint64(n)) }
	sized := func(parts ...[]byte) []byte {
		whole := slices.Concat(parts...)
		return append(number(len(whole)), whole...)
	}
	data := number(len(segments))
	for _, s := range segments {
		data = append(data, slices.Concat(code{0}, constant(s.Address), code{opEnd}, sized(s.Data))...)
	}
	return slices.Concat([]byte("\x00asm\x01\x00\x00\x00"),
		code{1}, sized(code{1, 0x60, 0, 0}), // the function's type
		code{3}, sized(code{1, 0}), // the function
		code{5}, sized(code{1, 0}, number(pages)),
		code{7}, sized(code{1, 1, 'm', 2, 0}),
		code{8}, sized(code{0}), // it is the start function
		code{10}, sized(code{1}, sized(start)),
		code{11}, sized(data))
}

func TestAHostEndsUpWithTheSameMemory(t *testing.T) {
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("it needs node")
	}
	const pageBytes = 1 << 16
	const script = `const module = new WebAssembly.Module(require("fs").readFileSync(process.argv[1]));
		process.stdout.write(new Uint8Array(new WebAssembly.Instance(module).exports.m.buffer))`
	for seed := range uint64(5) {
		memory := randomMemory(rand.New(rand.NewPCG(seed, 0)))
		counter := Counter{Address: len(memory), Stride: 320, Count: 100 * int(seed)}
		memory = append(memory, make([]byte, counter.Count*counter.Stride)...)
		pages := 3*len(memory)/pageBytes + 1
		want := make([]byte, pages*pageBytes)
		copy(want, memory)
		for n := range counter.Count {
			binary.LittleEndian.PutUint32(want[counter.Address+n*counter.Stride:], uint32(n))
		}

		path := filepath.Join(t.TempDir(), "module.wasm")
		segments, start := Pack(memory, counter)
		require.NoError(t, os.WriteFile(path, module(segments, start, pages), 0o666))
		got, err := exec.Command("node", "-e", script, path).Output()
		require.NoError(t, err)
		assert.True(t, bytes.Equal(want, got), "seed %d", seed)
	}
}

func TestTextStaysReadable(t *testing.T) {
	text := bytes.Repeat([]byte("some text, "), 60)
	segments, _ := Pack(slices.Concat(make([]byte, 1003), text, make([]byte, 1000), []byte{7}), Counter{})
	require.Len(t, segments, 2)
	assert.Contains(t, string(segments[0].Data), string(text))
	assert.Less(t, len(segments[1].Data), 10)
}
