package gotool

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/point/inline"
)

func TestCases(t *testing.T) {
	programs := extractCases(t)
	for _, name := range []string{"size", "go-always", "go-never", "erratic-1"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			policy := prepare(t, name)
			for _, p := range programs {
				if !p.runsOn(runtime.GOOS, runtime.GOARCH) {
					continue
				}
				t.Run(p.name, func(t *testing.T) {
					b := goCommand(t, policy, p.dir, nil, slices.Concat([]string{"run", "-trimpath"}, p.flags, []string{"."})...)
					assert.Equal(t, p.want, run(t, b.Cmd))
					if compared := compareSharedBodies(t, b); strings.HasPrefix(p.name, "generic-") {
						assert.Positive(t, compared)
					}
				})
			}
		})
	}
}

// Each command has a package main of its own.
var inMain = regexp.MustCompile(`\bmain\.`)

// compareSharedBodies checks that all the packages that compile a function agree on its
// cost and its escape analysis.
// It returns the number of functions that several packages compile.
func compareSharedBodies(t *testing.T, b *Build) int {
	packages, err := b.Packages()
	require.NoError(t, err)
	type view struct{ pkg, text string }
	first := make(map[string]view)
	repeated := make(map[string]bool)
	for _, pkg := range packages {
		record, err := pkg.Record(inline.Point)
		require.NoError(t, err)
		// Go 1.27 gives one name to all the copies of a function literal, and links them by content.
		bodies := make(map[string][]string)
		for _, body := range record.Shared {
			bodies[body.Name] = append(bodies[body.Name], fmt.Sprintf("cost %d, escapes %q\n", body.Cost, body.Escapes))
		}
		for name, lines := range bodies {
			if len(lines) > 1 || inMain.MatchString(name) {
				continue
			}
			v := view{pkg.ImportPath, lines[0]}
			if other, ok := first[name]; ok {
				repeated[name] = true
				assert.Equal(t, other.text, v.text, "%s differs between %s and %s", name, other.pkg, v.pkg)
			} else {
				first[name] = v
			}
		}
	}
	return len(repeated)
}
