// profile.sh adds this file to a training program, which then writes a CPU profile to the path in its first argument.

package main

import (
	"io"
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
	"time"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

const (
	profiledTime = 750 * time.Millisecond // of the CPU, at least
	samplingRate = 1000                   // Linux gives no more than its tick rate, often 250
)

func init() {
	// An initializer is locked to its thread, which would change what the scheduler does.
	go profileMain()
	select {}
}

func profileMain() {
	out := sample.Must(os.Create(os.Args[1]))
	runtime.SetCPUProfileRate(samplingRate) // pprof then warns that it cannot set its own
	sample.Check(pprof.StartCPUProfile(out))
	for usedTime() < profiledTime {
		sample.Must(os.Stdin.Seek(0, io.SeekStart))
		main()
	}
	pprof.StopCPUProfile()
	sample.Check(out.Close())
	os.Exit(0)
}

func usedTime() time.Duration {
	var usage syscall.Rusage
	sample.Check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
