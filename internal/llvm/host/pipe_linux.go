package host

// This file has two things that only Linux allows: system calls that bypass Go's
// scheduler, and a path to a folder that goes through a file descriptor.

import (
	"io/fs"
	"math"
	"runtime"
	"runtime/debug"
	"unsafe"

	"golang.org/x/sys/unix"
)

// When a thread blocks in a system call, Go's scheduler takes its processor away, and then polls
// every 20 µs for more such threads. With a question every 200 µs that triples the context switches
// and the cost of a decision. So the pipes use raw calls, of which the scheduler is not told.

// allowRawCalls lets n goroutines block in rawRead and rawWrite until restore is called.
//
// Each holds on to a processor and cannot be stopped, so there must be a processor to spare, and
// no garbage collection. A question allocates nothing, and reading a module takes about 10 KB for each function.
func allowRawCalls(n int) (restore func()) {
	runtime.GOMAXPROCS(n + 1) // which also ends the runtime's own changes to it
	limit := debug.SetMemoryLimit(math.MaxInt64)
	percent := debug.SetGCPercent(-1)
	return func() {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(limit)
	}
}

func rawRead(fd int, p []byte) (int, error)  { return transfer(unix.SYS_READ, fd, p) }
func rawWrite(fd int, p []byte) (int, error) { return transfer(unix.SYS_WRITE, fd, p) }

func transfer(call uintptr, fd int, p []byte) (int, error) {
	n, _, errno := unix.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// shareFolder returns a path by which clang reaches a folder. It names only a descriptor, so it
// is the same for every user and every call, and tells nothing of this machine.
func (d *descriptors) shareFolder(dir string) (string, error) {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	defer unix.Close(fd)
	inherited, err := d.inherit(fd)
	return descriptorPath(inherited), err
}
