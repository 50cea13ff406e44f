// Package profiletest makes CPU profiles for tests.
package profiletest

import (
	"bytes"
	"strings"

	pprof "github.com/google/pprof/profile"
)

// Encode returns a profile with one sample for each stack. A stack names its frames from the
// innermost, with spaces between them. In "f<g h", f is inlined in g, which h has called.
func Encode(stacks ...string) []byte {
	p := &pprof.Profile{SampleType: []*pprof.ValueType{{Type: "samples", Unit: "count"}}}
	for _, stack := range stacks {
		sample := &pprof.Sample{Value: []int64{1}}
		for frame := range strings.FieldsSeq(stack) {
			location := &pprof.Location{ID: uint64(len(p.Location) + 1)}
			for name := range strings.SplitSeq(frame, "<") {
				f := &pprof.Function{ID: uint64(len(p.Function) + 1), Name: name}
				p.Function, location.Line = append(p.Function, f), append(location.Line, pprof.Line{Function: f})
			}
			p.Location, sample.Location = append(p.Location, location), append(sample.Location, location)
		}
		p.Sample = append(p.Sample, sample)
	}
	var out bytes.Buffer
	p.Write(&out) // a buffer cannot fail
	return out.Bytes()
}
