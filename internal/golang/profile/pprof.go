package profile

import (
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/protobuf"
)

// This file reads pprof's format, profile.proto. The samples are nearly all of a large profile, so they stay
// encoded and are visited one at a time. pprof's own library would take fifteen times the file's size in memory.

// The numbers of the fields that matter here.
const (
	profileSampleType = 1
	profileSample     = 2
	profileLocation   = 4
	profileFunction   = 5
	profileString     = 6
	profilePeriodType = 11

	valueTypeType = 1

	sampleLocation = 1
	sampleValue    = 2

	locationID   = 1
	locationLine = 4

	lineFunction = 1
	lineNumber   = 2

	functionID        = 1
	functionName      = 2
	functionFile      = 4
	functionStartLine = 5
)

// A pprofFile is a profile with all but its samples decoded. Bad input fails through [graph.Failf].
type pprofFile struct {
	message     protobuf.Message
	sampleTypes []string
	periodType  string
	functions   []*function
	locations   map[int64]*location
}

// A location is a return address. All but the last of its frames are inlined in that one.
type location struct{ frames []frame }

type frame struct {
	*function
	line int64
}

// maxDepth is how many frames of a stack count, from the innermost. Go's profiler keeps 128.
const maxDepth = 1024

func decodePprof(message protobuf.Message) *pprofFile {
	var table []string
	for text := range message.Messages(profileString) {
		table = append(table, string(text))
	}
	text := func(m protobuf.Message, field protobuf.Field) string {
		index := m.Int(field)
		if index < 0 || index >= int64(len(table)) {
			graph.Failf(protobuf.Corrupt)
		}
		return table[index]
	}

	p := &pprofFile{message: message, locations: make(map[int64]*location)}
	for m := range message.Messages(profileSampleType) {
		p.sampleTypes = append(p.sampleTypes, text(m, valueTypeType))
	}
	p.periodType = text(message.Message(profilePeriodType), valueTypeType)
	functions := map[int64]*function{0: unnamed}
	for m := range message.Messages(profileFunction) {
		f := newFunction(text(m, functionName), text(m, functionFile), m.Int(functionStartLine))
		functions[m.Int(functionID)] = f
		p.functions = append(p.functions, f)
	}
	for m := range message.Messages(profileLocation) {
		p.locations[m.Int(locationID)] = decodeLocation(m, functions)
	}
	return p
}

func decodeLocation(m protobuf.Message, functions map[int64]*function) *location {
	l := new(location)
	for line := range m.Messages(locationLine) {
		f, ok := functions[line.Int(lineFunction)]
		if !ok {
			graph.Failf("it has no function %d", line.Int(lineFunction))
		}
		if len(l.frames) < maxDepth {
			l.frames = append(l.frames, frame{f, line.Int(lineNumber)})
		}
	}
	if len(l.frames) == 0 {
		l.frames = []frame{{function: unnamed}}
	}
	return l
}

// samples visits each stack, innermost first, that has a positive value in a column.
func (p *pprofFile) samples(column int, visit func(stack []*location, value float64)) {
	var stack []*location
	for sample := range p.message.Messages(profileSample) {
		values := sample.Ints(sampleValue)
		if len(values) != len(p.sampleTypes) {
			graph.Failf("a sample has %d values, not %d", len(values), len(p.sampleTypes))
		}
		stack = stack[:0]
		depth := 0
		for _, id := range sample.Ints(sampleLocation) {
			l, ok := p.locations[id]
			if !ok {
				graph.Failf("it has no location %d", id)
			}
			depth += len(l.frames)
			if depth > maxDepth {
				break
			}
			stack = append(stack, l)
		}
		if values[column] > 0 {
			visit(stack, float64(values[column]))
		}
	}
}
