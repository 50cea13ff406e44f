package codegen

import (
	"fmt"
	"go/token"
	"strconv"
	"strings"
	"unicode"

	"github.com/mlpolicy/mlpolicy/evaluator/kernels"
	"github.com/mlpolicy/mlpolicy/spec"
)

// A field is a port's place in a struct that lies over the model's memory.
type field struct {
	Name, Type, Comment string
	Gap                 int // bytes of padding before it
	Buffer              kernels.Buffer
}

func fields(ports []spec.Named, offsets []int) []field {
	list := make([]field, len(ports))
	taken := make(map[string]bool)
	for i, port := range ports {
		f := field{
			Name:    identifier(port.Name),
			Type:    port.Spec.Type.Kind().String(),
			Comment: fmt.Sprint(strconv.QuoteToASCII(port.Name), " ", port.Spec.Shape),
			Buffer:  kernels.Buffer{Offset: int32(offsets[i]), Len: int32(port.Spec.Len()), Type: port.Spec.Type},
		}
		for base, n := f.Name, 2; taken[f.Name]; n++ {
			f.Name = fmt.Sprint(base, "_", n)
		}
		if f.Buffer.Len != 1 {
			f.Type = fmt.Sprintf("[%d]%s", f.Buffer.Len, f.Type)
		}
		if i > 0 {
			f.Gap = offsets[i] - offsets[i-1] - ports[i-1].Spec.Size()
		}
		list[i], taken[f.Name] = f, true
	}
	return list
}

// identifier turns any name into an exported one: callee_cost becomes CalleeCost.
func identifier(name string) string {
	var b strings.Builder
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		runes := []rune(word)
		runes[0] = unicode.ToUpper(runes[0])
		b.WriteString(string(runes))
	}
	if !token.IsExported(b.String()) {
		return "X" + b.String()
	}
	return b.String()
}
