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
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/onnx"
	"github.com/mlpolicy/mlpolicy/internal/model/optimize"
)

func read(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// checkAnswers holds a model to the rows that testdata/make.py recorded for it.
func checkAnswers(t *testing.T, model, answers []byte) {
	g, _, err := Import(model)
	if !Detect(model) { // CatBoost's models come as ONNX.
		g, err = onnx.Import(model, nil)
	}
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

func TestEarlyLightGBM(t *testing.T) {
	early := strings.NewReplacer("version=v4", "version=v2", "end of trees\n", "", "feature_importances:", "feature importances:")
	checkAnswers(t, []byte(early.Replace(string(read(t, "testdata/pandas.txt")))), read(t, "testdata/pandas.txt.csv"))
}

func TestOldXGBoostWithOtherTypes(t *testing.T) {
	old := strings.NewReplacer("[3,4,2]", "[1,5,1]", `"default_left":[`, `"default_left":[true,`)
	_, _, err := Import([]byte(old.Replace(string(read(t, "testdata/binary.json")))))
	assert.ErrorContains(t, err, "from before XGBoost 2")
}

func TestQuantilesAreSortedFromXGBoost34On(t *testing.T) {
	for version, want := range map[string]bool{"[3,3,0]": false, "[3,4,0]": true, "[4,0,0]": true} {
		g, _, err := Import(bytes.Replace(read(t, "testdata/crossing.json"), []byte("[3,4,2]"), []byte(version), 1))
		require.NoError(t, err)
		assert.Equal(t, want, g.Outputs[0].Node.Op != graph.OpForest, version)
	}
}

// With a range of 0 to 6, cost could be the column of 7 categories, if categorical_feature had named kind alone.
func TestAmbiguousCategoriesCanBeNamed(t *testing.T) {
	ambiguous := bytes.Replace(read(t, "testdata/pandas.txt"), []byte("[-5:29]"), []byte("[0:6]"), 1)
	_, _, err := Import(ambiguous)
	assert.ErrorContains(t, err, `[3 5 8 13 21 40 77] are those of "cost" or of "kind"`)
	named := bytes.Replace(ambiguous, []byte("tree\n"), []byte("tree\npandas_columns=kind\n"), 1)
	checkAnswers(t, named, read(t, "testdata/pandas.txt.csv"))

	// It does not matter where a column is whose values are their own codes.
	_, _, err = Import(bytes.Replace(ambiguous, []byte("[[3, 5, 8, 13, 21, 40, 77]]"), []byte("[[0, 1, 2, 3, 4, 5, 6]]"), 1))
	assert.NoError(t, err)
}

func TestFeatureNames(t *testing.T) {
	for name, want := range map[string][]string{
		"binary.json": {"cost", "weight", "kind"}, "binary.txt": {"cost", "weight", "kind"}, "sets.json": nil,
		"spaces.txt": {"the\u00a0cost", "weight\u3000", "kind\u0085"},
	} {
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
		{"binary.txt", "version=v4\n", "", "from before LightGBM 2.1"},
		{"forest.txt", "version=v4", "version=v2", "random forest of LightGBM 2.1 or 2.2"},
		{"binary.json", `"version":[3,4,2]`, `"version":[1,7,6]`, "from before XGBoost 2"},
		{"binary.json", `"model":`, `"gbtree_train_param":`, "only the settings"},
		{"binary.json", `"enc":[]`, `"enc":[{"type":15,"values":[33554432,33554433]}]`, "feature 1 has categories near 33554433"},
		{"pandas.txt", "pandas_categorical:[", "pandas_categorical:[[4, 9], ", "no features of the LightGBM model fit"},
		{"pandas.txt", "tree\n", "tree\npandas_columns=cost kind\n", "names 2 columns, and the model has 1"},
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
