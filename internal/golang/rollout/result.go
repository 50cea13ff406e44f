package rollout

import (
	"bufio"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/golang/point/shape"
	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
	"github.com/mlpolicy/mlpolicy/policies/goinline"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
)

// A Result is what a build made.
type Result struct {
	GOARCH   string
	Features []string // the names of the values in each site
	Funcs    []Func
	Programs []Program
}

// A Func is a compiled function, together with its function literals.
type Func struct {
	Name         string
	Bytes, Slack int // as in a [wire.Size]
	Sites        []Site
	Shapes       []Shape // of the function and each literal
}

// A Shape is what was decided for the parts of one function's code.
type Shape struct {
	File          string
	Line, EndLine int
	Features      []int64 // of the question about its first part
	Forms         []Form
}

// A Form is what was decided for one part.
type Form struct {
	Part goshape.Part
	Rule string // empty if the model decided
}

func newShape(parts []wire.Decision) Shape {
	s := Shape{File: parts[0].File, Line: parts[0].Line, EndLine: parts[0].EndLine, Features: parts[0].Features}
	for _, d := range parts {
		s.Forms = append(s.Forms, Form{shape.PartOf(&d), d.Rule})
	}
	return s
}

// A Site is one decision.
type Site struct {
	Name         string // in a plan; a rollout leaves it out, to save room
	Callee       string
	File         string
	Line, Column int
	Parent       int    // the index of the earlier site that inlined this one, or -1
	Features     string // as varints, which are short and can be a map's key
	Default      bool   // the stock compiler would inline it
	Inlined      bool
	Rule         string // empty if the model decided
}

// Values returns the site's features.
func (s *Site) Values() []int64 {
	values := make([]int64, len(goinline.Features))
	data := []byte(s.Features)
	for i := range values {
		v, length := binary.Varint(data)
		if length <= 0 {
			break
		}
		values[i] = v
		data = data[length:]
	}
	return values
}

// packFeatures returns values as [Site.Features] holds them.
func packFeatures(values []int64) string {
	var data []byte
	for _, v := range values {
		data = binary.AppendVarint(data, v)
	}
	return string(data)
}

// A Program is a linked command.
type Program struct {
	Name  string
	Bytes int
	Kept  []int // the indices of the Funcs that the linker kept
}

func (r *Result) write(dir string) error {
	out, err := files.Create(filepath.Join(dir, resultFile), files.StartsWith("a rollout's result", resultHeader))
	if err != nil {
		return err
	}
	defer out.Discard()
	io.WriteString(out, resultHeader) // Commit reports any error
	if err := gob.NewEncoder(out).Encode(r); err != nil {
		return err
	}
	return out.Commit()
}

// Read returns the result of the rollout in dir.
func Read(dir string) (*Result, error) {
	f, err := os.Open(filepath.Join(dir, resultFile))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	r, err := decode(bufio.NewReader(f))
	if err != nil {
		return nil, fmt.Errorf("%s: %w; remove it to run that rollout again", f.Name(), err)
	}
	return r, nil
}

func decode(in *bufio.Reader) (*Result, error) {
	header, _ := in.ReadSlice('\n')
	if string(header) != resultHeader {
		return nil, errors.New("it is not a result of this version")
	}
	r := new(Result)
	if err := gob.NewDecoder(in).Decode(r); err != nil {
		return nil, err
	}
	damaged := errors.New("it is damaged")
	for _, f := range r.Funcs {
		for i, s := range f.Sites {
			if s.Parent < -1 || s.Parent >= i {
				return nil, damaged
			}
		}
	}
	for _, p := range r.Programs {
		for _, i := range p.Kept {
			if i < 0 || i >= len(r.Funcs) || p.Bytes <= 0 {
				return nil, damaged
			}
		}
	}
	return r, nil
}
