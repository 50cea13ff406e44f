package train

// This file sets up training from logs: it chooses the model to train, and what that should imitate.
// The rounds themselves are in imitate.go.

import (
	"context"
	"fmt"
	"time"

	"github.com/mlpolicy/mlpolicy/internal/train/episode"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/internal/train/rl"
)

// Logs trains a model on the decisions in some logs, or folders of them, and writes its folder.
//
// The model imitates them, by supervised learning. If their rewards show that other decisions
// would do better, it imitates those instead, as an [rl.Teacher] gives them.
func Logs(ctx context.Context, names []string, o Options) (*Record, error) {
	const newRate, fineTuningRate = 0.01, 0.002 // the second keeps more of what a model knows
	d, err := o.openDataset(names)
	if err != nil {
		return nil, err
	}
	l := &loop{Options: &o, env: Environment{Corpus: d.paths}, saveInterval: checkpointInterval}
	im := &imitation{loop: l, data: d, rate: fineTuningRate, objective: crossEntropy}
	g := o.Init.Graph
	if g == nil {
		im.rate = newRate
		g, err = d.newPolicy(o.Hidden, o.random(0))
		if err != nil {
			return nil, err
		}
	}
	im.learner, err = learn.New(g, d.Header.Features)
	if err != nil {
		return nil, err
	}
	if im.learner.Regression {
		im.objective = relativeError(d.unit())
	}
	if o.Epochs == 0 {
		o.Epochs = defaultEpochs(d.rows)
	}
	return l.run(ctx, im, []any{d.hash, d.Label.Index, o.Init.Hash, o.Columns.Ignore, o.Epochs, o.Memory})
}

// checkpointInterval spaces out the checkpoints, since an epoch over a small log takes less time than saving one.
var checkpointInterval = time.Second

// defaultEpochs aims at a number of steps by which, on clang's logs, agreement has long stopped rising.
func defaultEpochs(rows int) int {
	const steps, least, most = 2000, 3, 150
	return max(least, min(steps*learn.Batch/rows, most))
}

// findTeacher sets the teacher if the rewards support better decisions than the logged ones.
// Either way it says so in the record.
func (im *imitation) findTeacher(ctx context.Context) error {
	const sampleSize, teacherStream = 1 << 17, -1
	im.status("learning what each decision is worth")
	random := im.random(teacherStream)
	set := episode.NewSet(im.data.Schema, sampleSize, random)
	if err := set.ReadLogs(im.data.paths); err != nil {
		return err
	}
	if set.BadReward != nil {
		im.notef("%v; such rewards count as 0", set.BadReward)
	}
	teacher, err := rl.NewTeacher(ctx, set, random)
	if err != nil {
		return err
	}
	if teacher.Improves() {
		im.record.Summary = fmt.Sprintf("The model learned from %d logged decisions and their rewards, which show better ones. "+
			"Those gain an estimated %.3g (standard error %.2g) for each decision, and the figures are of agreement with them.",
			im.data.rows, teacher.Gain, teacher.StandardError)
		im.teacher = teacher
		return nil
	}

	const littleExploring = 0.02
	why := "their rewards show no decision to be clearly better than the usual one"
	if teacher.Explored < littleExploring {
		why = "they hardly ever try another decision in the same situation"
	}
	im.record.Summary += " The logs cannot support an improvement: " + why + "."
	im.notef("the logs cannot support an improvement, so the model only imitates them: %s. "+
		"Log more decisions with some of them made at random, or use --run", why)
	return nil
}
