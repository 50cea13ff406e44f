package cache

// This file identifies programs for the keys of entries that depend on them, without reading all of each.

import (
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"sync"

	"github.com/mlpolicy/mlpolicy/internal/files"
)

// ProgramStart returns the first bytes of an executable. The linker puts Go's build ID there, which is a hash of all of it.
func ProgramStart(path string) (string, error) {
	const searched = 32 << 10 // as far as the go command looks for a build ID
	start, err := files.Head(path, searched)
	return string(start), err
}

// ThisBuild identifies the running code.
func ThisBuild() (string, error) { return thisBuild() }

var thisBuild = sync.OnceValues(func() (string, error) {
	path, err := os.Executable()
	if runtime.GOOS == "linux" {
		path, err = "/proc/self/exe", nil // this is still our program after an upgrade has replaced its file
	}
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	start, err := ProgramStart(path)
	return identify(start, info), err
})

// identify goes by the build ID, so that a program which is installed anew still finds its entries.
// The size and the time tell apart programs that were linked with none.
func identify(start string, info fs.FileInfo) string {
	const parts, digits = 4, 20
	isPart := func(part string) bool { return len(part) == digits }
	for word := range strings.FieldsFuncSeq(start, func(r rune) bool { return r <= '"' || r > '~' }) {
		if id := strings.Split(word, "/"); len(id) == parts && isPart(id[1]) && isPart(id[2]) {
			return fmt.Sprint(word, info.Size())
		}
	}
	return fmt.Sprint(start, info.Size(), info.ModTime().UnixNano())
}
