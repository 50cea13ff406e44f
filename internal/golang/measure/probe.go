package main

import (
	"bytes"
	_ "embed"
	"log"
	"os"
	"strconv"

	"github.com/google/pprof/profile"
)

// A released binary tells neither where its time goes nor how much it allocates. So each has a twin, with one
// more file in its main package: the probe. The twin links the same compiled packages, so it costs little to build.

//go:embed testdata/probe.go
var probeSource []byte

func (e *experiment) probed(b build, p program) string { return e.binary(b, p) + ".probed" }

func (e *experiment) compileProbed(b build, p program) {
	exitOn(e.compile(b, p, e.probed(b, p), "-tags=measure_probe", "-ldflags=-s -w -checklinkname=0"))
}

func (e *experiment) profile(p program) string { return e.path("profiles", p.name+".pprof") }

// profiledSeconds is the CPU time that a profile covers, over as many runs as that takes.
const profiledSeconds = 5

func (e *experiment) takeProfiles() {
	for _, p := range e.programs {
		if exists(e.profile(p)) {
			continue
		}
		e.compileProbed(stock, p)
		w, path := p.other(e), e.profile(p)+".part"
		var parts []*profile.Profile
		for seconds := 0.0; seconds < profiledSeconds; {
			seconds += must(w.run(e.probed(stock, p), "MEASURE_PROFILE="+path)).seconds
			parts = append(parts, must(profile.ParseData(must(os.ReadFile(path)))))
			exitOn(os.Remove(path))
		}
		var merged bytes.Buffer
		exitOn(must(profile.Merge(parts)).Write(&merged))
		exitOn(os.WriteFile(e.profile(p), merged.Bytes(), 0o666))
		log.Printf("profiled %s in %d runs", p.name, len(parts))
	}
}

func (e *experiment) printAllocations() {
	t := e.newTable("Stock allocations", "%.0f")
	for _, p := range e.programs {
		w := p.timed(e)
		want := must(w.run(e.binary(stock, p))).output
		var counts []float64
		for _, b := range e.builds {
			path := e.probed(b, p) + ".allocs"
			must(w.runExpecting(want, e.probed(b, p), "MEASURE_ALLOCS="+path))
			counts = append(counts, must(strconv.ParseFloat(string(must(os.ReadFile(path))), 64)))
			exitOn(os.Remove(path))
		}
		t.addRow(p.name, counts[0], againstFirst(counts))
	}
	t.finish()
}
