package conformance

// This file is the differential test of the importers. Python scripts in testdata draw small
// models for every operator, from a fixed seed and over its types, attributes and awkward values,
// and run them on ONNX Runtime or TFLite 2.19. Each model must then give the same answers here,
// or be refused for a limit that the manual states.

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"github.com/mlpolicy/mlpolicy/evaluator"
	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/internal/model/onnx"
	"github.com/mlpolicy/mlpolicy/internal/model/optimize"
	"github.com/mlpolicy/mlpolicy/internal/model/tflite"
	"github.com/mlpolicy/mlpolicy/spec"
)

const (
	drawsPerGenerator = "100"
	leastMatches      = 5 // for each operator, so that refusing or skipping cannot pass for success
)

// An operatorCase is one model with the real runtime's answers. testdata/cases.py writes it.
type operatorCase struct {
	Operator, Description string
	Rejected              string // the runtime's error, if it cannot run the model
	Model                 []byte
	Rows                  []caseRow
	Tolerance, Floor      float64
	Sampled               bool
}

type caseRow struct{ Inputs, Outputs []caseTensor }

type caseTensor struct {
	Type  string
	Shape []int
	Data  []byte
}

// drawCases runs a generator, and returns the cases that the runtime could run.
// MLPOLICY_SEED draws other cases, and MLPOLICY_OPERATORS only those for some operators.
func drawCases(t *testing.T, script string) []operatorCase {
	python := os.Getenv("MLPOLICY_RUNTIMES")
	if python == "" {
		t.Skip("MLPOLICY_RUNTIMES does not name the Python from scripts/install-runtimes.sh")
	}
	args := []string{"-B", filepath.Join("testdata", script), cmp.Or(os.Getenv("MLPOLICY_SEED"), "1"), drawsPerGenerator}
	cmd := exec.Command(python, append(args, chosenOperators()...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	var cases []operatorCase
	for line := range bytes.Lines(out) {
		var c operatorCase
		require.NoError(t, json.Unmarshal(line, &c))
		if c.Rejected == "" {
			cases = append(cases, c)
		}
	}
	return cases
}

func chosenOperators() []string { return strings.Fields(os.Getenv("MLPOLICY_OPERATORS")) }

// statedLimits are the reasons, all in docs/operators.md, for which we may refuse a drawn model.
var statedLimits = []string{
	"is not supported on int", // roots and logarithms
	"is not supported on uint",
	"is not supported on double",
	"CastLike to uint8 or bool is not supported",
}

func TestONNXOperators(t *testing.T) {
	importModel := func(data []byte) (*graph.Graph, error) { return onnx.Import(data, nil) }
	converted := nn.Operator{Name: "converted"} // whole models from scikit-learn, XGBoost and LightGBM
	checkOperators(t, drawCases(t, "onnx_cases.py"), append(onnx.Operators(), converted), importModel)
}

func TestTFLiteOperators(t *testing.T) {
	cases := drawCases(t, "tflite_cases.py")
	operators := tflite.Operators()
	for _, o := range tflite.Operators() {
		if o.Quantized {
			operators = append(operators, nn.Operator{Name: o.Name + "-quantised"})
		}
	}
	t.Run("importer", func(t *testing.T) { checkOperators(t, cases, operators, tflite.Import) })
	t.Run("library", func(t *testing.T) { checkLibrary(t, cases) })
}

func checkOperators(t *testing.T, cases []operatorCase, operators []nn.Operator, importModel func([]byte) (*graph.Graph, error)) {
	matches, total, refused := make(map[string]int), 0, 0
	for _, c := range cases {
		g, err := importModel(c.Model)
		if err != nil && slices.ContainsFunc(statedLimits, func(limit string) bool { return strings.Contains(err.Error(), limit) }) {
			refused++
			continue
		}
		if err == nil {
			err = c.checkGraph(g)
		}
		if err != nil {
			t.Errorf("%s: %v\n%s", c.Operator, err, c.Description)
			continue
		}
		matches[c.Operator]++
		total++
	}
	t.Logf("%d models match, and %d are refused", total, refused)
	if len(chosenOperators()) == 0 {
		for _, o := range operators {
			assert.GreaterOrEqual(t, matches[o.Name], leastMatches, "too few models of %s match", o.Name)
		}
	}
}

func (c *operatorCase) checkGraph(g *graph.Graph) error {
	program, err := optimize.Compile(g)
	if err != nil {
		return err
	}
	return c.check(interp.New(program))
}

var errEvaluation = errors.New("the evaluation failed")

// check returns the first way in which ev differs from the runtime.
func (c *operatorCase) check(ev evaluator.Evaluator) error {
	for _, row := range c.Rows {
		for i, port := range ev.Inputs() {
			copy(port.Bytes(), row.Inputs[i].Data)
		}
		if err := ev.Evaluate(); err != nil {
			return fmt.Errorf("%w: %w", errEvaluation, err)
		}
		if len(ev.Outputs()) != len(row.Outputs) {
			return fmt.Errorf("there are %d outputs, not %d", len(ev.Outputs()), len(row.Outputs))
		}
		for i, port := range ev.Outputs() {
			if err := c.compare(port, row.Outputs[i], ev.Inputs()); err != nil {
				return fmt.Errorf("output %d: %w", i, err)
			}
		}
	}
	return nil
}

func (c *operatorCase) compare(got evaluator.Port, want caseTensor, inputs []evaluator.Port) error {
	s := got.Spec()
	bothScalars := len(s.Shape)+len(want.Shape) == 1 && s.Len() == (spec.Spec{Shape: want.Shape}).Len() // A port has [1] for [].
	if s.Type.String() != want.Type || !bothScalars && !slices.Equal(s.Shape, want.Shape) {
		return fmt.Errorf("it is %v%v, not %s%v", s.Type, s.Shape, want.Type, want.Shape)
	}
	if c.Sampled {
		return sameDistribution(s, got.Bytes(), want.Data)
	}
	for i := range s.Len() {
		if c.near(s.Type, got.Bytes(), want.Data, i) {
			continue
		}
		var operands []string
		for _, in := range inputs {
			if in.Spec().Len() == s.Len() {
				operands = append(operands, fmt.Sprintf("%v %s", in.Spec().Type, in.Spec().Type.AppendExact(nil, in.Bytes(), i)))
			} else {
				operands = append(operands, fmt.Sprintf("%v%v %.80s", in.Spec().Type, in.Spec().Shape, in.Spec().Text(in.Bytes())))
			}
		}
		return fmt.Errorf("element %d is %s, not %s, for %s",
			i, s.Type.AppendExact(nil, got.Bytes(), i), s.Type.AppendExact(nil, want.Data, i), strings.Join(operands, " and "))
	}
	return nil
}

// near reports whether element i of two tensors is the same, within the case's tolerance.
func (c *operatorCase) near(t spec.Type, got, want []byte, i int) bool {
	if !t.IsFloat() {
		return t.Bits(got, i) == t.Bits(want, i)
	}
	x, y := t.Float(got, i), t.Float(want, i)
	if x == y || math.IsNaN(x) && math.IsNaN(y) {
		return true
	}
	// Runtimes differ in whether results near the least normal number become zero.
	tolerance, negligible := c.Tolerance, 0x1p-125
	if t == spec.Float64 {
		tolerance, negligible = c.Tolerance*1e-7, 0x1p-1021
	}
	return !math.IsInf(y, 0) && math.Abs(x-y) <= max(tolerance*max(math.Abs(y), c.Floor), negligible)
}

// sameDistribution is the Kolmogorov-Smirnov test, at a level that chance reaches once in 10^7.
func sameDistribution(s spec.Spec, got, want []byte) error {
	const criticalValue = 2.9
	sorted := func(data []byte) []float64 {
		values := make([]float64, s.Len())
		for i := range values {
			values[i] = s.Type.Float(data, i)
		}
		slices.Sort(values)
		return values
	}
	distance := stat.KolmogorovSmirnov(sorted(got), nil, sorted(want), nil)
	if distance > criticalValue*math.Sqrt(2/float64(s.Len())) {
		return fmt.Errorf("the distributions are %.3f apart", distance)
	}
	return nil
}
