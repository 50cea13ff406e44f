package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/mlpolicy/mlpolicy/internal/model/tflite"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
)

// LogOptions configure [Logs].
type LogOptions struct {
	Options
	Logs   []string // files and folders
	Label  string   // the column that holds the decision; found by its name if empty
	Ignore []string // columns that a new model must not read
	Epochs int      // chosen from the number of observations if zero
	Memory int      // bytes of examples to hold at once; larger logs are streamed
}

// Logs trains a model to imitate the decisions in logs, and writes its folder.
func Logs(ctx context.Context, o LogOptions) (_ *Record, err error) {
	initial, g, err := o.initial()
	if err != nil {
		return nil, err
	}
	d, err := o.survey()
	if err != nil {
		return nil, err
	}
	im := &imitation{LogOptions: &o, data: d, rate: 0.01, objective: crossEntropy}
	if g != nil {
		im.rate /= 5 // to keep what the model knows
	} else if g, err = d.newPolicy(&o); err != nil {
		return nil, err
	}
	if im.learner, err = learn.New(g, d.header.Features); err != nil {
		return nil, err
	}
	if _, err := tflite.Encode(im.learner.Graph()); err != nil {
		return nil, err
	}
	if im.learner.Regression {
		im.objective = relativeError(d.scale())
	}
	if o.Epochs == 0 {
		o.Epochs = defaultEpochs(d.rows)
	}

	if err := checkFolder(o.Out, slices.Concat(d.paths, []string{initial.Path})...); err != nil {
		return nil, err
	}
	work, err := o.openWorkspace(d.hash, d.label, initial.Hash, o.Ignore, o.Epochs, o.Memory)
	if err != nil {
		return nil, err
	}
	defer work.close(&err)
	record, err := im.run(ctx, work)
	if err != nil {
		return nil, err
	}
	return record, writeModel(o.Out, im.learner.Graph(), record)
}

// defaultEpochs aims at 2,000 steps. On clang's logs, agreement has stopped rising well before.
func defaultEpochs(rows int) int { return max(3, min(2000*learn.Batch/rows, 150)) }

type example struct {
	features      []float32
	label, weight float64
}

// A score sums how a model did on some examples.
type score struct{ weight, loss, agreed float64 }

func (s score) means() (loss, percent float64) {
	return s.loss / max(s.weight, 1e-30), 100 * s.agreed / max(s.weight, 1e-30)
}

type imitation struct {
	*LogOptions
	data      *dataset
	learner   *learn.Learner
	objective objective
	rate      float64

	pending, heldOut []example
	resident         bool // pending holds every example
}

func (im *imitation) run(ctx context.Context, work *workspace) (*Record, error) {
	if err := im.holdOut(); err != nil {
		return nil, err
	}
	curve := Table{Columns: []string{"epoch", "loss", "agreement %"}}
	if len(im.heldOut) > 0 {
		curve.Columns = append(curve.Columns, "held-out loss", "held-out agreement %")
	}
	resumed, err := work.resume(&curve)
	if err != nil {
		return nil, err
	}
	done := resumed.Done
	if done > 0 {
		if err := resumed.restore(im.learner); err != nil {
			return nil, work.damaged(err)
		}
		im.notef("resuming after epoch %d of %d", done, im.Epochs)
	}
	saved := time.Now()
	defer im.status("")
	for epoch := done; epoch < im.Epochs; epoch++ {
		trained, err := im.epoch(ctx, epoch)
		if err != nil {
			return nil, err
		}
		if trained.weight == 0 {
			return nil, errors.New("no observation is of use: each has a decision that the model cannot make, or features that it turns into NaN or infinity")
		}
		loss, agreement := trained.means()
		heldLoss, heldAgreement := im.evaluate().means()
		curve.Add(epoch+1, []float64{loss, agreement, heldLoss, heldAgreement}[:len(curve.Columns)-1]...)
		if time.Since(saved) > checkpointInterval {
			if err := work.save(&checkpoint{Done: epoch + 1, Curve: curve, Learners: []learn.State{im.learner.State()}}); err != nil {
				return nil, err
			}
			saved = time.Now()
		}
	}

	d := im.data
	r := &Record{Version: recordVersion, Command: im.Command, Seed: im.Seed, Corpus: d.paths, Curve: curve, Features: d.sampler.Ranges()}
	r.Summary = fmt.Sprintf("The model imitates %d logged decisions.", d.rows)
	if d.rewards.spread > 0 {
		r.Summary += " Each counts by its reward, here and in the figures."
	}
	if im.learner.Regression {
		r.Summary += " It agrees with a decision when it is within a tenth."
	}
	if len(im.heldOut) > 0 {
		loss, agreement := im.evaluate().means()
		r.HeldOut.Columns = []string{"set", "decisions", "loss", "agreement %"}
		r.HeldOut.Add("held out", float64(len(im.heldOut)), loss, agreement)
		const heldAgreement, notChance = 3, 3
		best := slices.MaxFunc(curve.Rows, func(a, b Row) int { return cmp.Compare(a.Values[heldAgreement], b.Values[heldAgreement]) })
		if best.Values[heldAgreement] > agreement+notChance {
			im.notef("the model did best on the held-out decisions after epoch %s, and has since learned noise: try fewer --epochs", best.Name)
		}
	}
	return r, nil
}

