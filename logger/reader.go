package logger

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"sync/atomic"
	"unicode/utf8"
)

// A Kind says what a record is.
type Kind uint8

// The kinds of record.
const (
	ContextRecord Kind = iota
	ObservationRecord
	OutcomeRecord
)

// A Record is one entry of a log.
type Record struct {
	Kind    Kind
	Context string
	// ID numbers the observations of a context. An outcome has that of its observation.
	ID int
	// Data is an observation's row or an outcome's score. It is not aligned.
	Data []byte
}

// A Reader reads a log as a stream, in constant memory. Logs with the same header may follow
// one another. It never waits for more than the record that it returns, so it suits a pipe.
//
// The error for a log that was cut off comes after the last whole record, and wraps [io.ErrUnexpectedEOF].
type Reader struct {
	in      window
	header  Header
	headers int
	rowSize int
	record  Record
	seen    bool // whether record.ID is that of an observation in record.Context
	err     error
}

// quotedBytes is how much of a bad line an error shows.
const quotedBytes = 32

// NewReader reads the header of a log. An empty input is a log with no features and no records.
func NewReader(in io.Reader) (*Reader, error) {
	r := &Reader{in: newWindow(in)}
	if !r.in.fill(1) && r.in.err == io.EOF {
		return r, nil
	}
	start := r.in.unread()
	if len(start) > 0 && start[0] != '{' {
		return nil, fmt.Errorf("not a training log: it starts with %q, not with a JSON header", start[:min(len(start), quotedBytes)])
	}
	line, err := r.in.line()
	if err == io.EOF {
		return nil, cutError("the log ends early, in its header")
	} else if err != nil {
		return nil, err
	}
	r.header, err = firstHeader(line)
	if err != nil {
		return nil, err
	}
	r.headers, r.rowSize = 1, r.header.RowSize()
	return r, nil
}

// A build leaves thousands of short logs with one header, and parsing it
// would take longer than reading their rows. So the latest is kept.
var latest atomic.Pointer[parsedHeader]

type parsedHeader struct {
	line   string
	header Header
}

