package trees

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/model/optimize"
)

func read(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// checkAnswers holds a model to the rows that testdata/make.py recorded for it.
func checkAnswers(t *testing.T, model, answers []byte) {
	require.True(t, Detect(model))
	g, _, err := Import(model)
	require.NoError(t, err)
	p, err := optimize.Compile(g)
	require.NoError(t, err)
	ev := interp.New(p)
	input := ev.Inputs()[0]
	for line := range strings.Lines(string(answers)) {
		var row []float64
		for word := range strings.SplitSeq(strings.TrimSpace(line), ",") {
			x, err := strconv.ParseFloat(word, 64)
			require.NoError(t, err)
			row = append(row, x)
		}
		for i := range input.Spec().Len() {
			input.Spec().Type.SetFloat(input.Bytes(), i, row[i])
		}
		require.NoError(t, ev.Evaluate())
		var got []float64
		for _, output := range ev.Outputs() {
			for i := range output.Spec().Len() {
				got = append(got, output.Spec().Type.Float(output.Bytes(), i))
			}
		}
		want := row[input.Spec().Len():]
		require.Len(t, got, len(want))
		for i := range want {
			require.InDelta(t, want[i], got[i], 2e-6*max(1, math.Abs(want[i])), "output %d of %s", i, line)
		}
	}
}

// CI also sets MLPOLICY_TREES to a folder of models that it has just trained.
func TestModelsAnswerAsTheirLibrariesDo(t *testing.T) {
	tables, err := filepath.Glob(filepath.Join(cmp.Or(os.Getenv("MLPOLICY_TREES"), "testdata"), "*.csv"))
	require.NoError(t, err)
	require.NotEmpty(t, tables)
	for _, table := range tables {
		model := strings.TrimSuffix(table, ".csv")
		t.Run(filepath.Base(model), func(t *testing.T) { checkAnswers(t, read(t, model), read(t, table)) })
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	var indented bytes.Buffer
	require.NoError(t, json.Indent(&indented, read(t, "testdata/sets.json"), " ", "\t"))
	checkAnswers(t, append([]byte("\n"), indented.Bytes()...), read(t, "testdata/sets.json.csv"))
	checkAnswers(t, bytes.ReplaceAll(read(t, "testdata/pandas.txt"), []byte("\n"), []byte("\r\n")), read(t, "testdata/pandas.txt.csv"))
}

func TestBareNaNs(t *testing.T) {
	assert.Equal(t, `{"NaN \"Infinity":["NaN",-1,"-Infinity"]}`, string(quoteNonFinite([]byte(`{"NaN \"Infinity":[NaN,-1,-Infinity]}`))))
	// Older versions write NaN as the threshold of a categorical split.
	checkAnswers(t, bytes.ReplaceAll(read(t, "testdata/sets.json"), []byte("1E-45"), []byte("NaN")), read(t, "testdata/sets.json.csv"))
}

func TestFeatureNames(t *testing.T) {
	for name, want := range map[string][]string{"binary.json": {"cost", "weight", "kind"}, "binary.txt": {"cost", "weight", "kind"}, "sets.json": nil} {
		_, features, err := Import(read(t, "testdata/"+name))
		require.NoError(t, err)
		assert.Equal(t, want, features, name)
	}
	_, features, err := Import(bytes.Replace(read(t, "testdata/binary.txt"), []byte("cost weight kind"), []byte("Column_0 Column_1 Column_2"), 1))
	require.NoError(t, err)
	assert.Nil(t, features)
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ file, old, new, want string }{
		{"binary.json", "binary:logistic", "binary:novel", `objective "binary:novel" is not supported`},
		{"binary.json", `"name":"gbtree"`, `"name":"gblinear"`, `booster "gblinear" is not supported`},
		{"binary.json", `"learner"`, `"other"`, "write one with save_model"},
		{"binary.json", `"left_children":[1,`, `"left_children":[0,`, "the lists that describe tree 0 disagree"},
		{"binary.json", `"num_feature":"3","num_target"`, `"num_feature":"4","num_target"`, "names 3 features, and takes 4"},
		{"binary.json", `"num_class":"0"`, `"num_class":"999999999"`, "must have from 1 to 65536"},
		{"binary.txt", "is_linear=0", "is_linear=1", "linear_tree"},
		{"binary.txt", "objective=binary", "objective=novel", `objective "novel" is not supported`},
		{"binary.txt", "version=v4", "version=v5", `version "v5"`},
		{"binary.txt", "end of trees", "", "truncated"},
		{"binary.txt", "num_leaves=7", "num_leaves=8", "tree 0 has 7 numbers for leaf_value, and needs 8"},
		{"pandas.txt", "pandas_categorical:[", "pandas_categorical:[[4, 9], ", "does not say which are which"},
	} {
		_, _, err := Import(bytes.Replace(read(t, "testdata/"+c.file), []byte(c.old), []byte(c.new), 1))
		assert.ErrorContains(t, err, c.want)
	}
}

func TestDamageCausesNoPanic(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	refused := 0
	for _, name := range []string{"pandas.ubj", "sets.json", "vectors.json", "dart.json", "pandas.txt"} {
		whole := read(t, "testdata/"+name)
		_, _, err := Import(whole[:len(whole)/2])
		assert.ErrorContains(t, err, "truncated", name)
		for range 200 {
			data := bytes.Clone(whole)
			data[r.IntN(len(data))] = "-0179 ,\x00\x7f\xff"[r.IntN(10)]
			g, _, err := Import(data)
			if err != nil {
				refused++
				continue
			}
			p, err := optimize.Compile(g)
			require.NoError(t, err)
			require.NoError(t, interp.New(p).Evaluate())
		}
	}
	assert.Greater(t, refused, 100)
}
