//go:build measure_probe

// This file joins a program's main package. At exit it leaves a CPU profile or a count of allocations
// in the file that the environment names. Its names are long, so that they clash with none of the program's.

package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	_ "unsafe" // for linkname
)

// The runtime's exit hooks run whether main returns or calls os.Exit.
type measureProbeHook struct {
	run       func()
	onFailure bool
}

//go:linkname measureProbeAtExit internal/runtime/exithook.Add
func measureProbeAtExit(measureProbeHook)

func init() {
	create := func(variable string) *os.File {
		file, err := os.Create(os.Getenv(variable))
		if err != nil {
			panic(err)
		}
		return file
	}
	if os.Getenv("MEASURE_PROFILE") != "" {
		runtime.SetCPUProfileRate(1000) // Linux gives no more than its tick rate, often 250
		pprof.StartCPUProfile(create("MEASURE_PROFILE"))
		measureProbeAtExit(measureProbeHook{run: pprof.StopCPUProfile})
	} else {
		file := create("MEASURE_ALLOCS")
		measureProbeAtExit(measureProbeHook{run: func() {
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			file.WriteString(strconv.FormatUint(stats.Mallocs, 10))
		}})
	}
}
