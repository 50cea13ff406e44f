package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mlpolicy/mlpolicy/internal/golang/tune"
)

func TestTuneSaysWhetherItSearched(t *testing.T) {
	for tried, want := range []string{"stopped before it had tried any other decisions", "found nothing smaller"} {
		var text strings.Builder
		printTuned(&text, tune.Status{Plan: "app.plan", Stock: 100, Model: 90, Best: 90, Builds: 1 + tried, Tried: tried})
		assert.Contains(t, text.String(), want)
	}
}
