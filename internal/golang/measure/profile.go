package main

import (
	"encoding/json"
	"os"
	"path/filepath"
)

// profiler makes any program that imports it write a CPU profile beside its binary.
const profiler = `package selfprofile

import (
	"internal/runtime/exithook"
	"os"
	"runtime/pprof"
)

func init() {
	f, err := os.Create(os.Args[0] + ".pprof")
	if err != nil {
		panic(err)
	}
	pprof.StartCPUProfile(f)
	exithook.Add(exithook.Hook{F: pprof.StopCPUProfile})
}
`

// takeProfiles runs stock builds on the workloads' other inputs, and returns the folder of their profiles.
// The programs' own source cannot be overlaid, so the profiler comes in through a package that they all import.
func takeProfiles(dir string) string {
	replace := make(map[string]string)
	add := func(pkg, source string) {
		path := filepath.Join(dir, filepath.Base(pkg)+".go")
		must(0, os.WriteFile(path, []byte(source), 0o666))
		replace[goSource(pkg+"/selfprofile.go")] = path
	}
	add("internal/selfprofile", profiler)
	add("flag", "package flag\nimport _ \"internal/selfprofile\"\n")
	overlay := filepath.Join(dir, "overlay.json")
	must(0, os.WriteFile(overlay, must(json.Marshal(map[string]any{"Replace": replace})), 0o666))

	profiled := build(filepath.Join(dir, "profiled"), nil, "-overlay", overlay, "tool")
	for _, w := range workloads() {
		if _, err := os.Stat(filepath.Join(profiled, w.program+".pprof")); err != nil {
			w.other.run(filepath.Join(profiled, w.program))
		}
	}
	return profiled
}
