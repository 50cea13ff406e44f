// Package policies describes decision points: the questions that a compiler can leave to a model.
//
// A [Point] says what a model may know, what kind of answer it must give, and how a log records
// that answer. Everything else works from the point, and so serves every compiler:
//
//   - [Point.Bind] checks that a model fits, and returns the [Advisor] that asks it.
//   - A [Decoder] turns the model's outputs into a decision.
//   - [Point.Columns] finds the decision in a log, and the rows where the model was not asked.
//   - [FromHeader] derives the point of a pass that this module does not know.
//
// Each package below this one defines the points of one compiler pass, and package known lists them.
// They are linked into the Go compiler, so they use only the standard library.
package policies

import (
	"fmt"
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A Kind is the form of a decision.
type Kind int

const (
	// YesNo is 1 or 0. A decision of several elements answers that many questions at once.
	YesNo Kind = iota
	// Choice is one of a few whole numbers, such as an unroll factor.
	Choice
	// Candidate is the index of one of several candidates, of which a mask marks the legal ones.
	Candidate
	// Amount is any number, such as a priority.
	Amount
)

func (k Kind) String() string {
	return [...]string{"yes or no", "one of a few values", "one of several candidates", "an amount"}[k]
}

// A Point is a question that a compiler asks a policy. It does not change once it is in use.
type Point struct {
	// Name is one word for files and flags, such as "evict".
	Name string
	// Title names the point in a sentence, such as "clang register eviction".
	Title string
	// Use is the command that puts a model there, such as "mlpolicy cc --evict".
	Use string

	// Features lists what a model may read, in the order of a row.
	Features []spec.Spec
	// Default names the feature that holds the answer of the compiler's own heuristic, if any.
	Default string
	// Exclusive names features of which the compiler can supply only one at a time.
	Exclusive []string

	Kind Kind
	// Decision is the answer as the compiler takes it. A log records it under the same spec.
	Decision spec.Spec
	// Choices lists the values of a [Choice]. If it is empty, any whole number will do.
	Choices []int64
	// Mask names the feature that is not 0 for each legal [Candidate].
	Mask string

	// Where the compiler settles some cases without the model, a log has two more columns.
	// DecidedBy names the one that holds a [Decider], and Outcome the one for what the compiler did.
	DecidedBy, Outcome string
}

// A Feature describes an input that is one number: an int64 tensor of shape [1].
type Feature struct {
	Name string
	Doc  string
	// Local marks a feature that depends on the package being compiled. It is 0 in code that several packages compile.
	Local bool
}

// Specs returns the specs of some features, for [Point.Features].
func Specs(features []Feature) (specs []spec.Spec) {
	for _, f := range features {
		specs = append(specs, spec.Of[int64](f.Name, 1))
	}
	return specs
}

// Fit reports why a model cannot serve at p, or nil if it can.
func (p *Point) Fit(model evaluator.Evaluator) error {
	_, err := p.Bind(model, p.Features)
	return err
}

// An Advisor asks one model for decisions. Like the model, it is not safe for concurrent use.
type Advisor struct {
	*evaluator.Binding
	*Decoder
	model evaluator.Evaluator
}

// Bind checks that a model fits p, and prepares it for rows of the given features.
// Those are p.Features, unless a log or a compiler's own header lists others.
func (p *Point) Bind(model evaluator.Evaluator, features []spec.Spec) (*Advisor, error) {
	binding, err := evaluator.Bind(model, features)
	if err != nil {
		return nil, err
	}
	var exclusive []string
	for input := range model.Inputs() {
		source := binding.Source(input)
		if source >= 0 && slices.Contains(p.Exclusive, features[source].Name) {
			exclusive = append(exclusive, features[source].Name)
		}
	}
	if len(exclusive) > 1 {
		return nil, fmt.Errorf("the model reads both %s and %s, but %s offers only one of them at a time", exclusive[0], exclusive[1], p.Title)
	}
	decoder, err := p.NewDecoder(model.Outputs(), features)
	if err != nil {
		return nil, err
	}
	return &Advisor{binding, decoder, model}, nil
}

// Advise evaluates the model on a row of features, and returns what [Decoder.Decode] does.
func (a *Advisor) Advise(row []byte) ([]byte, error) {
	a.Feed(row)
	if err := a.model.Evaluate(); err != nil {
		return nil, err
	}
	decision := a.Decode(row)
	return decision, a.Err()
}
