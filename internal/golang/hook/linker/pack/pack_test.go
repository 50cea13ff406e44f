package pack

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A run is some instructions with one value.
type run struct{ value, length int }

func encode(runs []run) (table []byte) {
	value := -1
	for _, r := range runs {
		table = binary.AppendUvarint(binary.AppendVarint(table, int64(r.value-value)), uint64(r.length))
		value = r.value
	}
	return append(table, 0)
}

// decode reads a table as the runtime does, until it ends or has covered some length.
func decode(table []byte, length int) (runs []run) {
	for value, end := -1, 0; end < length && (end == 0 || table[0] != 0); {
		change, n := binary.Varint(table)
		size, m := binary.Uvarint(table[n:])
		table, value, end = table[n+m:], value+int(change), end+int(size)
		runs = append(runs, run{value, int(size)})
	}
	return runs
}

func valueAt(runs []run, pc int) int {
	for _, r := range runs {
		if pc -= r.length; pc < 0 {
			return r.value
		}
	}
	panic("the table ends too soon")
}

// randomRuns draws from few values and lengths, so that tables often have parts in common.
func randomRuns(random *rand.Rand) (runs []run, length int) {
	values, lengths := []int{-2, -1, 0, 1, 2, 63, 300, 1 << 24}, []int{1, 2, 4, 127, 128, 20000}
	for range 1 + random.IntN(4) {
		r := run{values[random.IntN(len(values))], lengths[random.IntN(len(lengths))]}
		if len(runs) == 0 || r.value != runs[len(runs)-1].value {
			runs, length = append(runs, r), length+r.length
		}
	}
	return runs, length
}

func TestEveryReaderGetsTheSameValues(t *testing.T) {
	type added struct {
		runs           []run
		use            Use
		length, number int
	}
	const wholeTable = 1 << 40
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var tables Tables
		var all []added
		for range 1 + random.IntN(150) {
			a := added{use: Use(random.IntN(int(LookedUpFromZero) + 1))}
			a.runs, a.length = randomRuns(random)
			a.number = tables.Add(encode(a.runs), a.use, a.length)
			all = append(all, a)
		}
		data, offsets := tables.Layout()
		for _, a := range all {
			got := []run{{-1, a.length}}
			if offset := offsets[a.number]; offset != 0 && a.use <= Walked {
				got = decode(data[offset:], wholeTable)
			} else if offset != 0 {
				got = decode(data[offset:], a.length)
			}
			if a.use == Exact {
				require.Equal(t, a.runs, got)
			} else if a.use == Walked {
				require.Len(t, got, len(a.runs))
			}
			start := 0
			for _, r := range a.runs {
				for _, pc := range []int{start, start + r.length - 1} {
					if value := valueAt(got, pc); a.use != LookedUpFromZero || value != -1 || r.value != 0 {
						require.Equal(t, r.value, value, "seed %d: %v at %d", seed, a, pc)
					}
				}
				start += r.length
			}
		}
	}
}

func TestTablesOverlap(t *testing.T) {
	var tables Tables
	depths := tables.Add(encode([]run{{0, 4}, {8, 9}}), Exact, 13)
	unsafe := tables.Add(encode([]run{{-1, 4}, {-2, 9}}), LookedUp, 13)
	lines := tables.Add(encode([]run{{20, 13}}), Exact, 13)
	maps := tables.Add(encode([]run{{-1, 4}, {0, 9}}), LookedUpFromZero, 13)
	data, offsets := tables.Layout()
	// The first table ends with the line 20 for its length, and the zero after that starts no other.
	assert.Equal(t, []byte{0, 0, 4, 1, 42, 13, 0, 2, 4, 16, 9, 0}, data)
	assert.Equal(t, []uint32{7, 1, 4, 0}, []uint32{offsets[depths], offsets[unsafe], offsets[lines], offsets[maps]})
}

func TestNest(t *testing.T) {
	items := []Item{
		{Bytes: []byte("ring")}, {Bytes: []byte("string")}, {Bytes: []byte("a string!")},
		{Bytes: []byte("tri"), Fixed: true}, {Bytes: []byte("gstr")}, // the last is only where two of the others meet
	}
	assert.Equal(t, []Place{{2, 4}, {2, 2}, {2, 0}, {3, 0}, {4, 0}}, Nest(items))
}
