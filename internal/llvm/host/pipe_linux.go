package host

// This file has two things that only Linux allows: system calls that bypass Go's
// scheduler, and a path to a folder that goes through a file descriptor.

import (
	"io/fs"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// When a thread blocks in a system call, Go's scheduler takes its processor away, and then polls
// every 20 µs for more such threads. With a question every 200 µs that triples the context switches
// and the cost of a decision. So the pipes use raw calls, of which the scheduler is not told.

// allowRawCalls lets n goroutines block in rawRead. Each holds on to a processor, so there must be one to spare.
func allowRawCalls(n int) {
	runtime.GOMAXPROCS(n + 1) // which also ends the runtime's own changes to it
}

// rawRead waits for data in ppoll, which a signal ends, and not in read, which would be restarted.
// So the scheduler can always get the processor back, for a collection or for a goroutine that waits for it.
func rawRead(fd int, p []byte) (int, error) {
	const patience = 100 * time.Millisecond
	pipe := unix.PollFd{Fd: int32(fd), Events: unix.POLLIN}
	for {
		timeout := unix.NsecToTimespec(int64(patience))
		ready, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&pipe)), 1, uintptr(unsafe.Pointer(&timeout)), 0, 0, 0)
		if errno != unix.EINTR && ready != 0 {
			return transfer(unix.SYS_READ, fd, p)
		}
		runtime.Gosched()
	}
}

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
