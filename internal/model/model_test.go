package model

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	shared       = "../../testdata/models/"
	withWeights  = "testdata/models/torch-attention-dynamo"
	weightsFile  = "model.onnx.data"
	lfsPointer   = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"
	twoOutputs   = shared + "inline-clang19"
	outputTensor = "StatefulPartitionedCall"
)

func read(t testing.TB, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

// folder returns a new folder with these names and contents.
func folder(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		require.NoError(t, os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o666))
	}
	return dir
}

func load(t testing.TB, name string) *Model {
	m, err := Load(name)
	require.NoError(t, err)
	return m
}

func outputNames(t *testing.T, name string) (names []string) {
	g, err := load(t, name).Graph()
	require.NoError(t, err)
	for _, out := range g.Outputs {
		names = append(names, fmt.Sprint(out.Name, ":", out.Spec.Port))
	}
	return names
}

func outputSpec(entries ...string) string { return "[" + strings.Join(entries, ",") + "]" }

func entry(name, tensor string, port int, typ, shape string) string {
	return fmt.Sprintf(`{"logging_name":%q,"tensor_spec":{"name":%q,"port":%d,"type":%q,"shape":%s}}`, name, tensor, port, typ, shape)
}

func TestOutputSpec(t *testing.T) {
	tflite := read(t, twoOutputs+"/model.tflite")
	decision, logits := entry("d", outputTensor, 0, "int64_t", "[1]"), entry("l", outputTensor, 1, "float", "[2]")
	for text, want := range map[string][]string{
		outputSpec(logits, decision):                            {"l:1", "d:0"},
		outputSpec(decision):                                    {"d:0"},
		"\uFEFF" + outputSpec(decision) + "\r\n":                {"d:0"},
		outputSpec(entry("only", "renamed", 7, "float", "[2]")): {"only:1"},
	} {
		assert.Equal(t, want, outputNames(t, folder(t, tfliteFile, tflite, specFile, text)), text)
	}
	all := []string{outputTensor + ":0", outputTensor + ":1"}
	assert.Equal(t, all, outputNames(t, folder(t, tfliteFile, tflite)))

	// The output that the signature names as a decision comes first.
	assert.Equal(t, []string{"PartitionedCall:1", "PartitionedCall:0"}, outputNames(t, signatureModel))

	// A file gets its folder's spec, unless that is another model's.
	dir := folder(t, "a.tflite", tflite, specFile, outputSpec(decision))
	assert.Equal(t, []string{"d:0"}, outputNames(t, dir))
	assert.Equal(t, []string{"d:0"}, outputNames(t, dir+"/a.tflite"))
	dir = folder(t, "a.tflite", tflite, tfliteFile, tflite, specFile, outputSpec(decision))
	assert.Equal(t, []string{"d:0"}, outputNames(t, dir+"/"+tfliteFile))
	assert.Equal(t, all, outputNames(t, dir+"/a.tflite"))
}

func TestBundledNameWins(t *testing.T) {
	t.Chdir(folder(t, "size", read(t, shared+"go-never/model.tflite")))
	assert.True(t, load(t, "size").Bundled)
	assert.False(t, load(t, "./size").Bundled)
}

func assertRefused(t *testing.T, name string, mentions ...string) {
	t.Helper()
	m, err := Load(name)
	if err == nil {
		_, err = m.Program()
	}
	for _, mention := range mentions {
		assert.ErrorContains(t, err, mention)
	}
}

