package evaluator

// This file matches the features on offer to a model's inputs, by name, and explains what does not fit.

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/spec"
)

// A Binding copies observations into an evaluator's inputs. It is valid until the evaluator is closed.
type Binding struct {
	rowSize int
	sources []int
	moves
	conversions *conversions // nil if there are none
}

// Bind matches features to the inputs of ev.
//
// A feature feeds the input of the same name, with or without "action_" or the signature's
// prefix, and must have its count of elements, and its type unless [Port.Converts] is set.
// Features that the model lacks are ignored.
// An input that no feature feeds is an error, except for the step_type, reward and discount
// of TF-Agents, and a model_selector that [Select] has set.
func Bind(ev Evaluator, features []spec.Spec) (*Binding, error) {
	b := new(Binding)
	offsets := make([]int, len(features))
	byName := make(map[string][]int, len(features))
	for i, feature := range features {
		if err := feature.Validate(); err != nil {
			return nil, err
		}
		offsets[i] = b.rowSize
		b.rowSize += feature.Size()
		byName[feature.Name] = append(byName[feature.Name], i)
	}
	var missing, unfit []string
	var copies []span
	var converted []conversion
	for _, input := range ev.Inputs() {
		i := source(input, features, byName)
		b.sources = append(b.sources, i)
		want := input.Spec()
		switch {
		case i < 0:
			if !optional(input) {
				missing = append(missing, input.Name)
			}
		case input.Converts && features[i].Type != want.Type && features[i].Len() == want.Len():
			converted = append(converted, conversion{input, features[i].Type, offsets[i]})
		case features[i].Type != want.Type || features[i].Len() != want.Len():
			unfit = append(unfit, fmt.Sprintf("the feature %q is %v%v, but the model takes %v%v",
				features[i].Name, features[i].Type, features[i].Shape, want.Type, want.Shape))
		default:
			copies = append(copies, span{input.Bytes(), offsets[i]})
		}
	}
	if len(missing)+len(unfit) > 0 {
		return nil, explainRow(mismatch(missing, unfit, features), ev.Inputs(), missing)
	}
	b.plan(copies)
	if len(converted) > 0 {
		b.conversions = new(conversions)
		b.conversions.plan(converted)
	}
	return b, nil
}

// source returns the index of the feature that feeds input, or -1.
func source(input Port, features []spec.Spec, byName map[string][]int) int {
	for _, name := range aliases(input) {
		found := byName[name]
		if len(found) > 0 {
			samePort := slices.IndexFunc(found, func(i int) bool { return features[i].Port == input.Spec().Port })
			return found[max(samePort, 0)]
		}
	}
	return -1
}

// optional reports whether an input needs no feature.
func optional(input Port) bool {
	for _, name := range aliases(input) {
		switch name {
		case "step_type", "reward", "discount":
			return true
		case selectorInput:
			return slices.ContainsFunc(input.Bytes(), func(b byte) bool { return b != 0 })
		}
	}
	return false
}

// mismatch lists the inputs that are missing from the features, and those of another type or size.
func mismatch(missing, unfit []string, features []spec.Spec) error {
	names := make([]string, len(features))
	for i, feature := range features {
		names[i] = strings.TrimPrefix(feature.Name, prefixes[0])
	}
	const maxListed = 50
	var problems []string
	for _, name := range missing[:min(len(missing), maxListed)] {
		problems = append(problems, fmt.Sprintf("the model needs the feature %q, which is not on offer%s", name, suggest(name, names)))
	}
	problems = append(problems, unfit[:min(len(unfit), maxListed)]...)
	total := len(missing) + len(unfit)
	if total == 1 {
		return errors.New(problems[0])
	}
	if total > len(problems) {
		problems = append(problems, fmt.Sprintf("and %d more", total-len(problems)))
	}
	return fmt.Errorf("%d of the model's inputs do not fit the features:\n\t%s", total, strings.Join(problems, "\n\t"))
}

// explainRow adds to err how to name the columns of a model whose one input, a row of numbers, is missing.
func explainRow(err error, inputs []Port, missing []string) error {
	if len(inputs) != 1 || len(missing) != 1 || inputs[0].Spec().Len() == 1 {
		return err
	}
	return fmt.Errorf("%w; if that is a row of %d features, list their names, in order, in a features.json beside the model", err, inputs[0].Spec().Len())
}

// Source returns the index of the feature that feeds the evaluator's input i, or -1 if none does.
func (b *Binding) Source(input int) int { return b.sources[input] }

// Reads reports whether the feature with this index feeds any of the evaluator's inputs.
func (b *Binding) Reads(feature int) bool { return slices.Contains(b.sources, feature) }
