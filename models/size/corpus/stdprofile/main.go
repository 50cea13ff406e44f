// Stdprofile merges CPU profiles into one of the standard library alone, and writes it to standard output.
//
//	stdprofile PROFILE...
//
// Each profile counts as one second, however long it ran. A sample keeps its frames from the innermost up to
// the first that is foreign, that is, outside the standard library. So every call that is left really happened,
// and time in foreign code is dropped. The programs must have been built with -trimpath.
package main

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

// maxDepth is how many locations of a stack stay. The compiler's PGO reads two. The rest tell
// which code of the library is behind the time in the runtime.
const maxDepth = 6

func main() {
	std := strings.Fields(string(sample.Must(exec.Command("go", "list", "std").Output())))
	var profiles []*profile.Profile
	for _, path := range os.Args[1:] {
		p := sample.Must(profile.ParseData(sample.Must(os.ReadFile(path))))
		profiles = append(profiles, onlyStd(p, std))
	}
	// Merging joins equal stacks, and leaves out what no sample refers to.
	sample.Check(sample.Must(profile.Merge(profiles)).Write(os.Stdout))
}

// onlyStd returns the part of a profile that lies in the packages std, with no addresses, mappings, labels or dates.
func onlyStd(p *profile.Profile, std []string) *profile.Profile {
	const countColumn = 0
	cpu := &profile.ValueType{Type: "cpu", Unit: "nanoseconds"}
	part := &profile.Profile{SampleType: []*profile.ValueType{cpu}, PeriodType: cpu}
	var total int64
	for _, s := range p.Sample {
		total += s.Value[countColumn]
	}
	for _, l := range p.Location {
		l.Address, l.Mapping = 0, nil
	}
	for _, f := range p.Function {
		f.Name, f.SystemName = withoutForeignTypes(f.Name), ""
	}

	isForeign := func(line profile.Line) bool { return !isStd(line.Function.Name, std) }
	lastID := uint64(len(p.Location))
	for _, s := range p.Sample {
		if slices.ContainsFunc(s.Location, inProfiler) {
			continue
		}
		var stack []*profile.Location
		for _, l := range s.Location[:min(len(s.Location), maxDepth)] {
			foreign := slices.IndexFunc(l.Line, isForeign)
			if foreign == 0 || len(l.Line) == 0 {
				break
			}
			if foreign > 0 { // the frames before it are inlined in foreign code
				lastID++
				stack = append(stack, &profile.Location{ID: lastID, Line: l.Line[:foreign]})
				break
			}
			stack = append(stack, l)
		}
		if len(stack) > 0 {
			weight := s.Value[countColumn] * int64(time.Second) / total
			part.Sample = append(part.Sample, &profile.Sample{Location: stack, Value: []int64{weight}})
		}
	}
	return part
}

func inProfiler(l *profile.Location) bool {
	return slices.ContainsFunc(l.Line, func(line profile.Line) bool {
		return strings.HasPrefix(line.Function.Name, "runtime/pprof.") || line.Function.Name == "main.usedTime"
	})
}

var (
	packagePrefix = regexp.MustCompile(`^((?:vendor/golang\.org/)?[\w/]+)\.`)
	// The profiler makes up frames such as runtime._System for stacks that it cannot read, and preemption looks like a call.
	falseFrame  = regexp.MustCompile(`^runtime\.(_[A-Z]|asyncPreempt$)`)
	foreignType = regexp.MustCompile(`\[.*(\.\w+/|\bmain\.).*\]`)
)

func isStd(function string, std []string) bool {
	if !strings.Contains(function, ".") {
		return slices.Contains(assemblyBodies, function)
	}
	match := packagePrefix.FindStringSubmatch(function)
	return match != nil && slices.Contains(std, match[1]) && !falseFrame.MatchString(function)
}

// assemblyBodies are the hot routines of the runtime whose names have no package.
var assemblyBodies = []string{"aeshashbody", "cmpbody", "countbody", "gcWriteBarrier", "gogo", "indexbody", "indexbytebody", "memeqbody"}

// withoutForeignTypes elides a generic function's type arguments if they name a foreign package.
func withoutForeignTypes(function string) string {
	return foreignType.ReplaceAllString(function, "[...]")
}