func TestBadModels(t *testing.T) {
	t.Setenv("MLPOLICY_CACHE", t.TempDir())
	tflite, onnx := read(t, shared+"go-starter/model.tflite"), read(t, withWeights+"/model.onnx")
	withSpec := func(text string) string { return folder(t, tfliteFile, tflite, specFile, text) }

	assertRefused(t, "sise", `"sise"`, "does not exist", "size")
	assertRefused(t, folder(t), "no model.tflite or model.onnx")
	assertRefused(t, folder(t, "a.onnx", onnx, "b.tflite", tflite), "a.onnx, b.tflite")
	assertRefused(t, folder(t, "saved_model.pb", ""), "savedmodel backend")
	assertRefused(t, folder(t, tfliteFile, ""), tfliteFile, "empty")
	assertRefused(t, folder(t, tfliteFile, lfsPointer), tfliteFile, "git lfs pull")
	assertRefused(t, folder(t, tfliteFile, "<html>"), tfliteFile, "neither")
	assertRefused(t, folder(t, "net.pt", "PK\x03\x04")+"/net.pt", "net.pt", "export the model")
	assertRefused(t, os.DevNull, "not a regular file")

	assertRefused(t, withSpec(""), specFile, "empty")
	assertRefused(t, withSpec(outputSpec(entry("d", outputTensor, 0, "float", "[1]"))), specFile, "d:", "float", "int64_t")
	assertRefused(t, withSpec(outputSpec(entry("d", outputTensor, 0, "int64_t", "[1,2]"))), "d:", "[1 2]", "[1]")
	assertRefused(t, withSpec(outputSpec(entry("d", "other", 0, "float", "[1]"))), "no output other", outputTensor)
	lstm := read(t, shared+"inline-lstm/model.tflite")
	assertRefused(t, folder(t, tfliteFile, lstm, specFile, outputSpec(entry("which", "state", 0, "float", "[10]"))), "no output state")

	assertRefused(t, folder(t, onnxFile, onnx), weightsFile, "missing")
	assertRefused(t, folder(t, onnxFile, onnx, weightsFile, lfsPointer), weightsFile, "git lfs pull")
	assertRefused(t, folder(t, onnxFile, onnx, weightsFile, "short"), weightsFile, "truncated")

	assertRefused(t, "testdata/refused/unsupported", "unsupported operators: ATAN2, UNIQUE")
	assertRefused(t, "testdata/refused/stateful", `variable "v" carries state`)
	assertRefused(t, "testdata/refused/data-dependent-loop", "number of trips must be constant")
	assertRefused(t, "testdata/refused/endless-loop", "limit of 4096 steps")
}

func TestForeignFormatsAreNamed(t *testing.T) {
	t.Setenv("MLPOLICY_CACHE", t.TempDir())
	for start, want := range map[string]string{
		"booster[0]:\n0:[cost<14] yes=1,no=2,missing=2\n":         "dump of XGBoost's",
		`["0:[cost<14] yes=1,no=2,missing=2\n"]`:                  "dump of XGBoost's",
		"[\n  { \"nodeid\": 0, \"depth\": 0 }]":                   "dump of XGBoost's",
		`["  { \"nodeid\": 0, \"depth\": 0 }"]`:                   "dump of XGBoost's",
		"\x00\x00\x00?\x06\x00\x00\x00\x00\x00\x00\x00gbtree\x03": "old binary format",
		`{"name": "tree", "version": "v4"}`:                       "dump of LightGBM's",
		"CBM1\x10\x00":                                            "CatBoost's own",
		"\x80\x04\x95":                                            "pickle",
	} {
		path := filepath.Join(folder(t, "saved", start), "saved")
		assert.True(t, Is(path), start)
		assertRefused(t, path, want)
	}
}

