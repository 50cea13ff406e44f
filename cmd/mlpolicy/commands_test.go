package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mlpolicy/mlpolicy/internal/golang/profile/profiletest"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/internal/train/learn"
	"github.com/mlpolicy/mlpolicy/policies/goshape"
	"github.com/mlpolicy/mlpolicy/spec"
)

// scriptCommands are those that scripts have beyond testscript's own.
var scriptCommands = map[string]func(ts *testscript.TestScript, neg bool, args []string){
	// exits CODE COMMAND... is exec, asserting the exit code.
	"exits": func(ts *testscript.TestScript, _ bool, args []string) {
		code := 0
		err := ts.Exec(args[1], args[2:]...)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			code, err = exit.ExitCode(), nil
		}
		ts.Check(err)
		if strconv.Itoa(code) != args[0] {
			ts.Fatalf("exit code %d, want %s", code, args[0])
		}
	},

	// page PAGE... writes the sh blocks of some pages of the manual to page.sh.
	"page": func(ts *testscript.TestScript, _ bool, args []string) {
		script := ""
		for _, page := range args {
			script += fenced(ts.ReadFile(filepath.Join(ts.Getenv("REPO"), page)), "sh")
		}
		if script == "" {
			ts.Fatalf("there is nothing to run")
		}
		ts.Check(os.WriteFile(ts.MkAbs("page.sh"), []byte(script), 0o666))
	},

	// profile FILE STACK... writes a CPU profile with one sample for each stack.
	"profile": func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), profiletest.Encode(args[1:]...), 0o666))
	},

	// shapemodel DIR writes a model for code shape that makes every part compact but the alignment.
	"shapemodel": func(ts *testscript.TestScript, _ bool, args []string) {
		g := new(graph.Graph)
		part := graph.Cast(learn.AddInput(g, spec.Of[int64]("part", 1)), spec.Float32)
		learn.AddOutput(g, goshape.DecisionName, graph.Min(part, part.Scalar(1)))
		ts.Check(train.WriteModel(ts.MkAbs(args[0]), g))
	},

	// hassize FILE JSON KEY... asserts that a file's size is the number that some keys and indices lead to.
	"hassize": func(ts *testscript.TestScript, _ bool, args []string) {
		var want any
		ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[1])), &want))
		for _, key := range args[2:] {
			if i, err := strconv.Atoi(key); err == nil {
				want = want.([]any)[i]
			} else {
				want = want.(map[string]any)[key]
			}
		}
		if size := len(ts.ReadFile(args[0])); float64(size) != want {
			ts.Fatalf("%s has %d bytes, want %.0f", args[0], size, want)
		}
	},
}
