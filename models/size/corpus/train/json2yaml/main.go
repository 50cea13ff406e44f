// Json2yaml converts JSON to YAML.
package main

import (
	"bytes"
	"fmt"
	"io"

	"github.com/itchyny/json2yaml"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

func main() {
	var text bytes.Buffer
	for i := range 15000 {
		fmt.Fprintf(&text, `{"id":%d,"name":"item %d","tags":["a","no"],"at":{"x":1.5,"y":null}}`, i, i*7919)
		fmt.Fprintf(&text, `[%d, "line one\nline two", {"ok": true, "when": "2020-01-02"}]`, i)
	}
	sample.Check(json2yaml.Convert(io.Discard, &text))
}
