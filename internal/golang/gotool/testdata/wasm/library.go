// This library and its host call each other, while goroutines switch and the stack grows.
package main

import "runtime"

//go:wasmimport host descend
func descend(depth int32, scale float64) int64

//go:wasmexport sum
func sum(depth int32, scale float64) (total int64) {
	if depth == 0 {
		defer func() { recover() }()
		var missing *int64
		total = 7
		return *missing
	}
	var pad [200]int64
	fill(&pad, int64(float64(depth)*scale))
	doubled := make(chan int64)
	go func() { doubled <- 2 * int64(depth) }()
	total = <-doubled + descend(depth-1, scale)
	runtime.GC()
	return total + pad[depth]
}

//go:noinline
func fill(pad *[200]int64, n int64) {
	for i := range pad {
		pad[i] = n
	}
}

func main() {}
