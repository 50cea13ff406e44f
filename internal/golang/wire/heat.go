package wire

// This file holds what the hook knows of a CPU profile. Package profile works it out from the samples.

import (
	"encoding/binary"
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

// A Profile says where a program spends its time. It goes by names and not by lines,
// so it outlasts edits, and a shared body looks the same to it in every package.
//
// It holds functions, packages by [PackageID], and edges of the call graph by [EdgeID].
type Profile map[symbol.ID]Heat

// A Heat says how something shows in a profile.
type Heat uint8

const (
	// Idle marks a function that is known to hardly run. Only a policy's profile of the standard library says that.
	Idle Heat = 1 + iota
	// Seen marks an edge that is on a sampled stack, and a function that is there only inlined or waiting for a callee.
	Seen
	// Hot marks a function that takes time in a frame of its own,
	// and a package or an edge that takes a fair share of the time.
	Hot
)

// PackageID returns a package's key in a [Profile].
func PackageID(path string) symbol.ID { return symbol.NameID("package " + path) }

// EdgeID returns the key in a [Profile] of all the calls from one function to another, given their plain names.
func EdgeID(from, to string) symbol.ID { return symbol.NameID(from).Step(to) }

// An encoded profile has a row for each ID, in sorted order, so equal profiles give equal cache keys.
// A row is the ID, and then one byte for its heat. Where one profile follows another, each ID has the greater heat.
const idBytes, rowBytes = 8, 9

// EncodeProfile returns the contents of [Config.HeatFile].
func EncodeProfile(p Profile) (data []byte) {
	for _, id := range slices.Sorted(maps.Keys(p)) {
		data = binary.LittleEndian.AppendUint64(data, uint64(id))
		data = append(data, byte(p[id]))
	}
	return data
}

func readProfile(path string) (Profile, error) {
	data, err := os.ReadFile(path)
	if len(data)%rowBytes != 0 {
		return nil, errors.New("the cache is damaged, and mlpolicy clean empties it")
	}
	p := make(Profile, len(data)/rowBytes)
	for row := range slices.Chunk(data, rowBytes) {
		id := symbol.ID(binary.LittleEndian.Uint64(row))
		p[id] = max(p[id], Heat(row[idBytes]))
	}
	return p, err
}
