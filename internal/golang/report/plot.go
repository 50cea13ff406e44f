package report

// This file lays out the page's picture of size against time. The template draws it.

import (
	"fmt"
	"math"

	"github.com/mlpolicy/mlpolicy/internal/golang/compare"
)

// A plot sets size against time. Its positions are in percent of the picture, from the top left,
// so that the page can stretch it to any width without stretching the text.
type plot struct {
	Timed  bool
	X, Y   []tick
	Points []point
}

type tick struct {
	At    float64
	Label string
}

// A point is one build. Top and Foot are the ends of the confidence interval of its time.
type point struct {
	Name            string
	X, Y, Top, Foot float64
}

// An axis maps changes in percent to positions.
type axis struct{ low, high, step float64 }

// newAxis returns an axis with round ends that covers stock and some ratios.
func newAxis(ratios ...float64) axis {
	low, high := -1.0, 1.0
	for _, r := range ratios {
		low, high = min(low, 100*(r-1)), max(high, 100*(r-1))
	}
	const mostSteps = 5
	growth := []float64{2, 2.5, 2} // which gives 1, 2, 5, 10, 20 and so on
	step := 1.0
	for i := 0; step*mostSteps < high-low; i++ {
		step *= growth[i%len(growth)]
	}
	const nothing = -100 // no size or time is less
	margin := (high - low) / 20
	return axis{max(nothing, step*math.Floor((low-margin)/step)), step * math.Ceil((high+margin)/step), step}
}

// at returns a ratio's position along the axis in percent, to two decimals.
func (a axis) at(ratio float64) float64 {
	return math.Round(1e4*(100*(ratio-1)-a.low)/(a.high-a.low)) / 100
}

func (a axis) ticks(place func(ratio float64) float64) (ticks []tick) {
	for v := a.step * math.Ceil(a.low/a.step); v <= a.high; v += a.step {
		label := fmt.Sprintf("%+.0f%%", v)
		if v == 0 {
			label = "0"
		}
		ticks = append(ticks, tick{place(1 + v/100), label})
	}
	return ticks
}

// newPlot gives each build a row of its own if there are no times.
func newPlot(r *compare.Result) plot {
	p, x := plot{Timed: r.Time != nil}, newAxis(r.Size[:]...)
	p.X = x.ticks(x.at)
	for build, name := range r.Builds {
		row := 100 * float64(build+1) / (compare.Builds + 1)
		p.Points = append(p.Points, point{Name: name, X: x.at(r.Size[build]), Y: row, Top: row, Foot: row})
	}
	if !p.Timed {
		return p
	}
	var ends []float64
	for _, t := range r.Time {
		ends = append(ends, t.Low, t.High)
	}
	y := newAxis(ends...)
	fromTop := func(ratio float64) float64 { return math.Round(100*(100-y.at(ratio))) / 100 }
	p.Y = y.ticks(fromTop)
	for build, t := range r.Time {
		pt := &p.Points[build]
		pt.Y, pt.Top, pt.Foot = fromTop(t.Median), fromTop(t.High), fromTop(t.Low)
	}
	return p
}
