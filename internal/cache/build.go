package cache

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
)

// ThisBuild identifies the running code, for the key of an entry that depends on it.
func ThisBuild() (string, error) { return thisBuild() }

// The linker puts Go's build ID, a hash of all of it,
// near the start of an executable; the size and the time serve where that has been left out.
var thisBuild = sync.OnceValues(func() (build string, err error) {
	path := "/proc/self/exe" // still this program after an upgrade has replaced its file
	if runtime.GOOS != "linux" {
		path, err = os.Executable()
		if err != nil {
			return "", err
		}
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return "", err
	}
	const headBytes = 8 << 10
	head := make([]byte, headBytes)
	if _, err := io.ReadFull(f, head); err != nil {
		return "", err
	}
	return fmt.Sprint(string(head), info.Size(), info.ModTime().UnixNano()), nil
})
