package export

// A log holds rows and an npz file holds columns, and a log may not fit in memory. So this file transposes
// through a temporary file: it stores each block of rows column by column, and later reads one column from every block.

import (
	"bufio"
	"io"
	"os"
	"runtime"

	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A spool is a temporary file.
type spool struct {
	*bufio.Writer
	file *os.File
}

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "mlpolicy-export-")
	if err != nil {
		return nil, err
	}
	if runtime.GOOS != "windows" {
		os.Remove(file.Name()) // so that nothing stays behind if we are killed
	}
	return &spool{bufio.NewWriter(file), file}, nil
}

func (s *spool) Close() {
	s.file.Close()
	if runtime.GOOS == "windows" {
		os.Remove(s.file.Name())
	}
}

// blockSize is about how many bytes of rows a transposer holds in memory.
const blockSize = 1 << 20

// A transposer takes rows and gives columns. It stores blocks of rows, each column by column.
type transposer struct {
	*spool
	offsets   []int // of the columns in a row
	rowSize   int
	blockRows int
	block     []byte // the latest, which is not on disk
	count     int    // of all rows
}

func newTransposer(columns []spec.Spec) (*transposer, error) {
	s, err := newSpool()
	if err != nil {
		return nil, err
	}
	row := logger.Header{Features: columns}
	t := &transposer{spool: s, offsets: row.Offsets(), rowSize: row.RowSize()}
	t.blockRows = max(blockSize/t.rowSize, 1)
	return t, nil
}

func (t *transposer) add(row []byte) error {
	if t.block == nil {
		t.block = make([]byte, t.blockRows*t.rowSize)
	}
	index := t.count % t.blockRows
	start := 0
	for _, end := range t.offsets[1:] {
		size := end - start
		to := t.block[start*t.blockRows+index*size:]
		if size == 8 { // most features, and too short for a call of copy
			*(*[8]byte)(to) = [8]byte(row[start:end])
		} else {
			copy(to, row[start:end])
		}
		start = end
	}
	t.count++
	if index < t.blockRows-1 {
		return nil
	}
	_, err := t.file.Write(t.block)
	return err
}

// writeColumn writes a column's part of each block on disk, and then of the latest.
func (t *transposer) writeColumn(w io.Writer, column int) error {
	if t.count == 0 {
		return nil
	}
	start := t.offsets[column] * t.blockRows // in a block
	size := t.offsets[column+1] - t.offsets[column]
	part := make([]byte, size*t.blockRows)
	for block := range int64(t.count / t.blockRows) {
		if _, err := t.file.ReadAt(part, block*int64(len(t.block))+int64(start)); err != nil {
			return err
		}
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	_, err := w.Write(t.block[start:][:size*(t.count%t.blockRows)])
	return err
}
