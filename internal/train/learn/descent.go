package learn

// This file is the one loop of gradient descent. A caller brings examples and a [Loss]. The loop runs
// a batch of examples forward through the network, asks the loss how each output should change,
// carries that back to the weights, and lets the optimizer move them.

import (
	"context"
	"math"
	"slices"
)

// Encoded holds the inputs of a network, as [Encoder.Encode] gives them. It may hold those of several
// slots, one after another, if one loss depends on them all, as it does on all the candidates of a choice.
// There can be at most [Batch] slots.
type Encoded []float32

func (e Encoded) inputs() []float32 { return e }

// An Example is an [Encoded], or a struct that embeds one beside whatever its loss needs.
type Example interface{ inputs() []float32 }

// A Loss is given the network's outputs for an example, slot after slot. It sets each of slopes,
// which start as 0, to the derivative of the loss with respect to that output.
type Loss[E Example] func(example E, outputs, slopes []float64)

// Predict calls visit with the network's outputs for each example, in order. It changes no weight,
// and ignores the slopes, so that a loss can also serve to measure a network.
func Predict[E Example](l *Learner, examples []E, visit Loss[E]) { run(l, examples, visit, 0) }

// A Descent moves a learner's weights so as to lower a loss.
type Descent[E Example] struct {
	*Learner
	Loss        Loss[E]
	WeightDecay float64
	// Averages makes each step follow the mean loss of its examples, however many they are.
	// Otherwise each example counts for 1/[Batch], and a short batch says less than a full one.
	Averages bool
}

// Step takes one step on a batch of examples at a learning rate, unless ctx has ended.
func (d Descent[E]) Step(ctx context.Context, batch []E, rate float64) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	weight := 1.0 / Batch
	if d.Averages {
		weight = 1 / float64(len(batch))
	}
	run(d.Learner, batch, d.Loss, weight)
	d.update(rate, d.WeightDecay)
	return nil
}

// Fit takes a number of steps, each on the batch that draw returns, at the rates that [Anneal] gives.
func (d Descent[E]) Fit(ctx context.Context, steps int, peakRate float64, draw func(step int) []E) error {
	for step := range steps {
		rate := Anneal(peakRate, float64(step)/float64(steps))
		if err := d.Step(ctx, draw(step), rate); err != nil {
			return err
		}
	}
	return nil
}

// Steps returns the number of steps that it takes to go over some rows a number of times.
func Steps(passes, rows int) int {
	const least = 200 // The optimizer needs these to settle, however few the rows.
	return least + passes*rows/Batch
}

// Anneal returns the learning rate once a share of training is done: a short warm-up, then a fall to zero.
func Anneal(peak, done float64) float64 {
	const warmUp, startShare = 0.02, 0.1
	return peak * min(startShare+done/warmUp, 1-done)
}

// run calls loss for each example. Unless weight is 0, it adds that multiple of each example's gradient to l.Grad.
func run[E Example](l *Learner, examples []E, loss Loss[E], weight float64) {
	// A smaller slope is on its way to a subnormal number, whose arithmetic is slow.
	const negligible = 1e-20
	width := len(l.Outputs)
	outputBuffer, slopeBuffer := make([]float64, Batch*width), make([]float64, Batch*width)
	for len(examples) > 0 {
		count := load(l, examples)
		l.Forward()
		first := 0 // the place of the example's first slot in the batch
		for _, example := range examples[:count] {
			slots := len(example.inputs()) / len(l.Inputs)
			outputs, slopes := outputBuffer[:slots*width], slopeBuffer[:slots*width]
			for i := range outputs {
				outputs[i] = float64(l.Outputs[i%width].Value[first+i/width])
			}
			clear(slopes)
			loss(example, outputs, slopes)
			for i, slope := range slopes {
				grad := l.Outputs[i%width].Grad
				if grad != nil && math.Abs(weight*slope) > negligible {
					grad[first+i/width] += float32(weight * slope)
				}
			}
			first += slots
		}
		if weight != 0 {
			l.Backward()
		}
		examples = examples[count:]
	}
}

// load fills the tape's inputs with as many whole examples as fit in a batch, and returns their number.
func load[E Example](l *Learner, examples []E) int {
	used := 0
	for count, example := range examples {
		if used+len(example.inputs())/len(l.Inputs) > Batch {
			return count
		}
		for slot := range slices.Chunk(example.inputs(), len(l.Inputs)) {
			for i, x := range slot {
				l.Inputs[i].Value[used] = x
			}
			used++
		}
	}
	return len(examples)
}

// Softmax sets probabilities in proportion to the exponentials of the scores. The two may be the same slice.
func Softmax(probabilities, scores []float64) {
	top, sum := slices.Max(scores), 0.0
	for i, score := range scores {
		probabilities[i] = math.Exp(score - top)
		sum += probabilities[i]
	}
	for i := range probabilities {
		probabilities[i] /= sum
	}
}

// CrossEntropy is the loss of a choice: minus the logarithm of the probability that the [Softmax] of
// the scores gives to the right option. It returns the loss, and sets slopes as a [Loss] does.
func CrossEntropy(scores []float64, right int, slopes []float64) float64 {
	Softmax(slopes, scores)
	loss := -SafeLog(slopes[right])
	slopes[right]--
	return loss
}

// SafeLog returns the logarithm of a probability, and a finite number even if that has been rounded to 0.
func SafeLog(probability float64) float64 {
	const tiny = 1e-30
	return math.Log(probability + tiny)
}

// HuberSlope returns the derivative of Huber's loss, which is half the square of an error up to a limit,
// and grows in a straight line beyond it. So a wild example pulls no harder than one at the limit.
func HuberSlope(err, limit float64) float64 { return max(-limit, min(err, limit)) }
