// Package remarks reads LLVM's optimization records, which tell a trainer what the pipes do not:
// whether a call was really inlined, and what a function's registers came to.
//
// A record is a series of YAML documents, one for each remark. LLVM writes each field on a line of its own,
// so no general parser is needed, and one would take longer than the compilation.
package remarks

import (
	"bufio"
	"io"
	"math"
	"strconv"
	"strings"
)

// A Remark holds the fields of one remark, and those of its arguments.
type Remark map[string]string

// Number returns a field as a number, or 0 if it is missing.
func (r Remark) Number(field string) float64 {
	value, _ := strconv.ParseFloat(r[field], 64)
	return value
}

// Read calls visit for each remark of a record. The remark is valid only during the call.
func Read(record io.Reader, visit func(Remark)) error {
	const endOfDocument = "..."
	lines := bufio.NewScanner(record)
	lines.Buffer(nil, math.MaxInt) // for mangled names
	remark := make(Remark)
	for lines.Scan() {
		if lines.Text() == endOfDocument {
			visit(remark)
			clear(remark)
			continue
		}
		key, value, _ := strings.Cut(lines.Text(), ":")
		remark[strings.TrimPrefix(key, "  - ")] = strings.Trim(value, ` '"`)
	}
	return lines.Err()
}

// Options returns the options that make clang's compiler write the remarks of one pass to a file.
// They go past the driver, whose own options would add line tables to the object.
func Options(pass, path string) []string {
	return []string{"-Xclang", "-opt-record-passes", "-Xclang", pass, "-Xclang", "-opt-record-file", "-Xclang", path}
}

// LinkerOptions returns the same for lld, or for LLVM's plugin in another linker.
func LinkerOptions(pass, path string) []string {
	return []string{"-plugin-opt=opt-remarks-passes=" + pass, "-plugin-opt=opt-remarks-filename=" + path}
}
