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
	// The locations, by ID. Most profiles number them from 1.
	dense  []*location
	sparse map[uint64]*location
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
	// A table may follow what refers to it.
	tables := make(map[protobuf.Field][]protobuf.Message)
	for field, value := range message.Fields() {
		if field != profileSample {
			tables[field] = append(tables[field], value)
		}
	}
	table := tables[profileString]
	text := func(m protobuf.Message, field protobuf.Field) string {
		index := m.Int(field)
		if index < 0 || index >= int64(len(table)) {
			graph.Failf(protobuf.Corrupt)
		}
		return string(table[index])
	}

	p := &pprofFile{message: message, sparse: make(map[uint64]*location)}
	for _, m := range tables[profileSampleType] {
		p.sampleTypes = append(p.sampleTypes, text(m, valueTypeType))
	}
	for _, m := range tables[profilePeriodType] {
		p.periodType = text(m, valueTypeType)
	}
	functions := map[int64]*function{0: unnamed}
	for _, m := range tables[profileFunction] {
		f := newFunction(text(m, functionName), text(m, functionFile), m.Int(functionStartLine))
		functions[m.Int(functionID)] = f
		p.functions = append(p.functions, f)
	}
	p.dense = make([]*location, 1+len(tables[profileLocation]))
	for _, m := range tables[profileLocation] {
		id, l := uint64(m.Int(locationID)), decodeLocation(m, functions)
		if id < uint64(len(p.dense)) {
			p.dense[id] = l
		} else {
			p.sparse[id] = l
		}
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

func (p *pprofFile) location(id uint64) *location {
	if id < uint64(len(p.dense)) && p.dense[id] != nil {
		return p.dense[id]
	}
	if p.sparse[id] == nil {
		graph.Failf("it has no location %d", id)
	}
	return p.sparse[id]
}

// samples visits each stack, innermost first, that has a positive value in a column.
func (p *pprofFile) samples(column int, visit func(stack []*location, value float64)) {
	var ids, values []int64
	var stack []*location
	for sample := range p.message.Messages(profileSample) {
		ids, values, stack = ids[:0], values[:0], stack[:0]
		for field, data := range sample.Fields() {
			switch field {
			case sampleLocation:
				ids = protobuf.AppendInts(ids, data)
			case sampleValue:
				values = protobuf.AppendInts(values, data)
			}
		}
		if len(values) != len(p.sampleTypes) {
			graph.Failf("a sample has %d values, not %d", len(values), len(p.sampleTypes))
		}
		depth := 0
		for _, id := range ids {
			l := p.location(uint64(id))
			depth += len(l.frames)
			if depth > maxDepth {
				break
			}
			stack = append(stack, l)
		}
		if value := values[column]; value > 0 {
			visit(stack, float64(value))
		}
	}
}
