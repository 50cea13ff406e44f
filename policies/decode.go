package policies

// This file turns a model's outputs into a decision. Each framework expresses an answer in its own way, so a
// decoder works out the form once, from the output's type and size, and keeps the function that reads that form.

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Decoder turns a model's outputs into a decision. It reads one output, which may be:
//
//	for YesNo      a label or a probability, where above 0.5 is yes; or the scores [no, yes];
//	               or a logit, where above 0 is yes, if its name ends in logit, logits or margin
//	for Choice     the value; a float, which goes to the nearest choice; or a score for each choice
//	for Candidate  the index; or a score for each candidate, of which the masked ones cannot win
//	for Amount     the number, of any type
//
// A score is a probability or a logit. The highest wins, and the first of equals. NaN loses, and means no.
type Decoder struct {
	// Output is the index of the output that decides: the one with the decision's name,
	// or else a classifier's label, or else the first.
	Output int

	point    *Point
	from     spec.Type // of output
	output   []byte    // the model's memory
	count    int       // of output's elements
	mask     Column
	decision []byte
	length   int   // of decision, in elements
	err      error // of the latest Decode
	// decode sets element i of the decision, given the row of features. It is nil if the output is the decision as it is.
	decode func(i int, row []byte)
}

// NewDecoder returns the decoder of a model's outputs, or the reason why they are no decision for p.
// Features are those of the rows that Decode will get.
func (p *Point) NewDecoder(outputs []evaluator.Port, features []spec.Spec) (*Decoder, error) {
	if len(outputs) == 0 {
		return nil, errors.New("the model has no output")
	}
	d := &Decoder{
		Output:   decidingOutput(outputs, p.Decision.Name),
		point:    p,
		mask:     findColumn(features, p.Mask),
		decision: make([]byte, p.Decision.Size()),
		length:   p.Decision.Len(),
	}
	port := outputs[d.Output]
	d.from, d.output, d.count = port.Spec().Type, port.Bytes(), port.Spec().Len()
	if !d.chooseForm(port) {
		return nil, fmt.Errorf("%s is %v, for which a model gives %s, but its output %s is %v%v",
			p.Decision.Name, p.Kind, d.wanted(), port.Name, d.from, port.Spec().Shape)
	}
	return d, nil
}

// decidingOutput returns [Decoder.Output].
func decidingOutput(outputs []evaluator.Port, decision string) int {
	named := slices.IndexFunc(outputs, func(p evaluator.Port) bool { return p.Name == decision })
	if named >= 0 {
		return named
	}
	if !outputs[0].Spec().Type.IsFloat() {
		return 0
	}
	// The converters of scikit-learn, XGBoost and LightGBM call it "label" or "output_label".
	label := slices.IndexFunc(outputs, func(p evaluator.Port) bool {
		return strings.HasSuffix(p.Name, "label") && !p.Spec().Type.IsFloat()
	})
	return max(label, 0)
}

// chooseForm sets d.decode, and reports whether the output is of any form that the point accepts.
func (d *Decoder) chooseForm(output evaluator.Port) bool {
	p, to := d.point, d.point.Decision.Type
	sameCount := d.count == p.Decision.Len()
	switch {
	case p.Kind == YesNo && sameCount && d.from.IsFloat() && (namesLogit(output.Name) || namesLogit(output.Spec().Name)):
		d.decode = func(i int, _ []byte) { d.set(i, int64(spec.Bit(d.element(i) > 0))) }
	case p.Kind == YesNo && sameCount:
		d.decode = d.decodeProbability
	case p.Kind == YesNo && d.count == 2*p.Decision.Len(): // the scores [no, yes]
		d.decode = func(i int, _ []byte) { d.set(i, int64(spec.Bit(d.element(2*i+1) > d.element(2*i)))) }

	case p.Kind == Choice && sameCount && d.from.IsFloat() && len(p.Choices) > 0:
		d.decode = func(i int, _ []byte) { d.set(i, nearest(p.Choices, d.element(i))) }
	case p.Kind == Choice && d.count > 1 && d.count == len(p.Choices): // a score for each choice
		d.decode = func(i int, _ []byte) { d.set(i, p.Choices[d.highest(nil)]) }
	case p.Kind == Choice && d.count > 1 && len(p.Choices) == 0: // a score for each whole number from 0
		d.decode = func(i int, _ []byte) { d.set(i, int64(d.highest(nil))) }

	case p.Kind == Candidate && d.mask.Found() && d.count > 1 && d.count == d.mask.Len(): // a score for each candidate
		d.decode = func(i int, row []byte) { d.set(i, int64(d.highest(d.mask.Bytes(row)))) }
	case p.Kind == Candidate && d.from.IsFloat(), !sameCount:
		return false

	case d.from == to: // the value itself
	case d.from.IsFloat() || to.IsFloat():
		d.decode = func(i int, _ []byte) { to.SetFloat(d.decision, i, d.element(i)) }
	default: // an integer of another width, which a float could not hold exactly
		d.decode = func(i int, _ []byte) { to.SetBits(d.decision, i, d.from.Bits(d.output, i)) }
	}
	return true
}

