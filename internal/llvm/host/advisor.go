package host

// An advisor reads one decision point's questions, which have the form of a training log, and answers each.
// A question goes through these steps:
//
//  1. For the inliner, the heuristic's answer is put in its place (defaults.go) and our features are added (added.go).
//  2. The model decides.
//  3. A trainer may reverse an inlining decision, and a guard replaces an eviction that is not safe (evict.go).
//  4. The advice goes to LLVM, and the row and the model's own decision go to the log (logs.go).

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
	"github.com/mlpolicy/mlpolicy/spec"
)

// pipeFlags holds LLVM's flags that leave a decision to a host. The name of the channel follows the second.
var pipeFlags = map[*policies.Point]struct{ enable, channel string }{
	llvm.Inline:   {"-enable-ml-inliner=release", "-inliner-interactive-channel-base="},
	llvm.Evict:    {"-regalloc-enable-advisor=release", "-regalloc-evict-interactive-channel-base="},
	llvm.Priority: {"-regalloc-enable-priority-advisor=release", "-regalloc-priority-interactive-channel-base="},
}

// An advisor answers one decision point's questions for a whole call.
type advisor struct {
	point  *policies.Point
	policy *Policy
	units  Units
	logs   *logSet // nil without a log folder

	// For inlining. Defaults is nil if nothing needs the heuristic's choice, and review if no trainer is watching.
	defaults defaultSource
	added    *addedFeatures
	review   Review
	// For eviction.
	guard evictionGuard
	// askers, unless it is nil, gets the name of each context that has a question.
	askers map[string]bool

	compilations int
	model        *policies.Advisor // of the current compilation
	answer       [wordSize]byte
}

// channelName names the advisor's pipes in the compiler's command line. It holds the policy's hash,
// so that a compiler cache cannot take one model's object for another's.
func (a *advisor) channelName() string {
	return fmt.Sprintf("%s-%d-%.32s", a.point.Name, addedVersion, a.policy.hash)
}

// flags returns the options of LLVM that make it ask over the channel in dir.
func (a *advisor) flags(dir string) []string {
	pipe := pipeFlags[a.point]
	flags := []string{pipe.enable, pipe.channel + filepath.Join(dir, a.channelName())}
	if a.defaults != nil && a.defaults.asksClang() {
		flags = append(flags, "-inliner-interactive-include-default")
	}
	// LLVM stops asking once a module has doubled in size. Two kinds of policy need a higher limit.
	switch {
	case a.policy == Heuristic:
		// The heuristic has no such limit when it is left to itself.
		flags = append(flags, "-ml-advisor-size-increase-threshold=1e9")
	case a.added != nil && a.added.withCallee:
		// LLVM goes on counting a template whose last call was inlined.
		// So a policy that merges chains of templates seems to bloat a module, although it shrinks it.
		flags = append(flags, "-ml-advisor-size-increase-threshold=16")
	}
	return flags
}

// serve answers until the questions end. They are one log after another, one for each compilation.
func (a *advisor) serve(questions io.Reader, answers io.Writer) error {
	r, err := logger.NewReader(questions)
	if err != nil {
		return a.unreadable(err)
	}
	for !r.Empty() {
		record, readErr := r.Next()
		// Each header that the reader has passed began a compilation, even if that asked nothing.
		for a.compilations < r.Headers() {
			if err := a.begin(r.Header()); err != nil {
				return err
			}
		}
		switch {
		case readErr == io.EOF:
			return nil
		case readErr != nil:
			return a.unreadable(readErr)
		case record.Kind == logger.ObservationRecord:
			err = a.reply(record, answers)
			if a.askers != nil {
				a.askers[record.Context] = true
			}
		case record.Kind == logger.ContextRecord:
			a.guard.nextFunction()
			err = a.logs.context(record.Context)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *advisor) unreadable(err error) error {
	return fmt.Errorf("reading clang's questions for --%s: %w", a.point.Name, err)
}

func (a *advisor) failed(err error) error {
	return fmt.Errorf("--%s %s: %w", a.point.Name, a.policy.name, err)
}

// begin starts a compilation. Clang's features depend on its version and flags, so only now are they known.
func (a *advisor) begin(header logger.Header) (err error) {
	unit := a.units.at(a.compilations)
	a.compilations++

	if header.Advice == nil {
		return a.unreadable(errors.New("their header describes no advice"))
	}
	want := a.point.Decision
	if header.Advice.Type != want.Type || header.Advice.Len() != want.Len() {
		return a.unreadable(fmt.Errorf("their advice is %v, not %v", header.Advice, want))
	}
	features := header.Features
	if a.defaults != nil {
		features, err = a.defaults.features(header)
		if err != nil {
			return err
		}
	}
	if a.added != nil {
		features = a.added.begin(features, unit)
	}
	if a.point == llvm.Evict {
		if err := a.guard.bind(header); err != nil {
			return a.unreadable(err)
		}
	}

	ev, err := a.policy.start()
	if err != nil {
		return err
	}
	a.model, err = a.point.Bind(ev, features)
	if err != nil {
		return fmt.Errorf("--%s %s does not fit this clang: %w", a.point.Name, a.policy.name, err)
	}
	return a.logs.begin(unit, features, ev.Outputs(), a.model.Output)
}

// reply answers one question. The compiler waits for it, so it allocates nothing.
func (a *advisor) reply(question *logger.Record, answers io.Writer) (err error) {
	row := question.Data
	if a.defaults != nil {
		row, err = a.defaults.row(row)
		if err != nil {
			return err
		}
	}
	if a.added != nil {
		row = a.added.row(row)
	}
	decision, err := a.model.Advise(row)
	if err != nil {
		return a.failed(err)
	}

	advice := decision
	switch {
	case a.added != nil:
		advice = a.settleInlining(row, word(decision, 0) != 0)
	case a.point == llvm.Evict:
		advice, err = a.guard.check(question, decision)
		if err != nil {
			return a.failed(err)
		}
	}
	if _, err := answers.Write(advice); err != nil {
		return err
	}
	return a.logs.observe(row, decision)
}

// settleInlining lets a trainer change a decision, notes it for the callee's later calls, and returns it as advice.
func (a *advisor) settleInlining(row []byte, inline bool) []byte {
	callee := a.added.callee
	if a.review != nil {
		inline = a.review(Call{Callee: callee.Function, Tag: a.added.tag, Row: row, Inline: inline})
	}
	callee.record(inline)
	return spec.AppendInt64s(a.answer[:0], spec.Bit(inline))
}
