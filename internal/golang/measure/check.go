// This file checks how well the reward predicts time, for the flag -check. It builds the training programs as training
// does, has the reward predict their change in instructions, and counts the real change with cachegrind.

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"github.com/mlpolicy/mlpolicy/internal/golang/environment"
	"github.com/mlpolicy/mlpolicy/internal/golang/reward"
	"github.com/mlpolicy/mlpolicy/internal/golang/rollout"
	"github.com/mlpolicy/mlpolicy/internal/model"
	"github.com/mlpolicy/mlpolicy/internal/model/graph"
	"github.com/mlpolicy/mlpolicy/internal/train"
	"github.com/mlpolicy/mlpolicy/internal/train/autodiff"
)

// criticSteps is how long the reward's critic learns from the builds.
const criticSteps = 2000

// checkReward sets the change in instructions that the reward predicts against the one that cachegrind counts,
// under a simple rule and under a policy.
func (e *experiment) checkReward(policy string) {
	policyGraph := autodiff.Fold(must(must(model.Load(policy)).Graph()))
	var packages, inputs []string
	for _, p := range e.programs {
		packages = append(packages, p.pkg)
		inputs = append(inputs, p.timed(e).stdin)
	}
	exitOn(os.Chdir(corpusModule))

	var experience reward.Experience
	roll := func(name string, job rollout.Job, policy *graph.Graph) string {
		dir := e.path("check", name)
		model := ""
		if policy != nil {
			model = filepath.Join(dir, "model")
			exitOn(train.WriteModel(model, policy))
		}
		exitOn(job.Run(context.Background(), dir, model))
		_, result, err := train.ReadResult[rollout.Result](dir)
		exitOn(err)
		exitOn(experience.Add(&result))
		return dir
	}
	job := rollout.Job{Corpus: must(rollout.NewCorpus(packages)), Keep: true}
	roll("never", job, environment.NeverRule())
	builds := []string{roll("simple", job, environment.SimpleRule()), roll("policy", job, policyGraph)}
	stockBuild := roll("stock", job, nil)
	must(experience.Assess(context.Background(), criticSteps, rand.New(rand.NewPCG(1, 1))))

	printHeading("Program", "Instructions per statement", "Simple rule: predicted", "measured", "Policy: predicted", "measured")
	var allPredicted, allMeasured []float64
	for i, p := range e.programs {
		counts := must(reward.ReadWorkload(filepath.Join("counts", p.name+".cover")))
		base := instructions(filepath.Join(stockBuild, p.name), inputs[i])
		row := []string{p.name, fmt.Sprintf("%.1f", base/counts.Statements)}
		for b, dir := range builds {
			predicted := 1 + experience.Slowdown(1+b, counts)
			measured := instructions(filepath.Join(dir, p.name), inputs[i]) / base
			allPredicted = append(allPredicted, predicted)
			allMeasured = append(allMeasured, measured)
			row = append(row, percent(predicted), percent(measured))
		}
		printRow(row...)
	}
	_, slope := stat.LinearRegression(allPredicted, allMeasured, nil, false)
	fmt.Printf("\nr = %.2f, slope %.2f\n", stat.Correlation(allPredicted, allMeasured, nil), slope)
}

// instructions runs a program under cachegrind, with a file on standard input.
func instructions(binary, input string) float64 {
	stdin := must(os.Open(input))
	defer stdin.Close()
	counts := binary + ".cachegrind"
	cmd := exec.Command("valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file="+counts, binary)
	cmd.Stdin = stdin
	cmd.Env = append(os.Environ(), "GOMAXPROCS=1", "GODEBUG=asyncpreemptoff=1,gcstoptheworld=2")
	exitOn(cmd.Run())
	summary := regexp.MustCompile(`(?m)^summary: (\d+)`).FindSubmatch(must(os.ReadFile(counts)))
	return must(strconv.ParseFloat(string(summary[1]), 64))
}
