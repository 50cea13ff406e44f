package train

// This file is the method that imitates logs. A round is an epoch: one pass of gradient descent over
// all the decisions but a tenth or so, which are held out to show how the model does on others.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"
	"gonum.org/v1/gonum/floats"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/internal/train/rl"
	"github.com/mlpolicy/mlpolicy/spec"
)

// An imitation fits a model to a dataset's decisions.
type imitation struct {
	*loop
	data      *dataset
	teacher   *rl.Teacher // if it is set, its decisions replace the logged ones
	learner   *learn.Learner
	objective objective
	rate      float64

	heldOut  []example
	resident []example // all the others, if they fit in memory
}

// An example is a row, and the decision to learn for it.
type example struct {
	learn.Encoded
	rl.Advice
}

// A tally sums how a model did on some examples.
type tally struct{ weight, loss, agreed float64 }

func (t tally) means() (loss, percentAgreed float64) {
	if t.weight == 0 {
		return 0, 0
	}
	return t.loss / t.weight, 100 * t.agreed / t.weight
}

func (im *imitation) begin(ctx context.Context) ([]string, error) {
	im.record.Features = im.data.sampler.Ranges()
	im.record.Summary = fmt.Sprintf("The model imitates %d logged decisions.", im.data.rows)
	if im.data.rewarded {
		if err := im.findTeacher(ctx); err != nil {
			return nil, err
		}
	}
	if im.learner.Regression {
		im.record.Summary += " It agrees with a decision when it is within a tenth."
	}
	err := im.load()
	columns := []string{"epoch", "loss", "agreement %"}
	if len(im.heldOut) > 0 {
		columns = append(columns, "held-out loss", "held-out agreement %")
	}
	return columns, err
}

func (im *imitation) isOver(epochs int) bool { return epochs >= im.Epochs }

func (im *imitation) save(c *checkpoint) error {
	c.Learners = []learn.State{im.learner.State()}
	return nil
}

func (im *imitation) resume(_ context.Context, c *checkpoint) error {
	if err := c.restore(im.learner); err != nil {
		return im.damaged(err)
	}
	im.notef("resuming after epoch %d of %d", c.Done, im.Epochs)
	return nil
}

func (im *imitation) learn(ctx context.Context, epoch int) ([]float64, error) {
	trained, err := im.epoch(ctx, epoch)
	if err != nil {
		return nil, err
	}
	if trained.weight == 0 {
		return nil, errors.New("no observation is of use: each has a decision that the model cannot make, or features that it turns into NaN or infinity")
	}
	loss, agreement := trained.means()
	if len(im.heldOut) == 0 {
		return []float64{loss, agreement}, nil
	}
	var heldOut tally
	learn.Predict(im.learner, im.heldOut, im.loss(&heldOut))
	heldOutLoss, heldOutAgreement := heldOut.means()
	return []float64{loss, agreement, heldOutLoss, heldOutAgreement}, nil
}

func (im *imitation) finish(context.Context) (*Policy, error) {
	if len(im.heldOut) > 0 {
		im.reportHeldOut(im.record)
	}
	return NewPolicy(im.learner.Graph()), nil
}

