// Measure prints the tables of docs/training.md. Run it in models/size/corpus.
//
//	measure [-policy MODEL] DIR        size and CPU time of the held-out programs
//	measure -check [-policy MODEL] DIR PROGRAM...   the reward's run-time term against cachegrind
//
// It builds in DIR, and takes from there whatever an earlier run has built.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/golang/gotool"
)

var (
	policy = flag.String("policy", "size", "the `model` to measure")
	runs   = flag.Int("runs", 9, "how often to time each binary")
	check  = flag.Bool("check", false, "compare predicted and measured instructions on the named training programs")
)

func main() {
	gotool.RunShim()
	log.SetFlags(0)
	if flag.Parse(); flag.NArg() == 0 {
		log.Fatal("usage: measure [flags] DIR [PROGRAM...]")
	}
	must(0, os.Setenv("CGO_ENABLED", "0"))
	dir := must(filepath.Abs(flag.Arg(0)))
	if *check {
		checkReward(dir, flag.Args()[1:])
	} else {
		measureHeldOut(dir)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

// goSource returns a file of the Go distribution.
func goSource(name string) string {
	return filepath.Join(strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output()))), "src", name)
}

func printRow(cells ...string) { fmt.Printf("| %s |\n", strings.Join(cells, " | ")) }

func printHeading(cells ...string) {
	printRow(cells...)
	fmt.Printf("| ---%s |\n", strings.Repeat(" | ---:", len(cells)-1))
}

func percent(ratio float64) string { return fmt.Sprintf("%+.1f%%", 100*(ratio-1)) }
