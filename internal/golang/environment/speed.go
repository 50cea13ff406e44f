package environment

// This file is about the rate at which a policy trades size for time, which is the flag --speed.
// A model's record gives the rate that it was trained with, and training goes on at that rate unless told otherwise.

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/train"
)

const (
	// MaxSpeed is the highest rate that makes sense.
	MaxSpeed = 1000
	// defaultSpeed is the rate of the bundled policy size.
	defaultSpeed = 1.5
	// formerDefaultSpeed is that of the first release, and so of the runs that it left unfinished.
	formerDefaultSpeed = 0.12
	// The summary in the record of every Go policy, from the first release on, ends with its rate between these words.
	beforeSpeed, afterSpeed = "and gives up ", "% of size for 1% of run time."
)

// speedOf returns the rate that a model was trained with, or the default if its record gives none.
func speedOf(initial train.Initial) float64 {
	_, rate, _ := strings.Cut(initial.Summary, beforeSpeed)
	speed, err := strconv.ParseFloat(strings.TrimSuffix(rate, afterSpeed), 64)
	if err == nil && speed >= 0 && speed <= MaxSpeed {
		return speed
	}
	return defaultSpeed
}

// checkFormerDefault refuses to start afresh at a default rate where the same command,
// under the first release, has left a run unfinished. The user most likely means to resume that one.
func checkFormerDefault(b builds, o train.Options, speed float64) error {
	if b.CanResume(o) {
		return nil
	}
	// The rate is the last element of the identity.
	b.Identity = append(slices.Clone(b.Identity[:len(b.Identity)-1]), formerDefaultSpeed)
	if !b.CanResume(o) {
		return nil
	}
	return fmt.Errorf("this training was interrupted at a --speed of %[1]g, and the default is now %[2]g: "+
		"add --speed %[1]g to resume it, or --speed %[2]g to start afresh", formerDefaultSpeed, speed)
}
