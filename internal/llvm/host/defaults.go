package host

// The heuristic's own answer is a feature, inlining_default, which clang sends on request. Clang 19 writes it
// over callee_basic_block_count and leaves its proper place at 0. A model that reads only one of the two
// can do without the other. A log of the heuristic needs both, so clang 19 then runs twice: first for the
// answers, and again, given those answers, for the features.

import (
	"errors"
	"fmt"
	"hash/maphash"
	"os/exec"
	"slices"

	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A defaultSource turns what clang sends into true features, of which the last is inlining_default.
type defaultSource interface {
	// asksClang reports whether LLVM must be told to send its default.
	asksClang() bool
	// features returns the features of the rows of a compilation that begins.
	features(sent logger.Header) ([]spec.Spec, error)
	// row returns a question with those features. It is valid until the next call.
	row(sent []byte) ([]byte, error)
}

// arrangeDefault chooses the inliner's defaultSource.
func (s *Session) arrangeDefault(a *advisor) error {
	reads := a.policy.reads(defaultSpec)
	if !reads && a.logs == nil {
		return nil // working it out would only slow clang down
	}
	misplaces, err := s.Compiler.MisplacesDefault()
	if err != nil {
		return err
	}
	if !misplaces {
		a.defaults = &sentDefault{}
		return nil
	}
	if !reads {
		return nil
	}
	if a.policy == Heuristic {
		a.defaults, err = s.rehearse(a)
		return err
	}
	if a.policy.reads(spec.Of[int64](llvm.CalleeBlockCount, 1)) {
		return fmt.Errorf("--inline %s reads both %s and %s, and %s can send only one of them, through a bug of clang 19: use clang 22",
			a.policy.name, llvm.InliningDefault, llvm.CalleeBlockCount, s.Compiler.Name())
	}
	a.defaults = &misplacedDefault{}
	return nil
}

// defaultOffsets says where a row has the feature that clang 19 overwrites, and the place of inlining_default.
type defaultOffsets struct{ overwritten, last int }

func (w *defaultOffsets) find(sent logger.Header) error {
	i, n := sent.Index(llvm.CalleeBlockCount), len(sent.Features)
	if i < 0 || sent.Features[i].Size() != wordSize || !sent.Features[n-1].Equal(defaultSpec) {
		return fmt.Errorf("clang's features lack %s or do not end with %s", llvm.CalleeBlockCount, llvm.InliningDefault)
	}
	offsets := sent.Offsets()
	w.overwritten, w.last = offsets[i], offsets[n-1]
	return nil
}

// errStaleProbe reports rows that contradict the probe. Its answer is cached for the
// compiler's file, which may be a wrapper that now runs another clang.
var errStaleProbe = errors.New("this is not the clang that ran under the same name before: run `mlpolicy clean` and try again")

// sentDefault serves a clang that sends the default in its proper place.
type sentDefault struct{ defaultOffsets }

func (*sentDefault) asksClang() bool { return true }

func (s *sentDefault) features(sent logger.Header) ([]spec.Spec, error) {
	return sent.Features, s.find(sent)
}

func (s *sentDefault) row(sent []byte) ([]byte, error) {
	if word(sent, s.overwritten) == 0 { // every callee has a block
		return nil, errStaleProbe
	}
	return sent, nil
}

// misplacedDefault serves clang 19. It moves the choice to its place, and drops the feature that was lost.
type misplacedDefault struct {
	defaultOffsets
	buf []byte
}

func (*misplacedDefault) asksClang() bool { return true }

func (m *misplacedDefault) features(sent logger.Header) ([]spec.Spec, error) {
	lost := func(s spec.Spec) bool { return s.Name == llvm.CalleeBlockCount }
	return slices.DeleteFunc(slices.Clone(sent.Features), lost), m.find(sent)
}

func (m *misplacedDefault) row(sent []byte) ([]byte, error) {
	if word(sent, m.overwritten) > 1 || word(sent, m.last) != 0 {
		return nil, errStaleProbe
	}
	m.buf = append(m.buf[:0], sent[:m.overwritten]...)
	m.buf = append(m.buf, sent[m.overwritten+wordSize:m.last]...)
	m.buf = append(m.buf, sent[m.overwritten:][:wordSize]...)
	return m.buf, nil
}

// A choice is the heuristic's answer to a question, which a hash of its intact features identifies.
type choice struct {
	question uint64
	inline   int64
}

// rehearsal serves the first of two runs. It is misplacedDefault, and keeps the choices.
type rehearsal struct {
	misplacedDefault
	choices []choice
}

func (r *rehearsal) row(sent []byte) ([]byte, error) {
	r.choices = append(r.choices, choice{question: r.identify(sent), inline: int64(word(sent, r.overwritten))})
	return r.misplacedDefault.row(sent)
}

var rowSeed = maphash.MakeSeed()

// identify hashes the features that are the same whether or not LLVM sends its default.
func (w *defaultOffsets) identify(row []byte) uint64 {
	return maphash.Bytes(rowSeed, row[:w.overwritten]) ^ maphash.Bytes(rowSeed, row[w.overwritten+wordSize:w.last])
}

// rehearse runs the call once for the heuristic's choices, so that the real run can have every feature.
func (s *Session) rehearse(a *advisor) (defaultSource, error) {
	var r rehearsal
	first := &advisor{point: a.point, policy: Heuristic, units: a.units, defaults: &r}
	err := (&Session{Compiler: s.Compiler, advisors: []*advisor{first}, quiet: true}).run()
	exit, ok := errors.AsType[*exec.ExitError](err)
	if ok && exit.Exited() {
		err = nil // the real run will fail in the same way, and be heard
	}
	return &rehearsedDefault{defaultOffsets: r.defaultOffsets, choices: r.choices}, err
}

// rehearsedDefault appends the choices of a rehearsal. Given the same answers, clang asks the same questions.
type rehearsedDefault struct {
	defaultOffsets
	choices []choice
	buf     []byte
}

func (*rehearsedDefault) asksClang() bool { return false }

func (r *rehearsedDefault) features(sent logger.Header) ([]spec.Spec, error) {
	sent.Features = append(slices.Clone(sent.Features), defaultSpec)
	return sent.Features, r.find(sent)
}

func (r *rehearsedDefault) row(sent []byte) ([]byte, error) {
	if len(r.choices) == 0 || r.choices[0].question != r.identify(sent) {
		return nil, errors.New("logging clang 19's heuristic takes two runs, and the second asked other questions than the first: use clang 22")
	}
	r.buf = append(r.buf[:0], sent...)
	r.buf = spec.AppendInt64s(r.buf, r.choices[0].inline)
	r.choices = r.choices[1:]
	return r.buf, nil
}

// ErrNoProtocol is wrapped by the error for a compiler that asks nothing over the pipes.
var ErrNoProtocol = errors.New("does not speak LLVM's pipe protocol, as clang 19 and 22 do")

// Probe reports whether a compiler has LLVM 19's way of sending its default.
// The compiler must be given a module with a call that the heuristic inlines.
func Probe(compiler Compiler) (misplaces bool, err error) {
	var seen probedDefault
	a := &advisor{point: llvm.Inline, policy: Heuristic, defaults: &seen}
	err = (&Session{Compiler: compiler, advisors: []*advisor{a}}).run()
	_, failed := errors.AsType[*exec.ExitError](err)
	if failed || err == nil && !seen.asked {
		return false, ErrNoProtocol
	}
	return seen.misplaced, err
}

// probedDefault notes whether the first question lacks the heuristic's yes in its proper place.
type probedDefault struct {
	sentDefault
	asked, misplaced bool
}

func (p *probedDefault) row(sent []byte) ([]byte, error) {
	if !p.asked {
		p.asked, p.misplaced = true, word(sent, p.last) == 0
	}
	return sent, nil
}
