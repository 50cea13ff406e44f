package codegen

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/spec"
)

const (
	maxLine    = 120
	rowOfArray = 8 // longer lists of numbers get a variable of their own
	// Aligning costs time when a program starts, which a short array does not repay.
	minAligned = 64
)

// loadedInVectors names the fields of steps that should start on a cache line.
var loadedInVectors = map[string]bool{"Weights": true, "Keys": true, "Slots": true}

// A printer writes steps as composite literals, which the linker lays out: loading costs nothing.
// It gives names to buffers and long arrays, and collects their declarations.
type printer struct {
	names    map[kernels.Buffer]string
	declared map[kernels.Buffer]bool
	buffers  []string
	arrays   []byte
}

func newPrinter(inputs, outputs []field) *printer {
	p := &printer{names: make(map[kernels.Buffer]string), declared: make(map[kernels.Buffer]bool)}
	for _, f := range inputs {
		p.names[f.Buffer] = "in" + f.Name
	}
	for _, f := range outputs {
		p.names[f.Buffer] = "out" + f.Name
	}
	return p
}

// literal returns Go source for v. Any variable that it declares is named after path.
func (p *printer) literal(path string, v reflect.Value) string {
	switch x := v.Interface().(type) {
	case kernels.Buffer:
		return p.buffer(x)
	case kernels.Op:
		return "kernels." + x.String()
	case kernels.Form:
		return "kernels." + x.String()
	case spec.Type:
		return "spec." + identifier(x.Kind().String())
	case string:
		return strconv.QuoteToASCII(x)
	}
	switch v.Kind() {
	case reflect.Struct:
		return v.Type().String() + p.fields(path, v)
	case reflect.Slice:
		return p.slice(path, v)
	}
	return string(appendScalar(nil, v))
}

func (p *printer) buffer(b kernels.Buffer) string {
	if p.names[b] == "" {
		p.names[b] = fmt.Sprint("v", len(p.buffers))
	}
	if !p.declared[b] {
		p.declared[b] = true
		p.buffers = append(p.buffers, p.names[b]+" = kernels.Buffer"+p.fields("", reflect.ValueOf(b)))
	}
	return p.names[b]
}

func (p *printer) fields(path string, v reflect.Value) string {
	var list []string
	for field, value := range v.Fields() {
		if loadedInVectors[field.Name] && value.Len() >= minAligned {
			list = append(list, field.Name+": aot.Aligned("+p.array(path+field.Name, value, fmt.Sprint(value.Len(), " + aot.Spare"))+")")
		} else if !value.IsZero() || value.Type() == reflect.TypeFor[kernels.Op]() || value.CanFloat() && math.Signbit(value.Float()) {
			list = append(list, field.Name+": "+p.literal(path+field.Name, value))
		}
	}
	return braces(list, false)
}

func (p *printer) slice(path string, v reflect.Value) string {
	elem := v.Type().Elem()
	if elem.Kind() != reflect.Struct && v.Len() > rowOfArray {
		return p.array(path, v, "...")
	}
	list := make([]string, v.Len())
	for i := range list {
		list[i] = strings.TrimPrefix(p.literal(fmt.Sprint(path, i+1), v.Index(i)), elem.String())
	}
	return v.Type().String() + braces(list, elem.Kind() == reflect.Struct && len(list) > 1)
}

// array declares a variable for some numbers, and returns a slice of it.
func (p *printer) array(name string, v reflect.Value, size string) string {
	p.arrays = fmt.Appendf(p.arrays, "\nvar %s = [%s]%v{", name, size, v.Type().Elem())
	for i := range v.Len() {
		separator := " "
		if i%rowOfArray == 0 {
			separator = "\n\t"
		}
		p.arrays = append(p.arrays, separator...)
		p.arrays = append(appendScalar(p.arrays, v.Index(i)), ',')
	}
	p.arrays = append(p.arrays, "\n}\n"...)
	return name + "[:]"
}

func braces(list []string, tall bool) string {
	if line := strings.Join(list, ", "); !tall && len(line) <= maxLine && !strings.Contains(line, "\n") {
		return "{" + line + "}"
	}
	return "{\n" + strings.Join(list, ",\n") + ",\n}"
}

func appendScalar(b []byte, v reflect.Value) []byte {
	if !v.CanFloat() {
		return fmt.Append(b, v)
	}
	if x := v.Float(); v.Kind() == reflect.Float64 && (x-x != 0 || x == 0 && math.Signbit(x)) {
		return append(appendScalar(append(b, "float64("...), reflect.ValueOf(float32(x))), ')')
	}
	switch x := v.Float(); {
	case x != x:
		return append(b, "aot.NaN"...)
	case math.IsInf(x, 1):
		return append(b, "aot.Inf"...)
	case math.IsInf(x, -1):
		return append(b, "-aot.Inf"...)
	case x == 0 && math.Signbit(x):
		return append(b, "aot.NegZero"...)
	default:
		return strconv.AppendFloat(b, x, 'g', -1, v.Type().Bits())
	}
}
