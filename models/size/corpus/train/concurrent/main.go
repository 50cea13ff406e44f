// Concurrent passes jobs between goroutines, with channels, locks, timers and contexts.
package main

import (
	"bytes"
	"context"
	"sync"
	"time"
)

type (
	job struct {
		ctx   context.Context
		reply chan int
	}
	idKey struct{}
)

var (
	mu      sync.Mutex
	total   int
	seen    sync.Map
	buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
)

func main() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	jobs := make(chan job, 8)
	for range 8 {
		go work(ctx, jobs)
	}
	for round := range 1500 {
		var requests sync.WaitGroup
		for i := range 64 {
			requests.Go(func() { request(context.WithValue(ctx, idKey{}, round+i), jobs) })
		}
		requests.Wait()
	}
}

func request(ctx context.Context, jobs chan<- job) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	reply := make(chan int, 1)
	jobs <- job{ctx, reply}
	select {
	case n := <-reply:
		mu.Lock()
		total = max(total, n)
		mu.Unlock()
	case <-ctx.Done():
	}
}

func work(ctx context.Context, jobs <-chan job) {
	idle := time.NewTimer(time.Millisecond)
	for {
		select {
		case j := <-jobs:
			id := j.ctx.Value(idKey{}).(int)
			seen.LoadOrStore(id, true)
			buffer := buffers.Get().(*bytes.Buffer)
			buffer.Reset()
			buffer.WriteString("done")
			j.reply <- id + buffer.Len()
			buffers.Put(buffer)
		case <-idle.C:
		case <-ctx.Done():
			return
		}
		idle.Reset(time.Millisecond)
	}
}
