package train

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/internal/train/rl"
	"github.com/mlpolicy/mlpolicy/logger"
)

// An imitation fits a model to a dataset's decisions, epoch after epoch, and holds some out to check it on.
type imitation struct {
	*LogOptions
	data      *dataset
	teacher   *rl.Teacher // if it is set, its decisions replace the logged ones
	learner   *learn.Learner
	objective objective
	rate      float64

	heldOut  []example
	resident []example // all the others, if they fit in memory
}

type example struct {
	features      []float32
	label, weight float64
}

// A tally sums how a model did on some examples.
type tally struct{ weight, loss, agreed float64 }

func (t tally) means() (loss, percentAgreed float64) {
	if t.weight == 0 {
		return 0, 0
	}
	return t.loss / t.weight, 100 * t.agreed / t.weight
}

var checkpointInterval = time.Second

// run trains the learner, and adds the figures to the record.
func (im *imitation) run(ctx context.Context, work *workspace, record *Record) error {
	if err := im.load(); err != nil {
		return err
	}
	curve := &record.Curve
	curve.Columns = []string{"epoch", "loss", "agreement %"}
	if len(im.heldOut) > 0 {
		curve.Columns = append(curve.Columns, "held-out loss", "held-out agreement %")
	}
	resumed, err := work.resume(curve)
	if err != nil {
		return err
	}
	if resumed.Done > 0 {
		if err := resumed.restore(im.learner); err != nil {
			return work.damaged(err)
		}
		im.notef("resuming after epoch %d of %d", resumed.Done, im.Epochs)
	}

	saved := time.Now()
	for epoch := resumed.Done; epoch < im.Epochs; epoch++ {
		trained, err := im.epoch(ctx, epoch)
		if err != nil {
			return err
		}
		if trained.weight == 0 {
			return errors.New("no observation is of use: each has a decision that the model cannot make, or features that it turns into NaN or infinity")
		}
		loss, agreement := trained.means()
		figures := []float64{loss, agreement}
		if len(im.heldOut) > 0 {
			loss, agreement = im.evaluate().means()
			figures = append(figures, loss, agreement)
		}
		curve.Add(epoch+1, figures...)

		if time.Since(saved) > checkpointInterval {
			c := &checkpoint{Done: epoch + 1, Curve: *curve, Learners: []learn.State{im.learner.State()}}
			if err := work.save(c); err != nil {
				return err
			}
			saved = time.Now()
		}
	}
	im.report(record)
	return nil
}

func (im *imitation) report(r *Record) {
	if im.learner.Regression {
		r.Summary += " It agrees with a decision when it is within a tenth."
	}
	if len(im.heldOut) == 0 {
		return
	}
	loss, agreement := im.evaluate().means()
	r.HeldOut.Columns = []string{"set", "decisions", "loss", "agreement %"}
	r.HeldOut.Add("held out", float64(len(im.heldOut)), loss, agreement)

	const beyondChance = 3 // percentage points
	heldOutAgreement := func(row Row) float64 { return row.Values[len(row.Values)-1] }
	best := slices.MaxFunc(r.Curve.Rows, func(a, b Row) int { return cmp.Compare(heldOutAgreement(a), heldOutAgreement(b)) })
	if heldOutAgreement(best) > agreement+beyondChance {
		im.notef("the model did best on the held-out decisions after epoch %s, and has since learned noise: try fewer --epochs", best.Name)
	}
}

// capacity returns how many examples fit in memory.
func (im *imitation) capacity() int {
	const floatBytes, overheadBytes = 4, 64
	return max(learn.Batch, im.Memory/(floatBytes*len(im.learner.Inputs)+overheadBytes))
}

// isHeldOut sets aside one row in ten, or enough of a large set. It goes by the row's features,
// so that the many repeats in a compiler's log all fall on one side, whatever was decided.
func (im *imitation) isHeldOut(row []byte) bool {
	const leastOneIn, plenty, shareOfMemory = 10, 20000, 4
	oneIn := max(leastOneIn, im.data.rows/min(plenty, im.capacity()/shareOfMemory))
	label := &im.data.Label
	before, after := row[:label.Offset], row[label.Offset+label.Size():]
	hash := xxhash.Sum64(before) ^ xxhash.Sum64(after)
	return im.data.isVaried && (hash+im.Seed)%uint64(oneIn) == 0
}

