package spec_test

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/mlpolicy/mlpolicy/logger"
	"github.com/mlpolicy/mlpolicy/spec"
)

// oracle returns what libLLVM 22 printed for a range of values and specs.
func oracle(t *testing.T) string {
	text, err := os.ReadFile("../testdata/logs/oracle-llvm22.txt")
	require.NoError(t, err)
	return string(text)
}

func TestTextMatchesLLVM(t *testing.T) {
	// The oracle printed the values that this log holds.
	log, err := os.ReadFile("../testdata/logs/logger-rewards-llvm22.log")
	require.NoError(t, err)
	r, err := logger.NewReader(bytes.NewReader(log))
	require.NoError(t, err)
	r.Next()
	first, err := r.Next()
	require.NoError(t, err)

	var got strings.Builder
	for i, feature := range r.Header().Features {
		got.WriteString("tensorValueToString " + feature.Name + ": " + feature.Text(first.Data[r.Header().Offsets()[i]:]) + "\n")
	}
	want, _, _ := strings.Cut(oracle(t), "spec ")
	assert.Equal(t, want, got.String())
}

func TestAcceptsWhatLLVMDoes(t *testing.T) {
	cases := strings.Split(oracle(t), "\nspec ")[1:]
	require.Len(t, cases, 12)
	for _, c := range cases {
		text, verdict, _ := strings.Cut(c, "\n")
		var s spec.Spec
		err := json.Unmarshal([]byte(text), &s)
		elements, accepted := strings.CutPrefix(verdict, "  ok, elements ")
		if !accepted || strings.Contains(text, "-1") {
			assert.Error(t, err, text)
		} else if assert.NoError(t, err, text) {
			assert.Equal(t, elements, strconv.Itoa(s.Len()), text)
		}
	}
}

func TestJSONRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := []spec.Named{{Name: rapid.String().Draw(t, "logging name"), Spec: spec.Spec{
			Name:  rapid.String().Draw(t, "name"),
			Type:  spec.Type(rapid.IntRange(int(spec.Float32), int(spec.Uint64)).Draw(t, "type")),
			Port:  rapid.IntRange(0, 99).Draw(t, "port"),
			Shape: rapid.SliceOfN(rapid.IntRange(0, 9), 0, 5).Draw(t, "shape"),
		}}}
		text, err := spec.FormatOutputs(want)
		require.NoError(t, err)
		got, err := spec.ParseOutputs(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	})
}

func TestExactTextReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.SliceOfN(rapid.Byte(), 8, 8).Draw(t, "data")
		for _, typ := range []spec.Type{spec.Float32, spec.Float64} {
			got, err := strconv.ParseFloat(string(typ.AppendExact(nil, data, 0)), 8*typ.Size())
			require.NoError(t, err)
			want := typ.Float(data, 0)
			assert.True(t, math.Float64bits(got) == math.Float64bits(want) || math.IsNaN(got) && math.IsNaN(want))
		}
	})
}

const outputs = `[{"logging_name": "decision",
  "tensor_spec": {"name": "out", "type": "int64_t", "port": 0, "shape": [1]}}]`

func TestParseOutputsErrors(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{outputs, " \n", "the file is empty"},
		{outputs, "[]", "one or more"},
		{outputs, "[1]", `output 1: expected an object`},
		{"}}]", "}}", "line 2, column 77: unexpected end"},
		{"}}]", "}},\n]", "line 2, column 78: JSON allows no trailing comma"},
		{`"decision",`, `"décision", // why`, "line 1, column 31: JSON allows no comments"},
		{`"logging_name"`, `"name"`, `the key "logging_name" is missing`},
		{`"port": 0,`, "", `output 1: decision: tensor "out": the key "port" is missing`},
		{`"port": 0`, `"port": "0"`, `"port" must be an integer`},
		{`"port": 0`, `"port": -2`, "negative port -2"},
		{"int64_t", "int64", `unknown type "int64"; the types are float, double, int8_t`},
		{"[1]", "[-1]", `tensor "out" has the negative dimension -1`},
		{"[1]", "[null]", "array of integers"},
		{"[1]", "[1099511627776]", "dimension 1099511627776 is too large"},
		{"[1]", "[65536, 65536, 65536, 65536]", "larger than the limit of 256 MiB"},
		{"[1]", "[1" + strings.Repeat(",1", spec.MaxRank) + "]", "33 dimensions"},
	} {
		_, err := spec.ParseOutputs([]byte(strings.Replace(outputs, c.old, c.new, 1)))
		assert.ErrorContains(t, err, c.want)
	}
}

func TestParseOutputsAsSaved(t *testing.T) {
	got, err := spec.ParseOutputs([]byte("\uFEFF\r\n" + strings.ReplaceAll(outputs, "\n", "\r\n") + "\r\n\r\n"))
	require.NoError(t, err)
	assert.Equal(t, []spec.Named{{Name: "decision", Spec: spec.Of[int64]("out", 1)}}, got)
}

func FuzzParseOutputs(f *testing.F) {
	f.Add([]byte(outputs))
	f.Add([]byte("[{},]"))
	f.Fuzz(func(t *testing.T, text []byte) {
		want, err := spec.ParseOutputs(text)
		if err != nil {
			return
		}
		text, err = spec.FormatOutputs(want)
		require.NoError(t, err)
		got, err := spec.ParseOutputs(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	})
}

func TestSetFloatTakesTheNearestValue(t *testing.T) {
	xs := []float64{2.5, 3.5, -0.6, math.NaN(), 1e30, math.Inf(-1)}
	for typ, want := range map[spec.Type]string{
		spec.Int8:   "2,4,-1,0,127,-128",
		spec.Uint16: "2,4,0,0,65535,0",
		spec.Int64:  "2,4,-1,0,9223372036854775807,-9223372036854775808",
		spec.Uint64: "2,4,0,0,18446744073709551615,0",
	} {
		s := spec.Spec{Type: typ, Shape: []int{len(xs)}}
		data := make([]byte, s.Size())
		for i, x := range xs {
			typ.SetFloat(data, i, x)
		}
		assert.Equal(t, want, s.Text(data))
	}
}
