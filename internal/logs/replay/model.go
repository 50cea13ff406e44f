package replay

// This file binds a model to a log's header. The hard part is to know whether the model's output answers
// the log's question. For a known compiler the decision point says so. For any other log we go by the columns' names.

import (
	"slices"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/policies"
	"github.com/mlpolicy/mlpolicy/policies/known"
)

// A boundModel is a model that is ready for the rows of logs with one header.
type boundModel struct {
	evaluator.Evaluator
	header      logger.Header
	binding     *evaluator.Binding
	columns     *policies.Columns
	all         []policies.Column // of the header
	floatInputs []policies.Column // those that could feed the model NaN or Inf
	// decoder is nil if the model's outputs are no decision of the log's point.
	// They can still be compared and written as they are.
	decoder  *policies.Decoder
	decision []byte
}

// reset makes an evaluator as new, so that no log depends on those before it.
func reset(ev evaluator.Evaluator, selector string) error {
	for _, input := range ev.Inputs() {
		clear(input.Bytes())
	}
	if sampler, ok := ev.(evaluator.Sampler); ok {
		sampler.Seed(0)
	}
	if selector == "" {
		return nil
	}
	return evaluator.Select(ev, selector)
}

func bind(ev evaluator.Evaluator, header logger.Header) (*boundModel, error) {
	binding, err := evaluator.Bind(ev, header.Features)
	if err != nil {
		return nil, err
	}
	m := &boundModel{Evaluator: ev, header: header, binding: binding, columns: known.Columns(header)}
	m.all = policies.ColumnsOf(header.Features)
	for i, column := range m.all {
		if column.Type.IsFloat() && binding.Reads(i) {
			m.floatInputs = append(m.floatInputs, column)
		}
	}
	point := m.columns.Point
	decoder, err := point.NewDecoder(ev.Outputs(), header.Features)
	if err == nil && m.answers(ev.Outputs()[decoder.Output]) {
		m.decoder = decoder
		m.decision = make([]byte, point.Decision.Size())
	}
	return m, nil
}

// answers reports whether an output should be decoded as the log's decision. In the log of a pass that
// we do not know, that is a guess: the last column may be a feature, or some model's raw output.
func (m *boundModel) answers(output evaluator.Port) bool {
	point, answer := m.columns.Point, m.columns.Answer
	if m.header.Advice != nil || slices.Contains(known.Points, point) {
		return true
	}
	recorded := findOutput(m.all, output)
	if recorded.Found() {
		return recorded.Index == answer.Index && !alike(recorded.Spec, output.Spec())
	}
	if m.binding.Reads(answer.Index) {
		return false
	}
	for _, other := range m.Outputs() {
		recorded := findOutput(m.all, other)
		if recorded.Found() && recorded.Index == answer.Index {
			return false
		}
	}
	// An output that output_spec.json gives another name is for another question.
	return output.Name == output.Spec().Name
}

// decides reports whether the model's decision comes from the given output.
func (m *boundModel) decides(output int) bool { return m.decoder != nil && m.decoder.Output == output }

// evaluate runs the model on a row. Its outputs must be a decision only if the compiler would have asked it there.
func (m *boundModel) evaluate(row []byte, asked bool) error {
	m.binding.Feed(row)
	if err := m.Evaluate(); err != nil || m.decoder == nil {
		return err
	}
	copy(m.decision, m.decoder.Decode(row))
	if !asked {
		return nil
	}
	return m.decoder.Err()
}

// written returns the header of a replay's own log, and the memory that holds each column that it adds:
// the model's outputs, and then its decision unless that is one of them.
func (m *boundModel) written() (header logger.Header, added [][]byte) {
	header, decision := m.header, m.columns.Point.Decision
	header.Features = slices.Clone(header.Features)
	lacksDecision := m.decoder != nil
	for i, output := range m.Outputs() {
		column, data := output.LogSpec(), output.Bytes()
		if m.decides(i) && column.Name == decision.Name && column.Type == decision.Type && column.Len() == decision.Len() {
			data, lacksDecision = m.decision, false
		}
		header.Features = append(header.Features, column)
		added = append(added, data)
	}
	if lacksDecision {
		header.Features = append(header.Features, decision)
		added = append(added, m.decision)
	}
	return header, added
}
