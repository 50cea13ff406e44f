package gotool

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// A Package is one compiled package of a build.
type Package struct {
	ImportPath, Name, Dir string
	// Export is the path of its archive in Go's build cache.
	Export string
}

// Member returns a file that the hook put in the package's archive.
func (pkg Package) Member(name string) ([]byte, error) {
	data, err := readMember(pkg.Export, name)
	if err != nil {
		return nil, fmt.Errorf("reading %s in the archive of %s: %w", name, pkg.ImportPath, err)
	}
	return data, nil
}

// Record returns what the policy did to the package.
func (pkg Package) Record() (*wire.Record, error) {
	data, err := pkg.Member(wire.RecordMember)
	if err != nil {
		return nil, err
	}
	return wire.DecodeRecord(data)
}

// Shapes returns what the policy did to the shapes of the package's functions, which may be nothing.
func (pkg Package) Shapes() (shapes wire.Shapes, err error) {
	data, err := pkg.Member(wire.ShapeMember)
	if errors.Is(err, errNoMember) {
		return shapes, nil
	}
	if err != nil {
		return shapes, err
	}
	err = json.Unmarshal(data, &shapes)
	return shapes, err
}

// An archive is in the format of Unix's ar. Each member has a header of fixed columns, and is padded to an even size.
const (
	archiveMagic       = "!<arch>\n"
	headerBytes        = 60
	nameEnd            = 16
	sizeStart, sizeEnd = 48, 58
)

var errNoMember = errors.New("it is not there")

func readMember(path, name string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var header [headerBytes]byte
	offset := int64(len(archiveMagic))
	for {
		_, err := f.ReadAt(header[:], offset)
		if err == io.EOF {
			return nil, errNoMember
		}
		if err != nil {
			return nil, err
		}
		size, err := strconv.ParseUint(string(bytes.TrimSpace(header[sizeStart:sizeEnd])), 10, 63)
		if err != nil {
			return nil, fmt.Errorf("the archive is corrupt: %w", err)
		}
		offset += headerBytes
		if string(bytes.TrimSpace(header[:nameEnd])) == name {
			return io.ReadAll(io.NewSectionReader(f, offset, int64(size)))
		}
		offset += int64(size + size%2)
	}
}

// appendMember adds a file to an archive. The linker skips one whose name is short and has no extension.
func appendMember(archive []byte, name, data string) []byte {
	archive = fmt.Appendf(archive, "%-16s%-12d%-6d%-6d%-8o%-10d`\n%s", name, 0, 0, 0, 0o644, len(data), data)
	if len(data)%2 != 0 {
		archive = append(archive, 0)
	}
	return archive
}

// importedPackages returns the packages in the -importcfg file of a compiler or a linker.
func importedPackages(config []byte) (packages []Package) {
	for line := range strings.Lines(string(config)) {
		if file, ok := strings.CutPrefix(strings.TrimSpace(line), "packagefile "); ok {
			path, archive, _ := strings.Cut(file, "=")
			packages = append(packages, Package{ImportPath: path, Export: archive})
		}
	}
	return packages
}
