package evaluator

import (
	"fmt"
	"slices"
)

// suggest returns a clause that offers the candidate nearest to name, or "" if there are none.
func suggest(name string, candidates []string) string {
	if len(candidates) == 0 {
		return ""
	}
	nearest := slices.MinFunc(candidates, func(a, b string) int { return editDistance(name, a) - editDistance(name, b) })
	return fmt.Sprintf(" (the nearest is %q)", nearest)
}

// editDistance is Levenshtein's, on the first 64 bytes so that long names cost no more.
func editDistance(a, b string) int {
	const limit = 64
	a, b = a[:min(len(a), limit)], b[:min(len(b), limit)]
	// row[j] is the distance between b[:j] and the part of a that has been read.
	var row [limit + 1]int
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			replaced := diagonal
			if a[i] != b[j] {
				replaced++
			}
			diagonal = row[j+1]
			row[j+1] = min(replaced, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
