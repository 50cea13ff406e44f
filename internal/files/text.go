// Package files reads text as people save it, and writes outputs whole or not at all.
package files

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxText is the size in bytes of the largest file that ReadText accepts.
const MaxText = 256 << 20

// ReadText returns a file as UTF-8. A byte-order mark gives the encoding and is dropped.
// Line endings stay as they are.
func ReadText(path string) ([]byte, error) {
	data, err := Read(path, MaxText)
	return DecodeText(data), err
}

// DecodeText returns data as UTF-8 if it starts with a byte-order mark, and otherwise as it is.
func DecodeText(data []byte) []byte {
	const lowestMark = 0xef
	if len(data) == 0 || data[0] < lowestMark {
		return data
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it replaces what is invalid
	return text
}

// Read returns a file, unless it has more than limit bytes. It may be a pipe, whose size is not known beforehand.
func Read(path string, limit int64) ([]byte, error) {
	tooLarge := fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20)
	if info, err := os.Stat(path); err == nil && info.Size() > limit {
		return nil, tooLarge
	}
	data, err := Head(path, limit+1)
	if int64(len(data)) > limit {
		return nil, tooLarge
	}
	return data, err
}

// Head returns up to n of a file's first bytes.
func Head(path string, n int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, n))
}
