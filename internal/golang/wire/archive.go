package wire

// This file stores data of ours, called attachments, in the archive that the compiler writes for a package.
// Go caches that archive, so an attachment is still there when a later build compiles nothing.
//
// An archive has the format of Unix's ar: each member is a header, and contents that are padded to an even size.
// "go tool nm" and "go tool objdump" refuse an archive with a member that they do not know. But every reader
// finds the parts of a Go object by their offsets, and never looks past the last. So attachments go at the end
// of the compiler's object. Each is followed by a header like a member's, and they are read from the last to the first:
//
//	!<arch>  header __.PKGDEF  header _go_.o [attachment header]...  header asm.o ...

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// QueriesAttachment holds the package's [plan.Queries], as [Encode] gives them.
const QueriesAttachment = "queries"

const (
	archiveMagic = "!<arch>\n"
	objectName   = "_go_.o"

	// A header has fixed columns: a name, a date, an owner, a group, a mode and a size.
	headerFormat       = "%-16s0           0     0     644     %-10d`\n"
	headerBytes        = 60
	sizeStart, sizeEnd = 48, 58

	// MaxName is the length in bytes of the longest name of an attachment.
	MaxName = 16
)

// ErrNotAttached means that an archive is sound, but has no attachment of some name.
var ErrNotAttached = errors.New("it is not there")

// Attach adds attachments, by name, to an archive as the compiler wrote it, in which the object is the last member.
func Attach(archive []byte, attachments map[string][]byte) ([]byte, error) {
	start, end, err := findObject(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	if end+end%2 != int64(len(archive)) {
		return nil, errors.New("the archive does not end with the compiler's object")
	}
	for _, name := range slices.Sorted(maps.Keys(attachments)) {
		data := attachments[name]
		archive = append(archive, make([]byte, len(data)%2)...)
		archive = append(archive, data...)
		archive = fmt.Appendf(archive, headerFormat, name, len(data))
	}
	copy(archive[start-headerBytes:], fmt.Sprintf(headerFormat, objectName, int64(len(archive))-start))
	return archive, nil
}

// Detach undoes all that was added to an archive since [Attach] left it at some size.
func Detach(archive []byte, size int) ([]byte, error) {
	start, end, err := findObject(bytes.NewReader(archive))
	if err != nil || int64(size) < start || int64(size) > end {
		return nil, errors.New("the archive never had that size")
	}
	copy(archive[start-headerBytes:], fmt.Sprintf(headerFormat, objectName, int64(size)-start))
	return archive[:size], nil
}

// ReadAttachment returns what [Attach] added under a name, or [ErrNotAttached].
func ReadAttachment(archive io.ReaderAt, name string) ([]byte, error) {
	start, end, err := findObject(archive)
	for err == nil {
		found, size, headerErr := readHeader(archive, end-headerBytes)
		end -= headerBytes + size
		if headerErr != nil || end < start {
			return nil, ErrNotAttached // these bytes are the object's own
		}
		if found == name {
			return io.ReadAll(io.NewSectionReader(archive, end, size))
		}
		end -= size % 2
	}
	return nil, err
}

// findObject returns the offsets at which the compiler's object starts and ends, with its attachments.
func findObject(archive io.ReaderAt) (start, end int64, err error) {
	for offset := int64(len(archiveMagic)); ; offset = end + end%2 {
		name, size, err := readHeader(archive, offset)
		if err != nil {
			return 0, 0, fmt.Errorf("the archive has no Go object: %w", err)
		}
		start = offset + headerBytes
		end = start + size
		if name == objectName {
			_, err := archive.ReadAt(make([]byte, 1), end-1) // the archive may be cut short
			return start, end, err
		}
	}
}

func readHeader(archive io.ReaderAt, offset int64) (name string, size int64, err error) {
	var header [headerBytes]byte
	if _, err := archive.ReadAt(header[:], offset); err != nil {
		return "", 0, err
	}
	digits, err := strconv.ParseUint(strings.TrimSpace(string(header[sizeStart:sizeEnd])), 10, 63)
	return strings.TrimSpace(string(header[:MaxName])), int64(digits), err
}
