package train

import "math"

// A Size is that of one linked program, in bytes.
type Size struct {
	Program string
	Bytes   int
}

// MeanChange returns the geometric mean of the changes in some programs' sizes, in percent.
func MeanChange(before, after []Size) float64 {
	sum := 0.0
	for i := range before {
		sum += math.Log(float64(after[i].Bytes) / float64(before[i].Bytes))
	}
	return 100 * math.Expm1(sum/float64(len(before)))
}

// AddSizes appends a row for each program with its change and its two sizes, and the mean if there are several.
func (t *Table) AddSizes(before, after []Size) {
	for i, size := range before {
		t.Add(size.Program, MeanChange(before[i:i+1], after[i:i+1]), float64(size.Bytes), float64(after[i].Bytes))
	}
	if len(before) > 1 {
		t.Add("geometric mean", MeanChange(before, after))
	}
}
