// Cse is a pass on go/ssa that looks for common subexpressions. A policy tells it which
// functions are worth the time. docs/embedding.md goes through it.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/ssa/ssautil"

	"example.com/cse/policy"

	"github.com/mlpolicy/mlpolicy"
	"github.com/mlpolicy/mlpolicy/evaluator"
)

//go:generate go build -o cse .
//go:generate go tool mlpolicy train --out policy --hidden 16,8 --rounds 12 --rollouts 8 --run "./cse go/parser go/printer go/scanner go/doc encoding/json encoding/xml encoding/gob text/template image/png image/jpeg image/draw net/url"
//go:generate go tool mlpolicy compile --model policy --out policy

// The defaults are the variables through which `mlpolicy train --run` drives a pass.
var (
	advice  = flag.String("advice", cmp.Or(os.Getenv("MLPOLICY_MODEL"), "heuristic"), "who decides: heuristic, aot, or a model's folder")
	logPath = flag.String("log", cmp.Or(os.Getenv("MLPOLICY_LOG"), os.DevNull), "write a training log to this file")
	seed    = flag.String("seed", os.Getenv("MLPOLICY_SEED"), "work on only one of the arguments, which this number chooses")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func openModel() (evaluator.Evaluator, error) {
	switch *advice {
	case "heuristic":
		return nil, nil
	case "aot":
		return policy.New(), nil
	}
	return mlpolicy.Open(*advice, mlpolicy.Interp)
}

// chooseWork keeps each run of training short, and has different runs see different packages.
func chooseWork(patterns []string) ([]string, error) {
	if *seed == "" || len(patterns) == 0 {
		return patterns, nil
	}
	n, err := strconv.ParseUint(*seed, 10, 64)
	return []string{patterns[n%uint64(len(patterns))]}, err
}

func run() error {
	model, err := openModel()
	if err != nil {
		return err
	}
	patterns, err := chooseWork(flag.Args())
	if err != nil {
		return err
	}
	funcs, err := load(patterns)
	if err != nil {
		return err
	}
	out, err := os.Create(*logPath)
	if err != nil {
		return err
	}
	defer out.Close()
	a, err := newAdvisor(model, out)
	if err != nil {
		return err
	}
	return errors.Join(search(a, funcs), a.Close(), out.Close())
}

func search(a *advisor, funcs []*ssa.Function) error {
	// Finding one redundant instruction makes up for looking at this many.
	const breakEven = 16
	var searched, found, looked int
	for _, fn := range funcs {
		worth, err := a.worthSearching(fn)
		if err != nil {
			return err
		}
		if !worth {
			continue // with a reward of 0
		}
		gain, cost := redundant(fn), count[ssa.Instruction](fn)
		searched++
		found += gain
		looked += cost
		if err := a.Reward(float32(gain) - float32(cost)/breakEven); err != nil {
			return err
		}
	}
	fmt.Printf("searched %d of %d functions, found %d, reward %d\n", searched, len(funcs), found, found-looked/breakEven)
	return nil
}

// load returns the functions of some packages, in a fixed order.
func load(patterns []string) (funcs []*ssa.Function, err error) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax}, patterns...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		return nil, cmp.Or(err, errors.New("the packages have errors"))
	}
	program, _ := ssautil.Packages(loaded, 0)
	program.Build()
	for fn := range ssautil.AllFunctions(program) {
		if fn.Blocks != nil && fn.Synthetic == "" {
			funcs = append(funcs, fn)
		}
	}
	slices.SortFunc(funcs, func(a, b *ssa.Function) int { return strings.Compare(a.String(), b.String()) })
	return funcs, nil
}
