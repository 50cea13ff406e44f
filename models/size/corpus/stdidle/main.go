// Stdidle adds to a CPU profile of the standard library the functions that are idle in the training programs.
//
//	stdidle COUNTS BINARIES <PROFILE >PROFILE
//
// A profile is too coarse to tell code that never runs from code that it missed, but the counts are exact. A function
// is idle if many programs link it and the counts of none have it. The binaries must have symbols and no inlining.
// The result has a second column, with one sample for each idle function.
//
// To show how far that carries over, it prints what each program runs in the functions that the others find idle.
package main

import (
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

// leastPrograms is how many must link a function. With fewer, hardly more code is idle, and more of that is run by a new program.
const leastPrograms = 8

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: stdidle COUNTS BINARIES <PROFILE >PROFILE")
	}
	p := sample.Must(profile.Parse(os.Stdin))
	library := readLibrary()
	var programs []program
	for _, entry := range sample.Must(os.ReadDir(os.Args[2])) {
		counts, binary := filepath.Join(os.Args[1], entry.Name()+".cover"), filepath.Join(os.Args[2], entry.Name())
		programs = append(programs, library.readProgram(counts, binary))
	}
	crossValidate(programs)
	addColumn(p, idleFuncs(programs))
	sample.Check(p.Write(os.Stdout))
}

// idleFuncs returns their names, in order.
func idleFuncs(programs []program) (idle []string) {
	linkers, hasRun := make(map[string]int), make(map[string]bool)
	for _, p := range programs {
		for name := range p.code {
			linkers[name]++
		}
		for name := range p.statements {
			hasRun[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(linkers)) {
		if linkers[name] >= leastPrograms && !hasRun[name] {
			idle = append(idle, name)
		}
	}
	return idle
}

// crossValidate leaves each program out in turn.
func crossValidate(programs []program) {
	var code, statements, worst float64
	for i, p := range programs {
		ran := 0.0
		for _, name := range idleFuncs(slices.Concat(programs[:i], programs[i+1:])) {
			code += p.code[name]
			ran += p.statements[name]
		}
		statements += ran
		worst = max(worst, ran)
	}
	n := float64(len(programs))
	log.Printf("the functions that the other programs find idle have %.0f%% of a program's code, and run %.2f%% of its statements, or %.1f%% at worst",
		100*code/n, 100*statements/n, 100*worst)
}

func addColumn(p *profile.Profile, idle []string) {
	p.DefaultSampleType = p.SampleType[0].Type
	p.SampleType = append(p.SampleType, &profile.ValueType{Type: "idle", Unit: "count"})
	for _, s := range p.Sample {
		s.Value = append(s.Value, 0)
	}
	for _, name := range idle {
		f := &profile.Function{ID: uint64(len(p.Function) + 1), Name: name}
		l := &profile.Location{ID: uint64(len(p.Location) + 1), Line: []profile.Line{{Function: f}}}
		p.Function, p.Location = append(p.Function, f), append(p.Location, l)
		p.Sample = append(p.Sample, &profile.Sample{Location: []*profile.Location{l}, Value: []int64{0, 1}})
	}
	sample.Check(p.CheckValid())
}
