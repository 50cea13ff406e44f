// Tables fills, searches and sorts maps and slices of numbers and strings.
package main

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"sort"
	"strconv"
)

type point struct {
	name string
	x    int
}

func main() {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{6, 100, 20000} {
		for range 100000 / size {
			ints := count(size, func() int { return random.IntN(size) })
			slices.Sort(ints)
			count(size, func() int32 { return random.Int32N(int32(size)) })
			names := count(size, func() string { return "key" + strconv.Itoa(random.IntN(size)) })
			sort.Strings(names)
			points := count(size, func() point { return point{names[random.IntN(len(names))], random.IntN(2)} })
			sort.Slice(points, func(i, j int) bool { return points[i].name < points[j].name })
			slices.SortStableFunc(points, func(a, b point) int { return cmp.Compare(a.x, b.x) })
		}
	}
}

// count makes n changes to a map, and returns the keys that are left.
func count[K comparable](n int, key func() K) []K {
	counts := make(map[K]int)
	for range n {
		if _, ok := counts[key()]; ok && counts[key()] > 1 {
			delete(counts, key())
		}
		counts[key()]++
	}
	return slices.Collect(maps.Keys(counts))
}
