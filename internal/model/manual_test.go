package model

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/model/nn"
	"github.com/mlpolicy/mlpolicy/internal/model/onnx"
	"github.com/mlpolicy/mlpolicy/internal/model/tflite"
)

//go:generate go test -run TestManual -update

var update = flag.Bool("update", false, "rewrite the generated parts of the manual")

const manual = "../../docs/operators.md"

func table(title string, operators []nn.Operator) string {
	var all, quantized, notes []string
	for _, o := range operators {
		name := "`" + o.Name + "`"
		all = append(all, name)
		if o.Quantized {
			quantized = append(quantized, name)
		}
		if o.Note != "" {
			notes = append(notes, fmt.Sprintf("| %s | %s |\n", name, o.Note))
		}
	}
	text := fmt.Sprintf("| | %s |\n| --- | --- |\n| All %d | %s |\n", title, len(all), strings.Join(all, ", "))
	if quantized != nil {
		text += fmt.Sprintf("| Also quantised | %s |\n", strings.Join(quantized, ", "))
	}
	return text + "\n| Operator | Limit |\n| --- | --- |\n" + strings.Join(notes, "")
}

func limits() string {
	return message.NewPrinter(language.English).Sprintf(`| What | Limit |
| --- | --- |
| A model file, or all of its external weights | %d MiB |
| Elements in one tensor | %d |
| Axes of one tensor | %d |
| Elements in all tensors, and operations to evaluate the constants | %d, plus %d for each byte of the model's files |
| Steps of one loop or recurrent layer | %d |
| Loops, branches and functions inside each other | %d |
| Operators and their operands, with loops unrolled | %d |
| The primitives that those become | %d |
| Multiply-adds in one evaluation | %d |
`, maxFileSize>>20, graph.MaxElements, graph.MaxRank, nn.BaseElements, nn.ElementsPerByte,
		nn.MaxUnroll, nn.MaxNesting, nn.MaxSteps, nn.MaxNodes, int64(nn.MaxWork))
}

func TestManual(t *testing.T) {
	current := read(t, manual)
	want := current
	for name, text := range map[string]string{
		"tflite": table("TFLite operators", tflite.Operators()), "onnx": table("ONNX operators", onnx.Operators()), "limits": limits(),
	} {
		start := "<!-- generated: " + name + " -->\n"
		section := regexp.MustCompile(start + `(?s).*?<!-- end -->`)
		require.Regexp(t, section, want)
		want = section.ReplaceAllLiteralString(want, start+text+"<!-- end -->")
	}
	if *update {
		require.NoError(t, os.WriteFile(manual, []byte(want), 0o666))
		return
	}
	assert.Equal(t, want, current, "run go generate ./internal/model")
}