// firstHeader parses the first line of a log.
func firstHeader(line []byte) (Header, error) {
	known := latest.Load()
	if known != nil && known.line == string(line) {
		return known.header.clone(), nil
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(line, &fields); err != nil {
		return Header{}, fmt.Errorf("not a training log: its first line is not a JSON header: %w", err)
	}
	header, err := parseHeader(fields)
	if err != nil {
		return Header{}, fmt.Errorf("bad log header: %w", err)
	}
	latest.Store(&parsedHeader{string(line), header.clone()})
	return header, nil
}

// Header returns the log's header.
func (r *Reader) Header() Header { return r.header }

// Empty reports whether the input had no bytes at all, and so no header.
func (r *Reader) Empty() bool { return r.headers == 0 }

// Headers returns how many headers have been read. It grows where one log follows another.
func (r *Reader) Headers() int { return r.headers }

// Next returns the next record, which is valid until the next call. At the end it returns [io.EOF].
func (r *Reader) Next() (*Record, error) {
	if r.err != nil {
		return nil, r.err
	}
	// Nearly every line is as LLVM writes it, and already in the buffer.
	kind, id, length := plainRecord(r.in.unread())
	if length > 0 {
		r.in.skip(length)
		r.err = r.readData(kind, id)
	} else {
		r.err = r.readLines()
	}
	if r.err != nil {
		return nil, r.err
	}
	return &r.record, nil
}

// readLines reads as far as the next record, past blank lines and repeated headers.
func (r *Reader) readLines() error {
	for {
		line, err := r.in.line()
		switch {
		case err == io.EOF && len(line) == 0:
			r.in.release()
			return io.EOF
		case err == io.EOF:
			return cutError(fmt.Sprintf("the log ends early, at byte %d, %s", r.in.offset()+int64(len(line)), r.place()))
		case err != nil:
			return fmt.Errorf("%s: %w", r.place(), err)
		}
		kind, id, length := plainRecord(line)
		if length > 0 {
			return r.readData(kind, id)
		}
		if name, ok := plainContext(line); ok {
			r.setContext(string(name))
			return nil
		}
		found, err := r.parseLine(line)
		if found || err != nil {
			return err
		}
	}
}

// plainRecord parses the line of an observation or an outcome, in LLVM's spelling, at the start of b.
// The length is 0 if there is none.
func plainRecord(b []byte) (kind Kind, id, length int) {
	var start int
	switch {
	case len(b) > len(observationPrefix) && string(b[:len(observationPrefix)]) == observationPrefix:
		kind, start = ObservationRecord, len(observationPrefix)
	case len(b) > len(outcomePrefix) && string(b[:len(outcomePrefix)]) == outcomePrefix:
		kind, start = OutcomeRecord, len(outcomePrefix)
	default:
		return 0, 0, 0
	}
	const maxDigits = 9 // fit any int
	i, end := start, min(len(b), start+maxDigits)
	for i < end && '0' <= b[i] && b[i] <= '9' {
		id = 10*id + int(b[i]-'0')
		i++
	}
	if i == start || i+1 >= len(b) || b[i] != '}' || b[i+1] != '\n' {
		return 0, 0, 0
	}
	return kind, id, i + 2
}

// parseLine handles a line in any spelling, and reports whether it started a record.
func (r *Reader) parseLine(line []byte) (found bool, err error) {
	if len(bytes.TrimSpace(line)) == 0 {
		return false, nil
	}
	var (
		fields map[string]json.RawMessage
		name   string
		id     int
	)
	json.Unmarshal(line, &fields) // a line that is not JSON has none of the keys
	start := r.in.offset() - int64(len(line))
	switch {
	case json.Unmarshal(fields["context"], &name) == nil:
		r.setContext(name)
		return true, nil
	case json.Unmarshal(fields["observation"], &id) == nil && id >= 0:
		return true, r.readData(ObservationRecord, id)
	case json.Unmarshal(fields["outcome"], &id) == nil && id >= 0:
		return true, r.readData(OutcomeRecord, id)
	case fields["features"] != nil:
		header, err := parseHeader(fields)
		if err == nil {
			err = r.header.Compare(header)
		}
		if err != nil {
			return false, fmt.Errorf("another log starts at byte %d, and %w", start, err)
		}
		r.headers++
		r.setContext("")
		return false, nil
	default:
		return false, fmt.Errorf("the log is corrupt at byte %d, %s: %q is not a context, an observation or an outcome",
			start, r.place(), line[:min(len(line), quotedBytes)])
	}
}

// plainContext returns the name in a context's line, if it needs no decoding.
func plainContext(line []byte) ([]byte, bool) {
	rest, hasPrefix := bytes.CutPrefix(line, []byte(contextPrefix+`"`))
	name, hasSuffix := bytes.CutSuffix(rest, []byte("\"}\n"))
	return name, hasPrefix && hasSuffix && bytes.IndexByte(name, '\\') < 0 && bytes.IndexByte(name, '"') < 0 && utf8.Valid(name)
}

func (r *Reader) setContext(name string) {
	r.record, r.seen = Record{Kind: ContextRecord, Context: name}, false
}

func (r *Reader) readData(kind Kind, id int) error {
	size := r.rowSize
	if kind == OutcomeRecord {
		if r.header.Score == nil {
			return fmt.Errorf("there is an outcome %s, but the header has no score", r.place())
		}
		size = r.header.Score.Size()
	}
	r.record.Kind, r.record.ID, r.seen = kind, id, true
	if len(r.in.unread()) <= size && !r.in.fill(size+1) {
		return r.shortData()
	}
	data := r.in.unread()
	if data[size] != '\n' {
		return fmt.Errorf("the log is corrupt at byte %d: %s does not end after the %d bytes that the header gives it",
			r.in.offset()+int64(size), r.current(), size)
	}
	r.record.Data = data[:size:size]
	r.in.skip(size + 1)
	return nil
}

// shortData explains why the current record's data could not be read.
func (r *Reader) shortData() error {
	if r.in.err != io.EOF {
		return fmt.Errorf("%s: %w", r.current(), r.in.err)
	}
	have := len(r.in.unread())
	message := fmt.Sprintf("the log ends early, at byte %d, in %s", r.in.offset()+int64(have), r.current())
	if r.record.Kind == ObservationRecord {
		for _, feature := range r.header.Features {
			if have < feature.Size() {
				return cutError(fmt.Sprintf("%s, %d bytes into the tensor %q", message, have, feature.Name))
			}
			have -= feature.Size()
		}
	}
	return cutError(message)
}

func (r *Reader) current() string {
	what := "observation"
	if r.record.Kind == OutcomeRecord {
		what = "the outcome of observation"
	}
	return fmt.Sprintf("%s %d of context %q", what, r.record.ID, r.record.Context)
}

// place says what the reader last read.
func (r *Reader) place() string {
	switch {
	case r.seen:
		return "after " + r.current()
	case r.record.Context != "":
		return fmt.Sprintf("at the start of context %q", r.record.Context)
	}
	return "before the first observation"
}

type cutError string

func (e cutError) Error() string { return string(e) }
func (e cutError) Unwrap() error { return io.ErrUnexpectedEOF }
