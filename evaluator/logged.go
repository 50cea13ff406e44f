package evaluator

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
)

// Logged is an [Evaluator] that writes each evaluation to a training log.
// A row holds the inputs, any extra outputs and then the decision, as LLVM orders them.
type Logged struct {
	Evaluator
	log     *logger.Writer
	ports   []Port
	row     []byte
	rewards bool
	context string

	unscored bool // the latest observation still lacks its outcome
	reward   score
	late     *heldLog // nil without LogOptions.LateRewards
}

// LogOptions configure [NewLogged].
type LogOptions struct {
	// Rewards gives every observation a float outcome named "reward". See [Logged.Reward].
	Rewards bool
	// LateRewards implies Rewards, and allows [Logged.RewardContext] for any earlier context.
	// The log is then held in memory until Close, since a reward stands right after its observation.
	LateRewards bool
}

// A score is a reward as a log holds it.
type score [4]byte

func (s *score) add(reward float32) {
	sum := math.Float32frombits(binary.LittleEndian.Uint32(s[:])) + reward
	binary.LittleEndian.PutUint32(s[:], math.Float32bits(sum))
}

// A heldLog is a log whose scores can still be changed.
type heldLog struct {
	bytes.Buffer
	out    io.Writer
	scores map[string]int // the offset of each context's latest score
}

// NewLogged returns ev with logging to w. Close flushes the log and closes ev, but not w.
func NewLogged(ev Evaluator, w io.Writer, options LogOptions) (*Logged, error) {
	outputs := ev.Outputs()
	if len(outputs) == 0 {
		return nil, errors.New("the evaluator has no output to log")
	}
	l := &Logged{
		Evaluator: ev,
		ports:     slices.Concat(ev.Inputs(), outputs[1:], outputs[:1]),
		rewards:   options.Rewards || options.LateRewards,
	}
	var header logger.Header
	for _, port := range l.ports {
		header.Features = append(header.Features, port.LogSpec())
	}
	if l.rewards {
		header.Score = new(spec.Of[float32]("reward", 1))
	}
	if options.LateRewards {
		l.late = &heldLog{out: w, scores: make(map[string]int)}
		w = l.late
	}
	var err error
	l.log, err = logger.NewWriter(w, header)
	if err != nil {
		return nil, err
	}
	return l, nil
}

// Seed seeds the evaluator inside, if that is a [Sampler].
func (l *Logged) Seed(seed uint64) { seedInner(l.Evaluator, seed) }

// Context names what the next decisions belong to, such as the function being compiled.
// It also tells the evaluator inside, if that is [Contextual].
func (l *Logged) Context(name string) error {
	if err := l.writeOutcome(); err != nil {
		return err
	}
	if err := l.log.Context(name); err != nil {
		return err
	}
	l.context = name
	return tellContext(l.Evaluator, name)
}

// Evaluate evaluates the model and, if that succeeds, logs the observation.
func (l *Logged) Evaluate() error {
	if err := l.Evaluator.Evaluate(); err != nil {
		return err
	}
	if err := l.writeOutcome(); err != nil {
		return err
	}
	l.row = l.row[:0]
	for _, port := range l.ports {
		l.row = append(l.row, port.Bytes()...)
	}
	l.unscored, l.reward = l.rewards, score{}
	return l.log.Observe(l.row)
}

// Reward adds to the reward of the context's latest decision, which starts at 0. Higher is better.
// A pass may reward each decision, or only the last of a context.
func (l *Logged) Reward(reward float32) error { return l.RewardContext(l.context, reward) }

// ErrNoDecision is wrapped by the error for a reward to a context that has no decision.
var ErrNoDecision = errors.New("there is no decision to reward")

// RewardContext adds to the reward of the latest decision in the named context. With
// [LogOptions.LateRewards] that may be any context so far, as when a function's size
// is known only after code generation.
func (l *Logged) RewardContext(name string, reward float32) error {
	switch {
	case !l.rewards:
		return errors.New("the log was started without LogOptions.Rewards")
	case l.unscored && name == l.context:
		l.reward.add(reward)
		return nil
	case l.late == nil:
		return fmt.Errorf("%w in context %q; to reward one from before the latest call of Context, set LogOptions.LateRewards", ErrNoDecision, name)
	}
	offset, ok := l.late.scores[name]
	if !ok {
		return fmt.Errorf("%w in context %q", ErrNoDecision, name)
	}
	(*score)(l.late.Bytes()[offset:]).add(reward)
	return nil
}

// writeOutcome scores every observation, because ml-compiler-opt's reader expects that.
func (l *Logged) writeOutcome() error {
	if !l.unscored {
		return nil
	}
	l.unscored = false
	err := l.log.Outcome(l.reward[:])
	if err != nil || l.late == nil {
		return err
	}
	err = l.log.Flush()
	l.late.scores[l.context] = l.late.Len() - len("\n") - len(l.reward)
	return err
}

// Close finishes the log and closes the evaluator.
func (l *Logged) Close() error {
	l.writeOutcome() // Flush reports its error
	err := l.log.Flush()
	if err == nil && l.late != nil {
		clear(l.late.scores)
		_, err = l.late.WriteTo(l.late.out)
	}
	return errors.Join(err, l.Evaluator.Close())
}
