package train

import (
	"context"
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/internal/model/tflite"
	"github.com/mlpolicy/mlpolicy/internal/train/episode"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/internal/train/rl"
)

// LogOptions configure [Logs].
type LogOptions struct {
	Options
	Logs    []string // files and folders
	Columns episode.Columns
	Epochs  int // chosen from the number of observations if zero
	Memory  int // bytes of examples to hold at once; larger logs are streamed
}

// Logs trains a model on the decisions in logs, and writes its folder.
//
// The model imitates them, by supervised learning. If their rewards show that other decisions
// would do better, it imitates those instead, as an [rl.Teacher] gives them.
func Logs(ctx context.Context, o LogOptions) (_ *Record, err error) {
	const newRate, fineTuningRate = 0.01, 0.002 // the second keeps more of what a model knows
	initial, g, err := o.initial()
	if err != nil {
		return nil, err
	}
	d, err := o.openDataset()
	if err != nil {
		return nil, err
	}
	im := &imitation{LogOptions: &o, data: d, rate: fineTuningRate, objective: crossEntropy}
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
	if _, err := tflite.Encode(im.learner.Graph()); err != nil {
		return nil, err // now, not after the training
	}
	if im.learner.Regression {
		im.objective = relativeError(d.unit())
	}
	if o.Epochs == 0 {
		o.Epochs = defaultEpochs(d.rows)
	}

	if err := checkFolder(o.Out, slices.Concat(d.paths, []string{initial.Path})...); err != nil {
		return nil, err
	}
	work, err := o.openWorkspace(d.hash, d.Label.Index, initial.Hash, o.Columns.Ignore, o.Epochs, o.Memory)
	if err != nil {
		return nil, err
	}
	defer work.close(&err)
	defer o.status("")

	record := o.newRecord(d.paths)
	record.Features = d.sampler.Ranges()
	record.Summary = fmt.Sprintf("The model imitates %d logged decisions.", d.rows)
	if d.rewarded {
		im.teacher, err = o.findTeacher(ctx, d, record)
		if err != nil {
			return nil, err
		}
	}
	if err := im.run(ctx, work, record); err != nil {
		return nil, err
	}
	return record, writeModel(o.Out, im.learner.Graph(), record)
}

// defaultEpochs aims at a number of steps by which, on clang's logs, agreement has long stopped rising.
func defaultEpochs(rows int) int {
	const steps, least, most = 2000, 3, 150
	return max(least, min(steps*learn.Batch/rows, most))
}

// findTeacher returns a teacher if the rewards support better decisions than the logged ones, and otherwise nil.
// Either way it says so in the record.
func (o *LogOptions) findTeacher(ctx context.Context, d *dataset, record *Record) (*rl.Teacher, error) {
	const sampleSize, teacherStream = 1 << 17, -1
	o.status("learning what each decision is worth")
	random := o.random(teacherStream)
	set := episode.NewSet(d.Schema, sampleSize, random)
	if err := set.ReadLogs(d.paths); err != nil {
		return nil, err
	}
	if set.BadReward != nil {
		o.notef("%v; such rewards count as 0", set.BadReward)
	}
	teacher, err := rl.NewTeacher(ctx, set, random)
	if err != nil {
		return nil, err
	}
	if teacher.Improves() {
		record.Summary = fmt.Sprintf("The model learned from %d logged decisions and their rewards, which show better ones. "+
			"Those gain an estimated %.3g (standard error %.2g) for each decision, and the figures are of agreement with them.",
			d.rows, teacher.Gain, teacher.StandardError)
		return teacher, nil
	}

	const littleExploring = 0.02
	why := "their rewards show no decision to be clearly better than the usual one"
	if teacher.Explored < littleExploring {
		why = "they hardly ever try another decision in the same situation"
	}
	record.Summary += " The logs cannot support an improvement: " + why + "."
	o.notef("the logs cannot support an improvement, so the model only imitates them: %s. "+
		"Log more decisions with some of them made at random, or use --run", why)
	return nil, nil
}
