// Minify shortens JavaScript.
package main

import (
	"bytes"
	"io"

	"github.com/tdewolff/minify/v2"
	"github.com/tdewolff/minify/v2/js"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

func main() {
	script := sample.Text()
	for range 20 {
		sample.Check(js.Minify(minify.New(), io.Discard, bytes.NewReader(script), nil))
	}
}
