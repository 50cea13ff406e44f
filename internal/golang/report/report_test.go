package report

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mlpolicy/mlpolicy/internal/golang/compare"
)

// markup is a symbol that Go allows, by way of a struct tag in a type's name.
const markup = `go:struct { T "</td><script>document.title='run'</script><img src=x>" }.String`

func sample() *compare.Result {
	functions := []compare.Part{
		{Name: markup, Bytes: [3]int64{12000, 9000, 2000}},
		{Name: "app.parse\x1b[2J", Bytes: [3]int64{900, 700, 100}},
		{Name: "app.helper", Bytes: [3]int64{0, 64, 64}},
	}
	times := [3]compare.Interval{{Median: 1, Low: 1, High: 1}, {Median: 1.6, Low: 1.5, High: 1.7}, {Median: 1.02, Low: 0.99, High: 1.04}}
	return &compare.Result{
		Builds: [3]string{"stock", "-l", "policy"},
		Programs: []compare.Program{{
			Part: compare.Part{Name: "app", Bytes: [3]int64{5000000, 4600000, 4400000}}, Gzip: [3]int64{2000000, 1900000, 1800000},
			Sections: []compare.Part{{Name: ".note", Bytes: [3]int64{100, 90, 100}}}, Functions: functions,
			Reflection:        []string{"main.main", markup},
			WithoutReflection: &compare.WithoutReflection{Saving: 1, Methods: []string{markup}},
		}},
		Benchmarks: []compare.Benchmark{{
			Name: "Parse-2", Seconds: [3]compare.Interval{{Median: 1.5e-6}}, Ratio: times,
			Allocs: &[3]float64{3, 9, 3}, Bytes: &[3]float64{1024, 4096, 1040},
		}},
		Size: [3]float64{1, 0.92, 0.88}, Time: &times,
	}
}

func TestText(t *testing.T) {
	var out bytes.Buffer
	Text(&out, sample(), 2)
	assert.Contains(t, out.String(), "  5,000,000  4,600,000  4,400,000  -600,000  -12.0%  app\n")
	assert.Contains(t, out.String(), "  1.500µs  +60.0% (+50.0% to +70.0%)  +2.0% (-1.0% to +4.0%)       3  1,024 -> 1,040  Parse-2\n")
	assert.Contains(t, out.String(), "  2,000,000  1,900,000  1,800,000  -200,000  -10.0%  app (gzip)\n")
	assert.Contains(t, out.String(), "every exported method in app\n  main.main\n")
	assert.NotContains(t, out.String(), ".note", "it did not change")
	assert.Contains(t, out.String(), "and 1 more\n")
	assert.NotContains(t, out.String(), "\x1b")
}

func TestHTML(t *testing.T) {
	page, err := HTML(sample(), "mlpolicy compare '<b>'")
	require.NoError(t, err)
	assert.True(t, Page.Match(page))
	assert.Contains(t, string(page), "Size -12.0%, time &#43;2.0%")
	assert.NotContains(t, string(page), "<img")
	assert.NotContains(t, string(page), "<b>")
}

func TestPlot(t *testing.T) {
	p := newPlot(sample())
	assert.Equal(t, []tick{{0, "-15%"}, {25, "-10%"}, {50, "-5%"}, {75, "0"}, {100, "+5%"}}, p.X)
	assert.Equal(t, point{Name: "-l", X: 35, Y: 20, Top: 10, Foot: 30}, p.Points[compare.NoInlining])
}

func TestNoTimeIsBelowNothing(t *testing.T) {
	for _, slowest := range []float64{2, 9, 40, 300} {
		y := newAxis(0.02, slowest)
		assert.Equal(t, -100.0, y.low)
		assert.True(t, slices.ContainsFunc(y.ticks(y.at), func(t tick) bool { return t.Label == "0" }))
	}
}