// reportHeldOut copies the last epoch's figures into the results, and warns if an earlier epoch's were clearly better.
func (im *imitation) reportHeldOut(r *Record) {
	const heldOutLoss, heldOutAgreement = 2, 3 // their places among the figures of an epoch
	last := r.Curve.Rows[len(r.Curve.Rows)-1].Values
	r.HeldOut.Columns = []string{"set", "decisions", "loss", "agreement %"}
	r.HeldOut.Add("held out", float64(len(im.heldOut)), last[heldOutLoss], last[heldOutAgreement])

	const beyondChance = 3 // percentage points
	best := slices.MaxFunc(r.Curve.Rows, func(a, b Row) int { return cmp.Compare(a.Values[heldOutAgreement], b.Values[heldOutAgreement]) })
	if best.Values[heldOutAgreement] > last[heldOutAgreement]+beyondChance {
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

// readExamples hands over the examples in some logs, up to limit at a time: those that are held out, or else the others.
func (im *imitation) readExamples(paths []string, heldOut bool, limit int, visit func([]example) error) error {
	var rows [][]byte // They wait for a full batch, since the teacher takes as long for one row as for that.
	var examples []example
	err := im.data.Read(paths, func(o *logfile.Row) (err error) {
		defer graph.Recover(&err)
		if im.data.Usable(o.Data) && im.isHeldOut(o.Data) == heldOut {
			rows = append(rows, slices.Clone(o.Data))
		}
		if len(rows) == learn.Batch {
			examples, rows = append(examples, im.examples(rows)...), nil
		}
		if len(examples) >= limit {
			err = visit(examples[:limit])
			examples = slices.Delete(examples, 0, limit)
		}
		return err
	})
	if err != nil {
		return err
	}
	return visit(append(examples, im.examples(rows)...))
}

// examples gives each row the decision to learn. It skips a row that the model's own preprocessing makes NaN or infinite.
func (im *imitation) examples(rows [][]byte) (examples []example) {
	for _, row := range rows {
		examples = append(examples, example{im.learner.Encode(row), rl.Advice{Decision: im.data.Label.Value(row), Weight: 1}})
	}
	if im.teacher != nil {
		for i, advice := range im.teacher.Advise(rows) {
			examples[i].Advice = advice
		}
	}
	isInfinite := func(x float32) bool { return !learn.IsFinite(x) }
	return slices.DeleteFunc(examples, func(x example) bool { return slices.ContainsFunc(x.Encoded, isInfinite) })
}

func (im *imitation) fitsInMemory() bool { return im.data.rows <= im.capacity() }

// load reads the held-out examples, and the others too if they fit.
func (im *imitation) load() error {
	err := im.readExamples(im.data.paths, true, im.capacity(), func(examples []example) error {
		room := im.capacity() - len(im.heldOut)
		im.heldOut = append(im.heldOut, examples[:min(room, len(examples))]...)
		return nil
	})
	if err != nil || !im.fitsInMemory() {
		return err
	}
	return im.readExamples(im.data.paths, false, math.MaxInt, func(all []example) error {
		// With one step in each epoch, a tiny log would teach little more than its commonest decision.
		const leastExamples = 4 * learn.Batch
		copies := 1 + (leastExamples-1)/max(1, len(all))
		im.resident = slices.Repeat(all, copies)
		return nil
	})
}

// epoch trains on every example once. Logs that do not fit in memory are shuffled a memory's worth at a time.
func (im *imitation) epoch(ctx context.Context, epoch int) (total tally, err error) {
	const weightDecay, stepsPerStatus = 0.01, 16
	random := im.random(1 + epoch)
	seen, all := 0, max(im.data.rows, len(im.resident))
	descent := learn.Descent[example]{Learner: im.learner, Loss: im.loss(&total), WeightDecay: weightDecay}
	train := func(examples []example) error {
		learn.Shuffle(examples, random)
		for batch := range slices.Chunk(examples, learn.Batch) {
			done := (float64(epoch) + float64(seen)/float64(all)) / float64(im.Epochs)
			if err := descent.Step(ctx, batch, learn.Anneal(im.rate, done)); err != nil {
				return err
			}
			if seen/learn.Batch%stepsPerStatus == 0 {
				loss, agreement := total.means()
				im.status("%.0f%%: epoch %d of %d, loss %.4f, agreement %.1f%%", 100*done, epoch+1, im.Epochs, loss, agreement)
			}
			seen += len(batch)
		}
		return nil
	}
	if im.fitsInMemory() {
		err = train(slices.Clone(im.resident)) // A resumed run must shuffle from the same order.
		return total, err
	}

	paths := slices.Clone(im.data.paths)
	learn.Shuffle(paths, random)
	err = im.readExamples(paths, false, im.capacity(), train)
	return total, err
}

// loss returns the objective as a loss that weighs each example, and adds how the model did on it to a tally.
func (im *imitation) loss(total *tally) learn.Loss[example] {
	return func(x example, outputs, slopes []float64) {
		loss, agrees := im.objective(outputs, x.Decision, slopes)
		if !learn.IsFinite(loss) {
			clear(slopes)
			return
		}
		floats.Scale(x.Weight, slopes)
		total.weight += x.Weight
		total.loss += x.Weight * loss
		total.agreed += x.Weight * float64(spec.Bit(agrees))
	}
}
