package logger

import (
	"bytes"
	"io"
	"sync"
)

// A window is a read buffer that lends out its bytes. Unlike a bufio.Reader it grows,
// and only as data arrives, so a header that promises huge rows costs nothing.
type window struct {
	from    io.Reader
	buf     []byte
	start   int   // of the unread bytes in buf
	dropped int64 // bytes of the input before buf
	err     error
}

// A window starts small for the many short logs, and doubles up to a size that stays in the L2 cache.
const (
	firstWindow  = 16 << 10
	steadyWindow = 128 << 10
)

// spareBuffers holds the buffers of windows that have been read to their end. A build leaves
// thousands of short logs, and a new buffer for each would take longer than reading its rows.
var spareBuffers sync.Pool

func newWindow(from io.Reader) window {
	if spare, ok := spareBuffers.Get().(*[]byte); ok {
		return window{from: from, buf: *spare}
	}
	return window{from: from}
}

// release gives up the buffer. None of the bytes that it has lent out may still be in use.
func (w *window) release() {
	if spare := w.buf[:0]; cap(spare) <= steadyWindow {
		spareBuffers.Put(&spare)
	}
	w.dropped, w.buf, w.start = w.offset(), nil, 0
}

func (w *window) unread() []byte { return w.buf[w.start:] }
func (w *window) skip(n int)     { w.start += n }
func (w *window) offset() int64  { return w.dropped + int64(w.start) }

// fill reads until n bytes are unread. If it returns false, w.err says why.
func (w *window) fill(n int) bool {
	for len(w.unread()) < n {
		if w.err != nil {
			return false
		}
		if len(w.buf) == cap(w.buf) {
			w.makeRoom()
		}
		var read int
		read, w.err = io.ReadAtLeast(w.from, w.buf[len(w.buf):cap(w.buf)], 1)
		w.buf = w.buf[:len(w.buf)+read]
	}
	return true
}

func (w *window) makeRoom() {
	unread, room := w.unread(), w.buf[:0]
	if cap(room) < steadyWindow || len(unread) > cap(room)/2 {
		room = make([]byte, 0, max(2*cap(room), firstWindow))
	}
	w.dropped += int64(w.start)
	w.buf, w.start = append(room, unread...), 0
}

// line consumes a line with its newline. With an error, it returns what is left and consumes nothing.
func (w *window) line() ([]byte, error) {
	searched := 0
	for {
		unread := w.unread()
		limit := min(len(unread), MaxLineSize)
		i := bytes.IndexByte(unread[searched:limit], '\n')
		if i >= 0 {
			w.skip(searched + i + 1)
			return unread[:searched+i+1], nil
		}
		searched = limit
		if searched == MaxLineSize {
			return nil, errLongLine
		}
		if !w.fill(searched + 1) {
			return w.unread(), w.err
		}
	}
}
