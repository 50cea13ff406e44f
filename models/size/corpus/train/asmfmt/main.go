// Asmfmt formats Go assembly.
package main

import (
	"bytes"

	"github.com/klauspost/asmfmt"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

func main() { sample.Must(asmfmt.Format(bytes.NewReader(bytes.Repeat(sample.Text(), 100)))) }
