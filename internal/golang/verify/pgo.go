package verify

// A profile that the user gives to mlpolicy also turns on Go's own PGO. Stock then means the compiler with that
// profile, so this file hands the go command the same calls that the policy's build gave to the compiler.

import (
	"bytes"
	"debug/buildinfo"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/mlpolicy/mlpolicy/internal/golang/profile"
)

// stockProfile returns the flags that give the stock build the PGO that our binary had.
func (b *builder) stockProfile(p *profile.Profile, ourPath string) ([]string, error) {
	if p == nil || len(p.Calls) == 0 {
		return nil, nil
	}
	built, err := buildinfo.ReadFile(ourPath)
	if err != nil {
		return nil, err
	}
	// A default.pgo or a -pgo flag comes first, and applies to both builds by itself.
	if slices.ContainsFunc(built.Settings, func(s debug.BuildSetting) bool { return s.Key == "-pgo" }) {
		return nil, nil
	}
	var encoded bytes.Buffer
	if err := callsAsPprof(p).Write(&encoded); err != nil {
		return nil, err
	}
	path := filepath.Join(b.scratch, "profile.pprof")
	return []string{"-pgo=" + path}, os.WriteFile(path, encoded.Bytes(), 0o666)
}

// callsAsPprof returns a CPU profile with a sample of two frames for each call.
func callsAsPprof(p *profile.Profile) *pprof.Profile {
	out := &pprof.Profile{SampleType: []*pprof.ValueType{{Type: "samples", Unit: "count"}}}
	// PGO knows a call by its distance from the start of its function, so any start will do.
	const startLine = 1
	location := func(name string, offset int64) *pprof.Location {
		id := uint64(len(out.Location) + 1)
		function := &pprof.Function{ID: id, Name: name, StartLine: startLine}
		out.Function = append(out.Function, function)
		out.Location = append(out.Location, &pprof.Location{ID: id, Line: []pprof.Line{{Function: function, Line: startLine + offset}}})
		return out.Location[id-1]
	}
	// The weights are scaled as for the compiler, whose sums are integers.
	const maxWeight = 1 << 45
	scale := min(1, maxWeight/p.Calls[0].Weight)
	for _, c := range p.Calls {
		stack := []*pprof.Location{location(c.Callee, 0), location(c.Caller, int64(c.Offset))}
		out.Sample = append(out.Sample, &pprof.Sample{Location: stack, Value: []int64{int64(math.Ceil(scale * c.Weight))}})
	}
	return out
}