func namesLogit(name string) bool {
	name = strings.TrimSuffix(strings.ToLower(name), "s")
	return strings.HasSuffix(name, "logit") || strings.HasSuffix(name, "margin")
}

// decodeProbability reads a label or a probability. Any other number is most likely a logit,
// and to cut those at 0.5 would turn many a yes into a no without a word.
func (d *Decoder) decodeProbability(i int, _ []byte) {
	const rounding = 1e-4 // The mean of some probabilities may come out just above 1.
	x := d.element(i)
	isLabelForNo := x == -1 && !d.from.IsFloat() // as support vector machines have it
	if x < -rounding && !isLabelForNo || x > 1+rounding {
		d.err = fmt.Errorf("the model's output %g is neither a label nor a probability from 0 to 1: "+
			"train a classifier, or end the model with a sigmoid, or name an output that is a logit \"logit\"", x)
	}
	d.set(i, int64(spec.Bit(x > 0.5)))
}

// wanted describes the outputs that chooseForm accepts.
func (d *Decoder) wanted() string {
	p := d.point
	switch {
	case p.Decision.Len() != 1:
		return fmt.Sprintf("%d numbers", p.Decision.Len())
	case p.Kind == YesNo:
		return "one number or the two scores [no, yes]"
	case p.Kind == Choice && len(p.Choices) > 0:
		return fmt.Sprintf("one number or a score for each of %v", p.Choices)
	case p.Kind == Candidate && d.mask.Found():
		return fmt.Sprintf("one integer or %d scores", d.mask.Len())
	case p.Kind == Candidate:
		return "one integer"
	}
	return "one number"
}

// Decode returns the decision that the model's outputs now express, in the type and size of the
// point's Decision. Row holds the features that the model was given; only a mask is read from it.
// The result is valid until the next evaluation. Decode allocates nothing, unless it sets [Decoder.Err].
func (d *Decoder) Decode(row []byte) []byte {
	if d.decode == nil {
		return d.output
	}
	d.err = nil
	for i := range d.length {
		d.decode(i, row)
	}
	return d.decision
}

// Err returns why the latest result of [Decoder.Decode] must not be used, or nil. It is a failure of the model.
func (d *Decoder) Err() error { return d.err }

func (d *Decoder) element(i int) float64 { return d.from.Float(d.output, i) }

func (d *Decoder) set(i int, value int64) {
	to := d.point.Decision.Type
	if to.IsFloat() {
		to.SetFloat(d.decision, i, float64(value))
	} else {
		to.SetBits(d.decision, i, uint64(value))
	}
}

// highest returns the index of the highest legal score, or 0 if none is legal. With no mask, all are.
func (d *Decoder) highest(mask []byte) int {
	best, bestScore := -1, math.NaN()
	for i := range d.count {
		if mask != nil && d.mask.Type.Float(mask, i) == 0 {
			continue
		}
		score := d.element(i)
		if best < 0 || score > bestScore || math.IsNaN(bestScore) && !math.IsNaN(score) {
			best, bestScore = i, score
		}
	}
	return max(best, 0)
}

// nearest returns the choice that is closest to x, and the first of two that are equally close.
func nearest(choices []int64, x float64) int64 {
	// Clamping keeps the distances apart where x is huge or infinite.
	x = min(max(x, float64(slices.Min(choices))), float64(slices.Max(choices)))
	best := choices[0]
	for _, choice := range choices[1:] {
		if math.Abs(float64(choice)-x) < math.Abs(float64(best)-x) {
			best = choice
		}
	}
	return best
}
