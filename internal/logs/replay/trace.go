package replay

import (
	"fmt"
	"io"
	"math"

	"github.com/mlpolicy/mlpolicy/evaluator/interp"
	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/tensor"
)

// A Tracer is an evaluator that prints its inputs, each kernel call and its outputs.
type Tracer struct {
	*interp.Evaluator
	Out io.Writer
	// Elements is how many of a tensor's elements to print, or 0 for all.
	Elements int
	// FirstNaN says where the first NaN of all appeared. It is empty if none has.
	FirstNaN string

	place logfile.Place
	nan   string // where the first NaN of this evaluation appeared
}

// At says which observation comes next. It is a [Job.Before].
func (t *Tracer) At(place logfile.Place) { t.place = place }

// Evaluate computes the outputs from the inputs.
func (t *Tracer) Evaluate() error {
	fmt.Fprintln(t.Out, t.place)
	t.nan = ""
	for _, input := range t.Inputs() {
		t.print("input "+logfile.Printable(input.Name), input.Tensor)
	}
	step := 0
	err := t.Trace(func(call *interp.Call, result *tensor.Tensor) {
		step++
		t.print(fmt.Sprintf("call %d (%s)", step, logfile.Printable(call.Text)), result)
	})
	if err != nil {
		return err
	}
	for _, output := range t.Outputs() {
		t.print("output "+logfile.Printable(outputName(output)), output.Tensor)
	}
	if t.nan != "" {
		fmt.Fprintln(t.Out, "  a NaN first appeared in", t.nan)
		if t.FirstNaN == "" {
			t.FirstNaN = fmt.Sprintf("%s, at %v", t.nan, t.place)
		}
	}
	_, err = fmt.Fprintln(t.Out)
	return err
}

func (t *Tracer) print(what string, x *tensor.Tensor) {
	s := x.Spec()
	fmt.Fprintf(t.Out, "  %s: %v%v = %s\n", what, s.Type, s.Shape, logfile.ValueOf(s, x.Bytes()).Text(t.Elements))
	for i := 0; i < s.Len() && t.nan == ""; i++ {
		if math.IsNaN(s.Type.Float(x.Bytes(), i)) {
			t.nan = fmt.Sprintf("element %d of %s", i, what)
		}
	}
}
