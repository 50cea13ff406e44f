// Package logger writes and reads LLVM's training log.
//
// A log starts with a [Header]. Then come contexts, such as the function being compiled,
// each with its observations. An observation is one row: the features' bytes, packed in the
// header's order. Where the header has a score, an outcome gives an observation's reward.
//
// A Writer or a Reader is not safe for concurrent use.
package logger

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/spec"
)

// The limits on a log, far above what any compiler writes. Sizes are in bytes.
const (
	MaxFeatures  = 1 << 16
	MaxRowSize   = 64 << 20
	MaxScoreSize = 4 << 10
	MaxLineSize  = 16 << 20 // of the header or a context's name
)

// A Header describes the tensors in a log.
type Header struct {
	Features []spec.Spec
	// Score describes the outcomes, if there are any.
	Score *spec.Spec
	// Advice describes the reply that a compiler expects over a pipe. It is not in the rows.
	Advice *spec.Spec
}

// RowSize returns the size of an observation in bytes.
func (h Header) RowSize() int { return h.Offsets()[len(h.Features)] }

// Offsets returns where the features lie: feature i is row[offsets[i]:offsets[i+1]].
func (h Header) Offsets() []int {
	offsets := make([]int, len(h.Features)+1)
	for i, feature := range h.Features {
		offsets[i+1] = offsets[i] + feature.Size()
	}
	return offsets
}

// Index returns the position of the first feature with the given name, or -1.
func (h Header) Index(name string) int {
	return slices.IndexFunc(h.Features, func(s spec.Spec) bool { return s.Name == name })
}

// clone returns a copy of h that shares no memory with it.
func (h Header) clone() Header {
	cloneSpec := func(s *spec.Spec) *spec.Spec {
		if s == nil {
			return nil
		}
		return &spec.Spec{Name: s.Name, Type: s.Type, Port: s.Port, Shape: slices.Clone(s.Shape)}
	}
	features := slices.Clone(h.Features)
	for i := range features {
		features[i].Shape = slices.Clone(features[i].Shape)
	}
	return Header{features, cloneSpec(h.Score), cloneSpec(h.Advice)}
}

// Compare returns nil if h and other are the same, and otherwise their first difference.
func (h Header) Compare(other Header) error {
	for i := range max(len(h.Features), len(other.Features)) {
		if i < min(len(h.Features), len(other.Features)) && h.Features[i].Equal(other.Features[i]) {
			continue
		}
		if err := compare(fmt.Sprint("feature ", i), h.feature(i), other.feature(i)); err != nil {
			return err
		}
	}
	if err := compare("the score", h.Score, other.Score); err != nil {
		return err
	}
	return compare("the advice", h.Advice, other.Advice)
}

func (h Header) feature(i int) *spec.Spec {
	if i >= len(h.Features) {
		return nil
	}
	return &h.Features[i]
}

func compare(what string, a, b *spec.Spec) error {
	if a == b || a != nil && b != nil && a.Equal(*b) {
		return nil
	}
	describe := func(s *spec.Spec) string {
		if s == nil {
			return "absent"
		}
		return s.String()
	}
	return fmt.Errorf("the headers differ: %s is %s in one and %s in the other", what, describe(a), describe(b))
}

func (h Header) validate() error {
	if len(h.Features) > MaxFeatures {
		return fmt.Errorf("there are %d features; the limit is %d", len(h.Features), MaxFeatures)
	}
	if h.Score != nil && h.Score.Validate() == nil && h.Score.Size() > MaxScoreSize {
		return fmt.Errorf("the score %v is larger than the limit of %d KiB", h.Score, MaxScoreSize>>10)
	}
	size := 0
	for _, feature := range h.Features {
		if err := feature.Validate(); err != nil {
			return err
		}
		size += feature.Size()
		if size > MaxRowSize {
			return fmt.Errorf("tensor %v makes an observation larger than the limit of %d MiB", feature, MaxRowSize>>20)
		}
	}
	return nil
}

// line returns the first line of the log.
func (h Header) line() ([]byte, error) {
	err := h.validate()
	b := []byte(`{"features":[`)
	add := func(prefix string, s *spec.Spec) {
		if s != nil && err == nil {
			var text []byte
			text, err = s.MarshalJSON()
			b = append(append(b, prefix...), text...)
		}
	}
	add("", h.feature(0))
	for i := 1; i < len(h.Features); i++ {
		add(",", h.feature(i))
	}
	b = append(b, ']')
	add(`,"score":`, h.Score)
	add(`,"advice":`, h.Advice)
	if len(b) >= MaxLineSize {
		return nil, errLongLine
	}
	return append(b, "}\n"...), err
}

var errLongLine = fmt.Errorf("a line is longer than the limit of %d MiB", MaxLineSize>>20)

func parseHeader(fields map[string]json.RawMessage) (h Header, err error) {
	if features := fields["features"]; len(features) == 0 || features[0] != '[' {
		return h, errors.New(`it has no array of "features"`)
	}
	decode := func(key string, into any) {
		if text, ok := fields[key]; ok && err == nil {
			err = json.Unmarshal(text, into)
		}
	}
	decode("features", &h.Features)
	decode("score", &h.Score)
	decode("advice", &h.Advice)
	if err != nil {
		return h, err
	}
	return h, h.validate()
}
