// Garbage keeps replacing parts of a large live heap, which keeps the allocator and the collector busy.
package main

import (
	"math/rand/v2"
	"strconv"
	"sync"
)

type node struct {
	name     string
	value    any
	data     []byte
	children []*node
}

func tree(random *rand.Rand, depth int) *node {
	n := &node{name: "node " + strconv.Itoa(random.IntN(1000)), value: random.Int()}
	if depth == 0 {
		n.data = make([]byte, random.IntN(4<<random.IntN(10)))
		return n
	}
	for range 1 + random.IntN(4) {
		n.children = append(n.children, tree(random, depth-1))
	}
	return n
}

func main() {
	var workers sync.WaitGroup
	for seed := range uint64(4) {
		workers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 1))
			live := make([]*node, 100)
			for range 1000 {
				live[random.IntN(len(live))] = tree(random, 5)
			}
		})
	}
	workers.Wait()
}
