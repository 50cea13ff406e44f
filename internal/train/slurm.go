package train

// This file writes the srun command behind --slurm. Slurm refuses a task that asks for more processors
// than a node has, so it first finds out how many the nodes have.

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
)

// slurmPrefix returns the srun command for a rollout. It asks for the processors that the user has requested,
// or else for as many as the rollout can use and Slurm can give.
func slurmPrefix(ctx context.Context, requested, usable int) ([]string, error) {
	const mostCPUs = 8 // a build gains little from more, and would wait longer for them
	cpus := requested
	if cpus == 0 {
		available, err := slurmCPUs(ctx)
		if err != nil {
			return nil, err
		}
		cpus = max(1, min(usable, mostCPUs, available))
	}
	prefix := []string{
		"srun", "--job-name=mlpolicy-rollout",
		"--nodes=1", "--ntasks=1", // or within an allocation it would run once for each of its tasks
		"--cpus-per-task=" + strconv.Itoa(cpus), // or it would get one
		"--exact",                               // or within an allocation it would take all of a node's processors, and the others would wait
	}
	if os.Getenv("SLURM_JOB_ID") == "" {
		return prefix, nil
	}
	// Within an allocation, a step would also hold all of its memory and GPUs. These flags share the one
	// and leave the other. Outside one, --mem=0 would ask for all of a node's memory.
	return slices.Concat(withoutGPURequests(), prefix, []string{"--mem=0", "--gres=none"}), nil
}

// gpuRequest matches the variables in which a job's requests for GPUs reach srun, which takes them for its own.
var gpuRequest = regexp.MustCompile(`^SLURM_\w*(GPU|GRES|TRES)\w*`)

// withoutGPURequests returns a command that runs the words after it without those variables.
func withoutGPURequests() []string {
	words := []string{"env"}
	for _, variable := range os.Environ() {
		if name := gpuRequest.FindString(variable); name != "" {
			words = append(words, "-u", name)
		}
	}
	return words
}

// nodeCPUs matches the processors of a node, as in "16" or, in a list of nodes, "16(x3),8".
var nodeCPUs = regexp.MustCompile(`(?m)(?:^|,)(\d+)`)

// slurmCPUs returns the processors that one task can be sure to get: those of the smallest node,
// in the present allocation or else in the cluster.
func slurmCPUs(ctx context.Context) (int, error) {
	nodes := os.Getenv("SLURM_JOB_CPUS_PER_NODE")
	if nodes == "" {
		cmd := exec.CommandContext(ctx, "sinfo", "--noheader", "--exact", "--format=%c")
		out, err := cmd.CombinedOutput()
		if err != nil {
			return 0, fmt.Errorf("asking Slurm about its nodes: %w\n%s", err, out)
		}
		nodes = string(out)
	}
	least := 0
	for _, match := range nodeCPUs.FindAllStringSubmatch(nodes, -1) {
		cpus, _ := strconv.Atoi(match[1]) // it is all digits
		if least == 0 || cpus < least {
			least = cpus
		}
	}
	return least, nil
}
