package model

import (
	"encoding/binary"
	"math"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/spec"
)

const (
	namedTrees   = "trees/testdata/binary.json" // of cost, weight and kind
	unnamedTrees = "trees/testdata/sets.json"
)

func open(t *testing.T, name string) evaluator.Evaluator {
	p, err := load(t, name).Program()
	require.NoError(t, err)
	return interp.New(p)
}

func inputNames(ev evaluator.Evaluator) (names []string) {
	for _, input := range ev.Inputs() {
		names = append(names, input.Name)
	}
	return names
}

func TestColumnsTakeFeaturesOfAnyTypeByName(t *testing.T) {
	features := []spec.Spec{spec.Of[int8]("kind", 1), spec.Of[int64]("other", 1), spec.Of[int64]("cost", 1), spec.Of[float64]("weight", 1)}
	row := []byte{0xfb}
	for _, bits := range []uint64{9, 1<<53 + 1<<29 + 1, math.Float64bits(0.25)} {
		row = binary.LittleEndian.AppendUint64(row, bits)
	}
	for file, cost := range map[string]float64{namedTrees: 1<<53 + 1<<30, "trees/testdata/binary.txt": 1<<53 + 1<<29} {
		values := func(ev evaluator.Evaluator) (list []float64) {
			for _, input := range ev.Inputs() {
				list = append(list, input.Spec().Type.Float(input.Bytes(), 0))
			}
			return list
		}
		bound := open(t, file)
		binding, err := evaluator.Bind(bound, features)
		require.NoError(t, err)
		binding.Feed(row)
		assert.Equal(t, []float64{cost, 0.25, -5}, values(bound), file)

		inner := open(t, file)
		adapted, err := evaluator.Adapt(inner, features)
		require.NoError(t, err)
		rest := row
		for _, input := range adapted.Inputs() {
			rest = rest[copy(input.Bytes(), rest):]
		}
		require.NoError(t, adapted.Evaluate())
		assert.Equal(t, values(bound), values(inner), file)
	}
}

func TestFeaturesFileNamesTheColumns(t *testing.T) {
	bare := folder(t, "model.json", read(t, unnamedTrees))
	_, err := evaluator.Bind(open(t, bare), []spec.Spec{spec.Of[int64]("a", 1)})
	assert.ErrorContains(t, err, "list their names, in order, in a features.json beside the model")

	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(read(t, unnamedTrees))
	require.NoError(t, err)
	named := folder(t, "policy.json", utf16, "training.json", "{}", "notes.txt", "trees", featuresFile, "\ufeff[\"a\", \"b\", \"c\"]\r\n")
	assert.Equal(t, []string{"a", "b", "c"}, inputNames(open(t, named)))
	assert.Contains(t, load(t, named).Files, filepath.Join(named, featuresFile))

	renamed := folder(t, "model.json", read(t, namedTrees), featuresFile, `["price", "weight", "kind"]`)
	assert.Equal(t, []string{"price", "weight", "kind"}, inputNames(open(t, renamed)))
	assert.NotEqual(t, load(t, namedTrees).Hash, load(t, renamed).Hash)
}

func TestBadFeaturesFiles(t *testing.T) {
	for text, want := range map[string]string{
		`{"a": 1}`:                   "features.json must be a list of names",
		`["a", "b"]`:                 "features.json names 2 features, but the model takes 3",
		`["a", "b", "a"]`:            `features.json names the feature "a" twice`,
		`["a", "", "c"]`:             "feature 2 has no name",
		`["weight", "cost", "kind"]`: `has "cost" as feature 2, but the model was trained with it as feature 1`,
	} {
		_, err := load(t, folder(t, "model.json", read(t, namedTrees), featuresFile, text)).Graph()
		assert.ErrorContains(t, err, want)
	}
	_, err := load(t, folder(t, tfliteFile, read(t, twoOutputs+"/"+tfliteFile), featuresFile, `["a"]`)).Graph()
	assert.ErrorContains(t, err, "only input, but the model has 41 inputs")
}
