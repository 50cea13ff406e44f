package export

// This file writes NumPy's npz format, which is a zip archive with one .npy file for each array.
// An array's header must give its length, so all rows are spooled before any of them is written.

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/spec"
)

// isOurNPZ looks at the name of a zip file's first member.
func isOurNPZ(head []byte) bool {
	const nameOffset = 30
	return len(head) > nameOffset && bytes.HasPrefix(head, []byte("PK")) &&
		bytes.HasPrefix(head[nameOffset:], []byte(contextNamesColumn+".npy"))
}

// writeNPZ writes an array for each column. NumPy's strings have a fixed width, so a row
// has only an index into the array of context names.
func writeNPZ(w *bufio.Writer, t table) error {
	arrays := []spec.Spec{spec.Of[int64](contextColumn), spec.Of[int64](observationColumn)}
	for _, c := range t.columns {
		arrays = append(arrays, c.Spec)
		if c.isScore {
			arrays = append(arrays, spec.Of[uint8](scoredColumn))
		}
	}
	// A zip file takes one array after another, and a log gives one row after another.
	rows, err := newTransposer(arrays)
	if err != nil {
		return err
	}
	defer rows.Close()
	names, err := newNames()
	if err != nil {
		return err
	}
	defer names.Close()

	var packed []byte
	err = t.logs.Rows(t.filter, func(row *logfile.Row) error {
		packed = binary.LittleEndian.AppendUint64(packed[:0], uint64(names.index(row.Context)))
		packed = binary.LittleEndian.AppendUint64(packed, uint64(row.Observation))
		packed = append(packed, row.Data...)
		if row.Score != nil {
			packed = append(packed, row.Score...)
			packed = append(packed, 1) // scored
		}
		packed = append(packed, make([]byte, rows.rowSize-len(packed))...) // zeros for a missing score
		return rows.add(packed)
	})
	if err != nil {
		return err
	}
	return writeArchive(w, names, arrays, rows)
}

func writeArchive(w io.Writer, names *names, arrays []spec.Spec, rows *transposer) error {
	archive := zip.NewWriter(w)
	member, err := createArray(archive, contextNamesColumn, fmt.Sprint("<U", names.width), names.count, nil)
	if err != nil {
		return err
	}
	if err := names.writeTo(member); err != nil {
		return err
	}
	for i, s := range arrays {
		if s.Len() == 1 {
			s.Shape = nil
		}
		member, err := createArray(archive, s.Name, dtype(s.Type), rows.count, s.Shape)
		if err != nil {
			return err
		}
		if err := rows.writeColumn(member, i); err != nil {
			return err
		}
	}
	return archive.Close()
}

// dtype returns NumPy's name for a type, such as "<i8".
func dtype(t spec.Type) string {
	kind := 'i'
	if t.IsFloat() {
		kind = 'f'
	} else if t.IsUnsigned() {
		kind = 'u'
	}
	return fmt.Sprintf("<%c%d", kind, t.Size())
}

// createArray starts a member in version 1.0 of the .npy format.
func createArray(archive *zip.Writer, name, dtype string, rows int, shape []int) (io.Writer, error) {
	file := &zip.FileHeader{Name: name + ".npy", Method: zip.Store}
	if !fs.ValidPath(file.Name) || strings.ContainsAny(name, "\\\x00") {
		file.Name = url.PathEscape(file.Name) // unzipping must stay inside its folder
	}
	if name == contextNamesColumn {
		file.Method = zip.Deflate // it is mostly padding
	}
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%d,", dtype, rows)
	for _, dim := range shape {
		header += fmt.Sprintf(" %d,", dim)
	}
	header += ")}"

	// The magic string and the header's length come first. Spaces and a newline align the data.
	const magic, lengthSize, alignment = "\x93NUMPY\x01\x00", 2, 64
	for (len(magic)+lengthSize+len(header)+len("\n"))%alignment != 0 {
		header += " "
	}
	header += "\n"
	start := binary.LittleEndian.AppendUint16([]byte(magic), uint16(len(header)))

	member, err := archive.CreateHeader(file)
	if err != nil {
		return nil, err
	}
	_, err = member.Write(append(start, header...))
	return member, err
}

// names keeps context names on disk until the widest is known.
type names struct {
	*spool
	latest       string
	count, width int
}

func newNames() (*names, error) {
	s, err := newSpool()
	return &names{spool: s, width: 1}, err
}

// index returns the position of a name. One that comes back gets a new position.
func (n *names) index(name string) int {
	if n.count == 0 || name != n.latest {
		n.latest = name
		n.count++
		n.width = max(n.width, utf8.RuneCountInString(name))
		n.WriteString(name) // Flush reports any error
		n.WriteByte(nameEnd)
	}
	return n.count - 1
}

// nameEnd is never part of UTF-8, which is all that a log's reader gives.
const nameEnd = 0xff

// writeTo writes the names as padded UTF-32.
func (n *names) writeTo(w io.Writer) error {
	if err := n.Flush(); err != nil {
		return err
	}
	in := bufio.NewReader(io.NewSectionReader(n.file, 0, math.MaxInt64))
	padded := make([]byte, 4*n.width)
	for range n.count {
		name, err := in.ReadString(nameEnd)
		if err != nil {
			return err
		}
		clear(padded)
		for i, r := range []rune(name[:len(name)-1]) {
			binary.LittleEndian.PutUint32(padded[4*i:], uint32(r))
		}
		if _, err := w.Write(padded); err != nil {
			return err
		}
	}
	return nil
}
