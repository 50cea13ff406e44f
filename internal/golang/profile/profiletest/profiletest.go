// Package profiletest makes CPU profiles for tests.
package profiletest

import (
	"bytes"
	"strconv"
	"strings"

	pprof "github.com/google/pprof/profile"
)

// Encode returns a profile with one sample for each stack. A stack names its frames from the
// innermost, with spaces between them. In "f<g h", f is inlined in g, which h has called.
// Every function starts on line 1. A frame is on that line too, unless it is written as in "g:3".
func Encode(stacks ...string) []byte {
	p := &pprof.Profile{SampleType: []*pprof.ValueType{{Type: "samples", Unit: "count"}}}
	for _, stack := range stacks {
		sample := &pprof.Sample{Value: []int64{1}}
		for frame := range strings.FieldsSeq(stack) {
			location := &pprof.Location{ID: uint64(len(p.Location) + 1)}
			for name := range strings.SplitSeq(frame, "<") {
				name, number, _ := strings.Cut(name, ":")
				line, _ := strconv.ParseInt(number, 10, 64)
				f := &pprof.Function{ID: uint64(len(p.Function) + 1), Name: name, StartLine: 1}
				p.Function = append(p.Function, f)
				location.Line = append(location.Line, pprof.Line{Function: f, Line: max(line, 1)})
			}
			p.Location, sample.Location = append(p.Location, location), append(sample.Location, location)
		}
		p.Sample = append(p.Sample, sample)
	}
	var out bytes.Buffer
	p.Write(&out) // a buffer cannot fail
	return out.Bytes()
}
