//go:build unix

package interactive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// fifos is the compiler's end of both pipes.
type fifos struct {
	in, out *os.File
	answers bool // whether the host has been seen to write
}

// retryInterval is how often to look whether the host has opened its end.
const retryInterval = 2 * time.Millisecond

// connect opens without blocking, as a blocked open notices neither ctx nor the host's death.
func connect(ctx context.Context, base string) (io.ReadWriteCloser, error) {
	in, err := open(base+".in", unix.O_RDONLY)
	if err != nil {
		return nil, err
	}
	for {
		out, err := open(base+".out", unix.O_WRONLY)
		switch {
		case err == nil:
			return &fifos{in: in, out: out}, nil
		case !errors.Is(err, unix.ENXIO): // which means that nobody reads it yet
		case ctx.Err() != nil:
			err = fmt.Errorf("interactive: no host has opened %s.out: %w", base, ctx.Err())
		case hungUp(in, retryInterval):
			err = fmt.Errorf("interactive: %w before it opened %s.out", ErrHostGone, base)
		default:
			continue
		}
		in.Close()
		return nil, err
	}
}

// open returns a file whose reads and writes block in the kernel, which is quicker than Go's poller.
func open(path string, mode int) (*os.File, error) {
	fd, err := unix.Open(path, mode|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err == nil {
		err = unix.SetNonblock(fd, false)
	}
	if err != nil {
		return nil, fmt.Errorf("interactive: cannot open the host's pipe %s: %w", path, err)
	}
	return os.NewFile(uintptr(fd), path), nil
}

// hungUp waits a while for the other end of a pipe to be opened and closed again.
func hungUp(f *os.File, wait time.Duration) bool {
	fds := []unix.PollFd{{Fd: int32(f.Fd())}}
	n, _ := unix.Poll(fds, int(wait.Milliseconds()))
	return n > 0
}

func (f *fifos) Read(p []byte) (int, error) {
	// A pipe that the host has yet to open reads as if it had been closed, so wait for a sign on either.
	for !f.answers {
		fds := []unix.PollFd{{Fd: int32(f.in.Fd()), Events: unix.POLLIN}, {Fd: int32(f.out.Fd())}}
		const forever = -1
		_, err := unix.Poll(fds, forever)
		f.answers = err != unix.EINTR
	}
	return f.in.Read(p)
}

func (f *fifos) Write(p []byte) (int, error) { return f.out.Write(p) }

func (f *fifos) Close() error { return errors.Join(f.out.Close(), f.in.Close()) }
