// Gxz compresses with xz, and decompresses again.
package main

import (
	"bytes"
	"io"

	"github.com/ulikunitz/xz"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

func main() {
	text := sample.Text()
	for range 10 {
		var packed bytes.Buffer
		writer := sample.Must(xz.NewWriter(&packed))
		sample.Must(writer.Write(text))
		sample.Check(writer.Close())
		sample.Must(io.ReadAll(sample.Must(xz.NewReader(&packed))))
	}
}
