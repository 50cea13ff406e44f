// Misspell looks for misspelled words.
package main

import (
	"bytes"
	"io"

	"github.com/client9/misspell"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

func main() {
	text := bytes.Repeat(sample.Text(), 20)
	sample.Check(misspell.New().ReplaceReader(bytes.NewReader(text), io.Discard, func(misspell.Diff) {}))
}