var checkpointInterval = time.Second

// isHeldOut sets aside one row in ten, or enough of a large set. It goes by the row's features,
// so that the many repeats in a compiler's log all fall on one side, whatever was decided.
func (im *imitation) isHeldOut(x decision) bool {
	const plenty = 20000
	share := max(10, im.data.rows/min(plenty, im.capacity()/4))
	before, after := x.Row[:im.data.offsets[im.data.label]], x.Row[im.data.offsets[im.data.label+1]:]
	return len(im.data.distinct) == fewRows && (xxhash.Sum64(before)^xxhash.Sum64(after)+im.Seed)%uint64(share) == 0
}

// capacity returns how many examples fit in memory.
func (im *imitation) capacity() int {
	const overhead = 64
	return max(learn.Batch, im.Memory/(4*len(im.learner.Inputs)+overhead))
}

// encode appends x to examples, unless the model's own preprocessing makes it NaN or infinite.
func (im *imitation) encode(examples []example, x decision) ([]example, error) {
	features, err := im.learner.Encode(make([]float32, 0, len(im.learner.Inputs)), x.Row)
	if err != nil || slices.ContainsFunc(features, func(x float32) bool { return x-x != 0 }) {
		return examples, err
	}
	return append(examples, example{features, x.label, im.data.rewards.weight(x.episode, im.data.reward(x))}), nil
}

// holdOut loads the held-out examples, and the others too if they fit.
func (im *imitation) holdOut() error {
	im.resident = im.data.rows <= im.capacity()
	for log := range im.data.paths {
		err := im.data.read(log, func(x decision) (err error) {
			switch held := im.isHeldOut(x); {
			case held && len(im.heldOut) < im.capacity():
				im.heldOut, err = im.encode(im.heldOut, x)
			case !held && im.resident:
				im.pending, err = im.encode(im.pending, x)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// epoch trains on every example once. Logs that do not fit in memory are shuffled a memory's worth at a time.
func (im *imitation) epoch(ctx context.Context, epoch int) (total score, err error) {
	random, seen := im.random(1+epoch), 0
	train := func() error {
		for batch := range slices.Chunk(shuffled(im.pending, random), learn.Batch) {
			im.forward(batch, &total)
			im.learner.Backward()
			done := (float64(epoch) + float64(seen)/float64(im.data.rows)) / float64(im.Epochs)
			const decay = 0.01
			im.learner.Step(learn.Anneal(im.rate, done), decay)
			if seen%(16*learn.Batch) == 0 {
				loss, agreement := total.means()
				im.status("%.0f%%: epoch %d of %d, loss %.4f, agreement %.1f%%", 100*done, epoch+1, im.Epochs, loss, agreement)
			}
			if seen += len(batch); ctx.Err() != nil {
				return context.Cause(ctx)
			}
		}
		return nil
	}
	if im.resident {
		err = train()
		return total, err
	}
	for _, log := range random.Perm(len(im.data.paths)) {
		err := im.data.read(log, func(x decision) (err error) {
			if !im.isHeldOut(x) {
				im.pending, err = im.encode(im.pending, x)
			}
			if err == nil && len(im.pending) == im.capacity() {
				err = train()
				im.pending = im.pending[:0]
			}
			return err
		})
		if err != nil {
			return total, err
		}
	}
	err = train()
	im.pending = im.pending[:0]
	return total, err
}

func (im *imitation) evaluate() (total score) {
	for batch := range slices.Chunk(im.heldOut, learn.Batch) {
		im.forward(batch, &total)
	}
	return total
}

// forward scores a batch, and leaves the gradient of its loss in the learner's outputs.
func (im *imitation) forward(batch []example, total *score) {
	l := im.learner
	for b, x := range batch {
		l.Load(b, x.features)
	}
	l.Forward()
	outputs := make([]float64, len(l.Outputs))
	for b, x := range batch {
		for i, lane := range l.Outputs {
			outputs[i] = float64(lane.Value[b])
		}
		loss, agrees := im.objective(outputs, x.label)
		if math.IsNaN(loss) || math.IsInf(loss, 0) {
			continue
		}
		total.weight += x.weight
		total.loss += x.weight * loss
		if agrees {
			total.agreed += x.weight
		}
		for i, lane := range l.Outputs {
			if g := x.weight * outputs[i] / learn.Batch; lane.Grad != nil && math.Abs(g) > 1e-20 {
				lane.Grad[b] += float32(g)
			}
		}
	}
}
