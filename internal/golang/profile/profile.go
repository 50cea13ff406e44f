// Package profile works out from CPU profiles which code must stay fast, and what the compiler's own PGO needs of them.
//
// It streams each file's samples (pprof.go) into two sums. One is the time in each function, package and call edge, from
// which it marks the hot ones (tally.go). The other is the weight of each call, for the compiler (pgo.go).
// The result is small and is cached, so a large profile is read only once.
package profile

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/cache"
	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
)

// A Profile is what a build needs of some CPU profiles.
type Profile struct {
	Files []string
	// Hashes has the SHA-256 of each file, in sorted order.
	Hashes []string
	Heat   wire.Profile
	// Witnesses has the functions that tell this program from others, and so show whether the profile fits a build.
	// Each has the share of the samples in which it was the innermost such function.
	Witnesses map[symbol.ID]float64
	// Calls is empty unless a profile says on which lines its functions start, as Go's do.
	Calls []WeightedCall
	// Time is the sum of the samples, in the unit of the calls' weights.
	Time float64
}

// MaxSize is the size in bytes of the largest profile, after decompression.
const MaxSize = 128 << 20

// Read merges the profiles in some files. For no files it returns nil.
func Read(paths []string) (*Profile, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	var profiles []*Profile
	for _, path := range paths {
		data, err := files.Read(path, MaxSize)
		if err != nil {
			return nil, err
		}
		p, err := Decode(path, data)
		if err != nil {
			return nil, err
		}
		profiles = append(profiles, p)
	}
	return merge(profiles), nil
}

// merge lets each profile count alike however long it ran, so a brief workload keeps its own hot code.
func merge(profiles []*Profile) *Profile {
	if len(profiles) == 1 {
		return profiles[0]
	}
	merged := &Profile{Heat: make(wire.Profile), Witnesses: make(map[symbol.ID]float64)}
	longest := 0.0
	for _, p := range profiles {
		merged.Files = append(merged.Files, p.Files...)
		longest = max(longest, p.Time)
	}
	// Sums are rounded, and the order of the flags must not change the binary.
	slices.SortFunc(profiles, func(a, b *Profile) int { return slices.Compare(a.Hashes, b.Hashes) })
	for _, p := range profiles {
		merged.Hashes = append(merged.Hashes, p.Hashes...)
		merged.Time += longest
		for id, heat := range p.Heat {
			merged.Heat[id] = max(merged.Heat[id], heat)
		}
		for id, share := range p.Witnesses {
			merged.Witnesses[id] += share / float64(len(profiles))
		}
		for _, c := range p.Calls {
			merged.Calls = append(merged.Calls, WeightedCall{c.Call, c.Weight * longest / p.Time})
		}
	}
	merged.Calls = heaviest(merged.Calls)
	return merged
}

// Decode is [Read] for the contents of one file. The result is cached.
func Decode(name string, data []byte) (*Profile, error) {
	build, err := cache.ThisBuild()
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(data)
	hash := hex.EncodeToString(sum[:])
	encoded, err := cache.Bytes(cache.NewKey("profile", build, hash), func() ([]byte, error) {
		p, err := parse(data)
		if err != nil {
			return nil, fmt.Errorf("%s is not a CPU profile in pprof's format: %w", name, err)
		}
		return wire.Encode(p), nil
	})
	p, err := wire.Decode[Profile](encoded, err)
	p.Files, p.Hashes = []string{name}, []string{hash}
	return &p, err
}

// parse reads one profile, which may be compressed.
func parse(data []byte) (_ *Profile, err error) {
	defer graph.Recover(&err)
	if zipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		data, err = io.ReadAll(io.LimitReader(zipped, MaxSize+1))
		if err != nil {
			return nil, err
		}
	}
	if len(data) > MaxSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", MaxSize>>20)
	}
	if len(data) == 0 {
		return nil, fmt.Errorf("it is empty, so %w", ErrNoSamples)
	}
	file := decodePprof(data)
	column, err := file.cpuColumn()
	if err != nil {
		return nil, err
	}
	t, calls := newTally(file.functions), make(callWeights)
	file.samples(column, func(stack []*location, time float64) {
		t.addFunctions(stack, time)
		calls.add(stack, time)
	})
	file.samples(column, t.addEdges)
	p := t.profile()
	if len(p.Heat) == 0 {
		return nil, ErrNoSamples
	}
	p.Time = t.total
	p.markIdle(file)
	if slices.ContainsFunc(file.functions, func(f *function) bool { return f.startLine != 0 }) {
		p.Calls = calls.heaviest()
	}
	return p, nil
}

// markIdle reads the column in which a policy's profile has one sample for each function that is known to hardly run.
func (p *Profile) markIdle(file *pprofFile) {
	column := slices.Index(file.sampleTypes, "idle")
	if column < 0 {
		return
	}
	file.samples(column, func(stack []*location, _ float64) {
		for _, l := range stack {
			id := l.frames[0].id
			p.Heat[id] = max(p.Heat[id], wire.Idle)
		}
	})
}

// ErrNoSamples is the error for a profile that says nothing.
var ErrNoSamples = errors.New("it has no samples in a named function")

// perf_to_profile names two columns after each of perf's events, as in cycles:u_sample and cpu_core/cycles/P_event.
// The second weighs each sample by its period.
var perfColumn = regexp.MustCompile(`^(\w+/)?((cpu-|ref-)?cycles|cpu-clock|task-clock|instructions)([:/].*)?_(sample|event)$`)

// cpuColumn returns the index of the samples' value that measures the CPU's time.
func (p *pprofFile) cpuColumn() (int, error) {
	for i, kind := range p.sampleTypes {
		if kind == "cpu" || kind == "cpu-time" {
			return i, nil
		}
	}
	for _, suffix := range []string{"_event", "_sample"} {
		for i, kind := range p.sampleTypes {
			if perfColumn.MatchString(kind) && strings.HasSuffix(kind, suffix) {
				return i, nil
			}
		}
	}
	// Wall-clock profilers count "samples" too, of goroutines that wait as well as of those that run.
	for _, kind := range append([]string{p.periodType}, p.sampleTypes...) {
		kind = strings.ToLower(kind)
		if strings.Contains(kind, "wall") || strings.Contains(kind, "off") || kind == "time" && p.periodType != "cpu" {
			return 0, fmt.Errorf("it measures wall-clock time (%.40q), in which code that waits looks hot", kind)
		}
	}
	column := slices.Index(p.sampleTypes, "samples")
	if column < 0 {
		return 0, fmt.Errorf("it measures %.200q", strings.Join(p.sampleTypes, ", "))
	}
	return column, nil
}

// Check compares the profile with the functions of a build. It returns an error if it has
// almost nothing to do with them, and otherwise a warning if much of it is stale.
func (p *Profile) Check(built map[symbol.ID]bool) (warning string, err error) {
	var found, all float64
	for _, id := range slices.Sorted(maps.Keys(p.Witnesses)) {
		all += p.Witnesses[id]
		if built[id] {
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
