package rl

import (
	"os"
	"strconv"
)

func Knob(n string, d float64) float64 {
	if v, err := strconv.ParseFloat(os.Getenv("K_"+n), 64); err == nil {
		return v
	}
	return d
}
