// Wazero compiles a WebAssembly module to machine code.
package main

import (
	"context"

	"github.com/tetratelabs/wazero"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

func main() {
	ctx, module := context.Background(), sample.Text()
	for range 5 {
		runtime := wazero.NewRuntime(ctx)
		sample.Must(runtime.CompileModule(ctx, module))
		sample.Check(runtime.Close(ctx))
	}
}
