package host

// This file gives the logs of register allocation their rewards. As in LLVM's own logs, every decision earns 0
// but a function's last. That earns the negative of the function's score, since training raises rewards.
// Clang reports the scores only when it has finished, so they are then written over the zeros.

import (
	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/llvm/remarks"
	"github.com/mlpolicy/mlpolicy/spec"
)

var (
	rewardSpec = spec.Of[float32]("reward", 1)
	noReward   = make([]byte, rewardSpec.Size())
)

// A loggedFunction is a context of a log.
type loggedFunction struct {
	name string
	log  *files.Output
	// rewardAt is the offset of its last reward in the log, or 0 if it has had no decision.
	rewardAt int64
}

// reward writes each function's reward into its log.
func (l *logSet) reward(allocations []remarks.Allocation) error {
	// Static functions of several sources may share a name. Both lists are in the order of compiling.
	scores, toCome := make(map[string][]float64), make(map[string]int)
	for _, a := range allocations {
		scores[a.Function] = append(scores[a.Function], a.Score)
	}
	for _, f := range l.functions {
		toCome[f.name]++
	}
	for _, f := range l.functions {
		queue := scores[f.name]
		isUnreported := len(queue) == 0 || f.rewardAt == 0 && len(queue) < toCome[f.name]
		toCome[f.name]--
		if isUnreported {
			continue
		}
		scores[f.name] = queue[1:]
		if f.rewardAt == 0 {
			continue
		}
		reward := make([]byte, rewardSpec.Size())
		spec.Float32.SetFloat(reward, 0, -queue[0])
		if _, err := f.log.WriteAt(reward, f.rewardAt); err != nil {
			return err
		}
	}
	return nil
}

// endFunction notes where the current function's last reward is.
func (l *logSet) endFunction() error {
	if l.writer == nil {
		return nil
	}
	if err := l.writer.Flush(); err != nil {
		return err
	}
	if l.hasNewOutcome {
		const newline = 1
		f := &l.functions[len(l.functions)-1]
		f.rewardAt = f.log.Written() - newline - int64(len(noReward))
		l.hasNewOutcome = false
	}
	return nil
}