func TestContentTellsModelsFromLogs(t *testing.T) {
	t.Setenv("MLPOLICY_CACHE", t.TempDir())
	log := read(t, shared+"go-starter/golden.log")
	for _, file := range []string{"trees/testdata/binary.txt", "trees/testdata/classes.ubj", shared + "go-starter/model.tflite"} {
		dir := folder(t, "saved.model", read(t, file), "golden.log", log)
		assert.True(t, Is(dir+"/saved.model"), file)
		assert.True(t, Is(dir), file)
		load(t, dir)
	}
	logs := folder(t, "a.log", log, "b.json", log, "c", log, "empty", "")
	for _, name := range []string{"", "a.log", "b.json", "c", "empty"} {
		assert.False(t, Is(filepath.Join(logs, name)), name)
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	for _, name := range []string{shared + "go-default", "testdata/models/tflite-control", withWeights} {
		whole := load(t, name)
		want, err := whole.Graph()
		require.NoError(t, err)
		for n := 1; n < len(whole.data); n += 1 + len(whole.data)/500 {
			cut := *whole
			cut.data = whole.data[:n]
			// A file may end in padding or metadata, without which it is still the same model.
			if g, err := cut.Graph(); err == nil {
				assert.Equal(t, want.String(), g.String())
			} else {
				assert.ErrorContains(t, err, "truncated or corrupt", "%d bytes of %s", n, name)
			}
		}
	}
}

func TestBadFixtures(t *testing.T) {
	fixtures := os.Getenv("MLPOLICY_FIXTURES")
	if fixtures == "" {
		t.Skip("MLPOLICY_FIXTURES is not set")
	}
	t.Setenv("MLPOLICY_CACHE", t.TempDir())
	for name, mentions := range map[string][]string{
		"truncated":               {tfliteFile, "truncated or corrupt"},
		"empty":                   {tfliteFile + " is empty"},
		"lfs-pointer":             {tfliteFile, "Git LFS", "git lfs pull"},
		"spec-wrong-type":         {"inlining_decision", "float", "int64_t"},
		"spec-wrong-shape":        {"inlining_decision", "[1 2]", "[1]"},
		"spec-negative-dimension": {specFile, "PartitionedCall", "-1"},
		"spec-missing-port":       {specFile, `"port"`},
		"spec-unknown-type":       {specFile, `"int64"`, "uint64_t"},
		"custom-op":               {"RandomUniformInt"},
		"onnx-missing-data":       {weightsFile},
	} {
		assertRefused(t, filepath.Join(fixtures, "bad", name), mentions...)
	}
}

func TestWeightsStayInTheFolder(t *testing.T) {
	onnx, weights := read(t, withWeights+"/model.onnx"), read(t, withWeights+"/"+weightsFile)
	const outside = "../outside.data" // as long as weightsFile, so that it can take its place
	parent := folder(t, filepath.Base(outside), weights)
	dir := filepath.Join(parent, "model")
	require.NoError(t, os.Mkdir(dir, 0o777))
	path := filepath.Join(dir, onnxFile)

	require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(onnx, weightsFile, outside)), 0o666))
	assertRefused(t, dir, "inside its folder")

	require.NoError(t, os.WriteFile(path, []byte(onnx), 0o666))
	if err := os.Symlink(outside, filepath.Join(dir, weightsFile)); err != nil {
		t.Skip(err)
	}
	assertRefused(t, dir, "inside its folder")
}

func TestHashCoversEveryFile(t *testing.T) {
	onnx, weights := read(t, withWeights+"/model.onnx"), read(t, withWeights+"/"+weightsFile)
	hashes := map[string]bool{load(t, withWeights).Hash: true}
	for _, files := range [][]string{
		{onnxFile, onnx, weightsFile, weights},
		{onnxFile, onnx, weightsFile, "x" + weights[1:]},
		{onnxFile, onnx + "\x08\x0a", weightsFile, weights},
		{onnxFile, onnx, weightsFile, weights, specFile, "[]"},
	} {
		m := load(t, folder(t, files...))
		hashes[m.Hash] = true
		assert.Len(t, m.Files, len(files)/2)
	}
	assert.Len(t, hashes, 4, "only the plain copy has the original's hash")
}

func TestProgramSurvivesTheCache(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("MLPOLICY_CACHE", dir)
	encoded := func() []byte {
		program, err := load(t, twoOutputs).Program()
		require.NoError(t, err)
		return program.Encode()
	}
	want := encoded()

	m := load(t, twoOutputs)
	m.data = nil // a hit needs only the hash
	program, err := m.Program()
	require.NoError(t, err)
	assert.Equal(t, want, program.Encode())

	entries, _ := fs.Glob(os.DirFS(dir), "*/data")
	require.Len(t, entries, 1)
	require.NoError(t, os.Truncate(filepath.Join(dir, entries[0]), 100))
	assert.Equal(t, want, encoded(), "from a damaged cache")

	t.Setenv("MLPOLICY_CACHE", filepath.Join(folder(t, "file", ""), "file", "cache"))
	assert.Equal(t, want, encoded(), "with a cache that cannot be written")
}

func BenchmarkLoad(b *testing.B) {
	b.Setenv("MLPOLICY_CACHE", b.TempDir())
	for _, stage := range []struct {
		name string
		run  func(*Model) error
	}{
		{"read", func(*Model) error { return nil }},
		{"cached", func(m *Model) error { _, err := m.Program(); return err }},
		{"import", func(m *Model) error { _, err := m.Graph(); return err }},
		{"compile", func(m *Model) error { _, err := m.compile(); return err }},
	} {
		b.Run(stage.name, func(b *testing.B) {
			require.NoError(b, stage.run(load(b, twoOutputs)))
			for b.Loop() {
				require.NoError(b, stage.run(load(b, twoOutputs)))
			}
		})
	}
}
