package clang

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// pipeFlags holds LLVM's flags that leave a decision to a host. The name of the channel follows the second.
var pipeFlags = map[*policies.Point]struct{ enable, channel string }{
	llvm.Inline:   {"-enable-ml-inliner=release", "-inliner-interactive-channel-base="},
	llvm.Evict:    {"-regalloc-enable-advisor=release", "-regalloc-evict-interactive-channel-base="},
	llvm.Priority: {"-regalloc-enable-priority-advisor=release", "-regalloc-priority-interactive-channel-base="},
}

// An advisor answers one decision point's questions for a whole call.
type advisor struct {
	point   *policies.Point
	policy  *policy
	command *command
	logs    *logSet // nil without a log folder

	// For inlining. Defaults is nil if nothing needs the heuristic's choice, and review if no trainer is watching.
	defaults defaultSource
	added    *addedFeatures
	review   Review
	// For eviction.
	guard evictionGuard

	compilations int
	model        *policies.Advisor // of the current compilation
	answer       [wordSize]byte
}

// channelName holds the policy's hash, so that a compiler cache cannot take one model's object for another's.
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
	// LLVM stops asking once a module has doubled.
	switch {
	case a.policy == heuristic: // which has no such limit when left to itself
		flags = append(flags, "-ml-advisor-size-increase-threshold=1e9")
	case a.added != nil && a.added.withCallee:
		// It goes on counting a template whose last call was inlined. So a policy that merges chains of them seems to bloat.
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
	unit := a.command.unit(a.point, a.compilations)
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

// reply is the hot path. Clang waits for it, and it allocates nothing.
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
	return appendWord(a.answer[:0], oneIf(inline))
}
