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
	"github.com/mlpolicy/mlpolicy/internal/train/autodiff"
)

func checkReward(dir string, programs []string) {
	var packages []string
	for _, name := range programs {
		packages = append(packages, "./train/"+name)
	}
	corpus := must(rollout.NewCorpus(packages))
	var experience reward.Experience
	roll := func(name string, job rollout.Job, policy *graph.Graph) string {
		dir := filepath.Join(dir, "check-"+name)
		must(0, environment.WriteRollout(dir, job, policy))
		must(0, rollout.Run(context.Background(), dir))
		must(0, experience.Add(must(rollout.Read(dir))))
		return dir
	}
	job := rollout.Job{Corpus: corpus, Keep: true}
	roll("never", job, environment.NeverRule())
	builds := []string{roll("simple", job, environment.SimpleRule()), roll("policy", job, autodiff.Fold(must(must(model.Load(*policy)).Graph())))}
	job.Stock = true
	stock := roll("stock", job, nil)
	must(experience.Assess(context.Background(), 2000, rand.New(rand.NewPCG(1, 1))))

	printHeading("Program", "Instructions per statement", "Simple rule: predicted", "measured", "Policy: predicted", "measured")
	var predicted, measured []float64
	for _, name := range programs {
		w, base := must(reward.ReadWorkload(filepath.Join("counts", name+".cover"))), instructions(stock, name)
		row := []string{name, fmt.Sprintf("%.1f", base/w.Statements)}
		for i, dir := range builds {
			p, m := 1+experience.Slowdown(1+i, w), instructions(dir, name)/base
			predicted, measured, row = append(predicted, p), append(measured, m), append(row, percent(p), percent(m))
		}
		printRow(row...)
	}
	_, slope := stat.LinearRegression(predicted, measured, nil, false)
	fmt.Printf("\nr = %.2f, slope %.2f\n", stat.Correlation(predicted, measured, nil), slope)
}

// instructions runs a training program under cachegrind, on the input that count.sh gives it.
func instructions(dir, name string) float64 {
	input := "net/http/server.go"
	if name == "goldmark" {
		input = "cmd/compile/abi-internal.md"
	}
	stdin := must(os.Open(goSource(input)))
	defer stdin.Close()
	counts := filepath.Join(dir, name+".cachegrind")
	if _, err := os.Stat(counts); err != nil {
		cmd := exec.Command("valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file="+counts, filepath.Join(dir, name))
		cmd.Stdin, cmd.Env = stdin, append(os.Environ(), "GOMAXPROCS=1", "GODEBUG=asyncpreemptoff=1,gcstoptheworld=2")
		must(0, cmd.Run())
	}
	summary := regexp.MustCompile(`(?m)^summary: (\d+)`).FindSubmatch(must(os.ReadFile(counts)))
	return must(strconv.ParseFloat(string(summary[1]), 64))
}
