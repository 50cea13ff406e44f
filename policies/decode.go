package policies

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
//	for YesNo      a label or a probability, where above 0.5 is yes; or the scores [no, yes]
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
	form     form
	from     spec.Type // of output
	output   []byte    // the model's memory
	count    int       // of output's elements
	mask     Column
	decision []byte
}

// A form is the way in which an output expresses a decision.
type form int

const (
	asIs form = iota
	otherInteger
	otherNumber
	probability
	scorePair
	nearestChoice
	choiceScores
	candidateScores
)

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
	}
	port := outputs[d.Output]
	d.from, d.output, d.count = port.Spec().Type, port.Bytes(), port.Spec().Len()
	if !d.chooseForm() {
		return nil, fmt.Errorf("%s is %v, for which a model gives %s, but its output %s is %v%v",
			p.Decision.Name, p.Kind, d.wanted(), port.Name, d.from, port.Spec().Shape)
	}
	return d, nil
}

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

// chooseForm reports whether the output is of any form that the point accepts.
func (d *Decoder) chooseForm() bool {
	p := d.point
	sameCount := d.count == p.Decision.Len()
	switch {
	case p.Kind == YesNo && sameCount:
		d.form = probability
	case p.Kind == YesNo && d.count == 2*p.Decision.Len():
		d.form = scorePair

	case p.Kind == Choice && sameCount && d.from.IsFloat() && len(p.Choices) > 0:
		d.form = nearestChoice
	case p.Kind == Choice && d.count > 1 && (d.count == len(p.Choices) || len(p.Choices) == 0):
		d.form = choiceScores

	case p.Kind == Candidate && d.mask.Found() && d.count > 1 && d.count == d.mask.Len():
		d.form = candidateScores
	case p.Kind == Candidate && d.from.IsFloat(), !sameCount:
		return false

	case d.from == p.Decision.Type:
		d.form = asIs
	case d.from.IsFloat() || p.Decision.Type.IsFloat():
		d.form = otherNumber
	default:
		d.form = otherInteger
	}
	return true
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
// The result is valid until the next evaluation. Decode allocates nothing.
func (d *Decoder) Decode(row []byte) []byte {
	to := d.point.Decision.Type
	switch d.form {
	case asIs:
		return d.output
	case otherInteger:
		for i := range d.count {
			to.SetBits(d.decision, i, d.from.Bits(d.output, i))
		}
	case otherNumber:
		for i := range d.count {
			to.SetFloat(d.decision, i, d.element(i))
		}
	case probability:
		for i := range d.count {
			d.setYes(i, d.element(i) > 0.5)
		}
	case scorePair:
		for i := range d.count / 2 {
			d.setYes(i, d.element(2*i+1) > d.element(2*i))
		}
	case nearestChoice:
		d.set(0, nearest(d.point.Choices, d.element(0)))
	case choiceScores:
		best := int64(d.highest(row))
		if len(d.point.Choices) > 0 {
			best = d.point.Choices[best]
		}
		d.set(0, best)
	case candidateScores:
		d.set(0, int64(d.highest(row)))
	}
	return d.decision
}

func (d *Decoder) element(i int) float64 { return d.from.Float(d.output, i) }

func (d *Decoder) set(i int, value int64) {
	to := d.point.Decision.Type
	if to.IsFloat() {
		to.SetFloat(d.decision, i, float64(value))
	} else {
		to.SetBits(d.decision, i, uint64(value))
	}
}

func (d *Decoder) setYes(i int, yes bool) {
	if yes {
		d.set(i, 1)
	} else {
		d.set(i, 0)
	}
}

// highest returns the index of the highest legal score, or 0 if none is legal.
func (d *Decoder) highest(row []byte) int {
	best, bestScore := -1, math.NaN()
	for i := range d.count {
		if d.form == candidateScores && d.mask.Type.Float(row[d.mask.Offset:], i) == 0 {
			continue
		}
		score := d.element(i)
		if best < 0 || score > bestScore || math.IsNaN(bestScore) && !math.IsNaN(score) {
			best, bestScore = i, score
		}
	}
	return max(best, 0)
}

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