// readExamples calls visit for the examples in some logs: those that are held out, or else the others.
// It skips a row that the model's own preprocessing makes NaN or infinite.
func (im *imitation) readExamples(paths []string, heldOut bool, visit func(example) error) error {
	var rows [][]byte // the teacher works on a batch at a time
	flush := func() error {
		advice, err := im.advise(rows)
		if err != nil {
			return err
		}
		for i, row := range rows {
			features, err := im.learner.Encode(make([]float32, 0, len(im.learner.Inputs)), row)
			if err != nil {
				return err
			}
			if slices.ContainsFunc(features, func(x float32) bool { return !learn.IsFinite(x) }) {
				continue
			}
			if err := visit(example{features, advice[i].Decision, advice[i].Weight}); err != nil {
				return err
			}
		}
		rows = rows[:0]
		return nil
	}
	for _, path := range paths {
		err := im.data.read(path, func(o *logger.Observation) error {
			if im.isHeldOut(o.Row) != heldOut {
				return nil
			}
			rows = append(rows, slices.Clone(o.Row))
			if len(rows) < learn.Batch {
				return nil
			}
			return flush()
		})
		if err != nil {
			return err
		}
	}
	return flush()
}

// advise returns the decision to learn for each row.
func (im *imitation) advise(rows [][]byte) ([]rl.Advice, error) {
	if im.teacher != nil {
		return im.teacher.Advise(rows)
	}
	logged := make([]rl.Advice, len(rows))
	for i, row := range rows {
		logged[i] = rl.Advice{Decision: im.data.Label.Value(row), Weight: 1}
	}
	return logged, nil
}

func (im *imitation) fitsInMemory() bool { return im.data.rows <= im.capacity() }

// load reads the held-out examples, and the others too if they fit.
func (im *imitation) load() error {
	err := im.readExamples(im.data.paths, true, func(x example) error {
		if len(im.heldOut) < im.capacity() {
			im.heldOut = append(im.heldOut, x)
		}
		return nil
	})
	if err != nil || !im.fitsInMemory() {
		return err
	}
	err = im.readExamples(im.data.paths, false, func(x example) error {
		im.resident = append(im.resident, x)
		return nil
	})
	// With one step in each epoch, a tiny log would teach little more than its commonest decision.
	const leastExamples = 4 * learn.Batch
	if n := len(im.resident); n > 0 && n < leastExamples {
		im.resident = slices.Repeat(im.resident, (leastExamples+n-1)/n)
	}
	return err
}

// epoch trains on every example once. Logs that do not fit in memory are shuffled a memory's worth at a time.
func (im *imitation) epoch(ctx context.Context, epoch int) (total tally, err error) {
	const weightDecay, stepsPerStatus = 0.01, 16
	random := im.random(1 + epoch)
	seen, all := 0, max(im.data.rows, len(im.resident))
	train := func(examples []example) error {
		for batch := range slices.Chunk(shuffled(examples, random), learn.Batch) {
			im.forward(batch, &total)
			im.learner.Backward()
			done := (float64(epoch) + float64(seen)/float64(all)) / float64(im.Epochs)
			im.learner.Step(learn.Anneal(im.rate, done), weightDecay)
			if seen/learn.Batch%stepsPerStatus == 0 {
				loss, agreement := total.means()
				im.status("%.0f%%: epoch %d of %d, loss %.4f, agreement %.1f%%", 100*done, epoch+1, im.Epochs, loss, agreement)
			}
			seen += len(batch)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
		}
		return nil
	}
	if im.fitsInMemory() {
		err = train(im.resident)
		return total, err
	}

	var pending []example
	err = im.readExamples(shuffled(im.data.paths, random), false, func(x example) error {
		pending = append(pending, x)
		if len(pending) < im.capacity() {
			return nil
		}
		full := pending
		pending = pending[:0]
		return train(full)
	})
	if err == nil {
		err = train(pending)
	}
	return total, err
}

func (im *imitation) evaluate() (total tally) {
	for batch := range slices.Chunk(im.heldOut, learn.Batch) {
		im.forward(batch, &total)
	}
	return total
}

// forward scores a batch, and leaves the gradient of its loss in the learner's outputs.
func (im *imitation) forward(batch []example, total *tally) {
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
		if !learn.IsFinite(loss) {
			continue
		}
		total.weight += x.weight
		total.loss += x.weight * loss
		if agrees {
			total.agreed += x.weight
		}
		for i, slope := range outputs {
			l.AddGradient(i, b, x.weight*slope/learn.Batch)
		}
	}
}
