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
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	tooLarge := fmt.Errorf("%s is larger than the limit of %d MiB for a text file", path, MaxText>>20)
	info, err := f.Stat()
	if err == nil && info.Size() > MaxText {
		return nil, tooLarge
	}
	decoded := transform.NewReader(f, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, MaxText+1))
	if len(text) > MaxText {
		return nil, tooLarge
	}
	return text, err
}
