//go:build unix

package host

// This file makes the pipes, and lets the compiler reach them. LLVM wants two paths, which are usually
// named pipes. Those are easy to deadlock on and to leave behind, so ours are plain pipes behind links.

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// Clang's descriptors start here, clear of those that make and shells hand down.
const firstDescriptor = 100

// A channel is the pair of pipes of one decision point.
//
// The pipes have no names. Clang inherits them, and the BASE.in and BASE.out that it opens
// are links to /dev/fd. So an open never blocks or fails, nothing is left to remove, and the
// command line is the same each time, for ccache and -frecord-command-line.
type channel struct {
	questions, answers int // our ends
	out, in            int // clang's
	descriptors
	read, write func(fd int, p []byte) (int, error)
	ended       atomic.Bool
	drained     bool // whether Read has come to the end
}

// descriptors lists open files, to close them together.
type descriptors []int

// inherit returns a copy of fd that child processes get.
func (d *descriptors) inherit(fd int) (int, error) {
	inherited, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD, firstDescriptor)
	if err == nil {
		*d = append(*d, inherited)
	}
	return inherited, err
}

func (d *descriptors) close() {
	for _, fd := range *d {
		unix.Close(fd)
	}
}

// The ends of a pipe.
const readEnd, writeEnd = 0, 1

func (ch *channel) open() (err error) {
	ch.questions, ch.out, err = ch.pipe(readEnd, writeEnd)
	if err != nil {
		return err
	}
	ch.answers, ch.in, err = ch.pipe(writeEnd, readEnd)
	if err != nil {
		return err
	}
	// If we are killed, its questions still have a reader. SIGPIPE would end clang before it had removed its files.
	_, err = ch.inherit(ch.questions)
	return err
}

// pipe makes a pipe of which we keep one end, and children inherit the other.
func (ch *channel) pipe(ourEnd, theirEnd int) (ours, theirs int, err error) {
	var ends [2]int
	if err := unix.Pipe(ends[:]); err != nil {
		return 0, 0, err
	}
	defer unix.Close(ends[theirEnd])
	ours = ends[ourEnd]
	unix.CloseOnExec(ours)
	ch.descriptors = append(ch.descriptors, ours)
	theirs, err = ch.inherit(ends[theirEnd])
	return ours, theirs, err
}

// links returns the names by which clang opens the channels, each followed by the descriptor that it stands for.
func links(advisors []*advisor, channels []*channel) (pairs []string) {
	for i, a := range advisors {
		pairs = append(pairs, a.channelName()+".out", descriptorPath(channels[i].out))
		pairs = append(pairs, a.channelName()+".in", descriptorPath(channels[i].in))
	}
	return pairs
}

func writeLinks(dir string, pairs []string) (err error) {
	for pair := range slices.Chunk(pairs, 2) {
		err = errors.Join(err, os.Symlink(pair[1], filepath.Join(dir, pair[0])))
	}
	return err
}

func descriptorPath(fd int) string { return fmt.Sprint("/dev/fd/", fd) }

// end makes Read stop after what clang has sent. Closing would not do: a
// daemon that some launcher started may hold the pipe open for hours.
func (ch *channel) end() {
	ch.ended.Store(true)
	unix.Close(ch.in) // so that no answer can wait for a reader
	ch.descriptors = slices.DeleteFunc(ch.descriptors, func(fd int) bool { return fd == ch.in })
	unix.Write(ch.out, []byte{0})
}

// Read reads clang's questions.
func (ch *channel) Read(p []byte) (int, error) {
	if ch.drained {
		return 0, io.EOF
	}
	n, err := ch.read(ch.questions, p)
	// The zero byte from end cannot be part of a row: clang waits after each, so all that it can leave unread is text.
	if n > 0 && p[n-1] == 0 && ch.ended.Load() {
		ch.drained = true
		return n - 1, io.EOF
	}
	return max(n, 0), err
}

// Write sends clang an answer.
func (ch *channel) Write(p []byte) (int, error) { return ch.write(ch.answers, p) }

// drain reads to the end, so that nothing blocks on a pipe whose advisor has failed.
func (ch *channel) drain() { io.Copy(io.Discard, ch) }
