// Glua interprets Lua.
package main

import (
	_ "embed"

	lua "github.com/yuin/gopher-lua"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

//go:embed routes.lua
var script string

func main() {
	state := lua.NewState()
	defer state.Close()
	sample.Check(state.DoString(script))
}
