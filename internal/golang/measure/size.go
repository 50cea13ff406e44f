// This file measures a binary's size, as it is on disk and as it is downloaded.

package main

import (
	"bytes"
	"compress/gzip"
	"os"
)

const megabyte = 1e6

func (e *experiment) strippedSize(b build, p program) float64 {
	return float64(must(os.Stat(must(e.binary(b, p)))).Size()) / megabyte
}

// gzippedSize is the size after gzip at its default level.
func (e *experiment) gzippedSize(b build, p program) float64 {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	must(writer.Write(must(os.ReadFile(must(e.binary(b, p))))))
	exitOn(writer.Close())
	return float64(packed.Len()) / megabyte
}
