package compare

// This file measures binaries. The sizes and sections are those of the stripped binary. That has no symbols,
// so the functions come from a second link of the same objects, which also shows what reflection keeps.

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
	"github.com/mlpolicy/mlpolicy/internal/golang/symbol"
)

// A Program is a stripped binary. Its parts are listed from the one that the policy changed most.
type Program struct {
	Part
	// Gzip is its size as gzip compresses it by default.
	Gzip     [Builds]int64 `json:"gzip_bytes"`
	Sections []Part        `json:"sections"`
	// These count machine code only. All instances of a generic function count as one.
	Packages  []Part `json:"packages"`
	Functions []Part `json:"functions"`
	// Reflection is the chain of references that makes the linker keep every exported method, if there is one.
	Reflection []string `json:"reflection,omitempty"`
	// WithoutReflection is set along with it, unless the plan has reflect lines already.
	WithoutReflection *WithoutReflection `json:"without_reflection,omitempty"`
}

// A Part is something that takes bytes.
type Part struct {
	Name  string        `json:"name"`
	Bytes [Builds]int64 `json:"bytes"`
}

// Change returns what the policy adds.
func (p Part) Change() int64 { return p.Bytes[Policy] - p.Bytes[Stock] }

// parts sums bytes by name.
type parts map[string]Part

func (p parts) add(name string, build int, bytes int64) {
	part := p[name]
	part.Name = name
	part.Bytes[build] += bytes
	p[name] = part
}

// sorted puts first the parts that the policy changed most, in either direction.
func (p parts) sorted() []Part {
	return slices.SortedFunc(maps.Values(p), func(a, b Part) int {
		return cmp.Or(cmp.Compare(max(b.Change(), -b.Change()), max(a.Change(), -a.Change())), strings.Compare(a.Name, b.Name))
	})
}

// measure adds each package's program to r, and then the mean of their sizes against stock.
func (c *comparer) measure(r *Result, packages []goPackage, verb []string) error {
	var ratios [Builds][]float64
	for _, pkg := range packages {
		p, err := c.measureProgram(pkg, verb)
		if err != nil {
			return err
		}
		r.Programs = append(r.Programs, p)
		for build, bytes := range p.Bytes {
			ratios[build] = append(ratios[build], float64(bytes)/float64(p.Bytes[Stock]))
		}
	}
	for build := range Builds {
		r.Size[build] = stat.GeometricMean(ratios[build], nil)
	}
	return nil
}

func (c *comparer) measureProgram(pkg goPackage, verb []string) (p Program, err error) {
	p.Name = pkg.ImportPath
	if !pkg.isCommand() {
		p.Name += ".test"
	}
	sections, packages, functions := parts{}, parts{}, parts{}
	var chains [Builds][]string
	for build := range Builds {
		release, err := c.release(build, verb, pkg)
		if err != nil {
			return p, err
		}
		p.Bytes[build], p.Gzip[build], err = fileSizes(release)
		if err != nil {
			return p, err
		}
		known := readSections(release, func(name string, bytes int64) { sections.add(name, build, bytes) })
		os.Remove(release)

		binary, edges, err := c.link(build, verb, pkg, withSymbols+" "+dumpEdges)
		if err != nil {
			return p, err
		}
		chains[build] = reflectionChain(edges)
		if known { // for WebAssembly there is only the total
			err = c.readFunctions(binary, func(linkName string, bytes int64) {
				packages.add(cmp.Or(symbol.PackageOf(linkName), "(other)"), build, bytes)
				functions.add(symbol.PlainName(linkName), build, bytes)
			})
		}
		os.Remove(binary)
		if err != nil {
			return p, err
		}
	}
	p.Sections, p.Packages = sections.sorted(), packages.sorted()
	p.Functions = slices.DeleteFunc(functions.sorted(), func(f Part) bool { return f.Change() == 0 })
	return p, c.describeReflection(&p, chains, verb, pkg)
}

func fileSizes(path string) (plain, zipped int64, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return 0, 0, err
	}
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	zip.Write(data) // a buffer cannot fail
	zip.Close()
	return int64(len(data)), int64(out.Len()), nil
}

// readSections yields the sections that take room in the file. It reports whether it knows the format.
func readSections(path string, yield func(name string, bytes int64)) bool {
	if f, err := elf.Open(path); err == nil {
		defer f.Close()
		for _, s := range f.Sections {
			if s.Type != elf.SHT_NOBITS && s.FileSize > 0 {
				yield(s.Name, int64(s.FileSize))
			}
		}
		return true
	}
	if f, err := macho.Open(path); err == nil {
		defer f.Close()
		for _, s := range f.Sections {
			if s.Offset > 0 {
				yield(s.Name, int64(s.Size))
			}
		}
		return true
	}
	if f, err := pe.Open(path); err == nil {
		defer f.Close()
		for _, s := range f.Sections {
			yield(s.Name, int64(s.Size))
		}
		return true
	}
	return false
}

// readFunctions yields the symbols of machine code in a binary.
func (c *comparer) readFunctions(binary string, yield func(linkName string, bytes int64)) error {
	cmd := gotool.Command(c.ctx, "tool", "nm", "-size", binary)
	cmd.Env = append(cmd.Environ(), "GOOS=", "GOARCH=", "GOFLAGS=") // the go command builds nm when it is first needed
	out, err := gotool.Output(cmd)
	for line := range strings.Lines(string(out)) {
		// An address, a size, a type, and a name that may have spaces.
		words := strings.Fields(line)
		if len(words) > 3 && strings.EqualFold(words[2], "T") {
			bytes, _ := strconv.ParseInt(words[1], 10, 64)
			yield(strings.Join(words[3:], " "), bytes)
		}
	}
	return err
}
