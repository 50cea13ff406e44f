// This file takes CPU profiles and counts allocations. A released binary tells neither, so each has a twin with one
// more file in its main package: the probe. The twin links the same compiled packages, so it costs little to build.

package main

import (
	"bytes"
	_ "embed"
	"log"
	"os"
	"strconv"

	"github.com/google/pprof/profile"
)

//go:embed testdata/probe.go
var probeSource []byte

// probed returns the path of a binary's twin.
func (e *experiment) probed(b build, p program) string {
	return must(e.compile(b, p, p.name+".probed", "-tags=measure_probe", "-ldflags=-s -w -checklinkname=0"))
}

// profiledSeconds is the CPU time that a profile covers, over as many runs as that takes.
const profiledSeconds = 5

// profile returns the path of a profile of the stock build, on other input than is timed. It is taken once and kept.
func (e *experiment) profile(p program) string {
	path := e.path("profiles", p.name+".pprof")
	if exists(path) {
		return path
	}
	w, partial := p.other(e), path+".partial"
	var parts []*profile.Profile
	for seconds := 0.0; seconds < profiledSeconds; {
		seconds += must(w.run(e.probed(stock, p), "MEASURE_PROFILE="+partial)).seconds
		parts = append(parts, must(profile.ParseData(must(os.ReadFile(partial)))))
		exitOn(os.Remove(partial))
	}
	var merged bytes.Buffer
	exitOn(must(profile.Merge(parts)).Write(&merged))
	save(path, merged.Bytes())
	log.Printf("profiled %s in %d runs", p.name, len(parts))
	return path
}

// allocations returns how many objects a build allocates on the timed workload.
func (e *experiment) allocations(b build, p program) float64 {
	path := e.path("allocations")
	must(p.timed(e).run(e.probed(b, p), "MEASURE_ALLOCS="+path))
	defer os.Remove(path)
	return must(strconv.ParseFloat(string(must(os.ReadFile(path))), 64))
}
