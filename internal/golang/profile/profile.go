// Package profile works out from CPU profiles which code must stay fast.
package profile

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/mlpolicy/mlpolicy/internal/cache"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// A Profile is what a build needs of some CPU profiles.
type Profile struct {
	Files []string `json:"-"`
	Heat  wire.Profile
	// Witnesses gives each function's share of the samples that can tell this program from others.
	Witnesses map[symbol.ID]float64
}

// MaxSize is the size in bytes of the largest profile, after decompression.
const MaxSize = 128 << 20

// Read merges the profiles in some files. Each counts alike however long it ran, so a brief
// workload keeps its own hot code. For no files it returns nil.
func Read(paths []string) (*Profile, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	merged := &Profile{Files: paths, Heat: make(wire.Profile), Witnesses: make(map[symbol.ID]float64)}
	for _, path := range paths {
		p, err := readFile(path)
		if err != nil {
			return nil, err
		}
		for id, heat := range p.Heat {
			merged.Heat[id] = max(merged.Heat[id], heat)
		}
		for id, share := range p.Witnesses {
			merged.Witnesses[id] += share / float64(len(paths))
		}
	}
	return merged, nil
}

// readFile goes through the cache, as under -toolexec each compiler process comes here.
func readFile(path string) (*Profile, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := readAll(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	build, err := cache.ThisBuild()
	if err != nil {
		return nil, err
	}
	digest, err := cache.Bytes(cache.NewKey("profile", build, string(data)), func() ([]byte, error) {
		p, err := parse(data)
		if err != nil {
			return nil, fmt.Errorf("%s is not a CPU profile in pprof's format: %w", path, err)
		}
		return json.Marshal(p)
	})
	if err != nil {
		return nil, err
	}
	p := new(Profile)
	return p, json.Unmarshal(digest, p)
}

func readAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if len(data) > MaxSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", MaxSize>>20)
	}
	return data, err
}

func parse(data []byte) (*Profile, error) {
	if zipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		if data, err = readAll(zipped); err != nil {
			return nil, err
		}
	}
	p, err := pprof.ParseUncompressed(data)
	if err == nil {
		err = p.CheckValid()
	}
	if err != nil {
		return nil, fmt.Errorf("%.200s", err)
	}
	var kinds []string
	for _, t := range p.SampleType {
		kinds = append(kinds, t.Type)
	}
	column := max(slices.Index(kinds, "cpu"), slices.Index(kinds, "samples"))
	if column < 0 {
		return nil, fmt.Errorf("it measures %.200q", strings.Join(kinds, ", "))
	}
	t := newTally(p.Function)
	for _, s := range p.Sample {
		t.add(s.Location, float64(s.Value[column]))
	}
	if len(t.funcs) == 0 {
		return nil, errors.New("it has no samples in a named function")
	}
	return t.profile(), nil
}

// Check compares the profile with the functions of a build. It returns an error if it has
// almost nothing to do with them, and otherwise a warning if much of it is stale.
func (p *Profile) Check(built map[symbol.ID]bool) (warning string, err error) {
	var found, all float64
	for _, id := range slices.Sorted(maps.Keys(p.Witnesses)) {
		if all += p.Witnesses[id]; built[id] {
			found += p.Witnesses[id]
		}
	}
	const almostNothing, stale = 0.05, 0.5
	if found >= stale*all {
		return "", nil
	}
	warning = fmt.Sprintf("only %.0f%% of the time in %s is in functions of this build", 100*found/all, strings.Join(p.Files, " and "))
	if found < almostNothing*all {
		return "", fmt.Errorf("%s: it matches almost nothing, so take a profile of this program", warning)
	}
	return warning, nil
}
