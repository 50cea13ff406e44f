// Tcp serves counters to itself over a protocol of lines, on loopback.
package main

import (
	"bufio"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

var (
	mu       sync.Mutex
	counters = make(map[string]int)
)

func main() {
	listener := sample.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	var peers sync.WaitGroup
	for range 16 {
		client := sample.Must(net.Dial("tcp", listener.Addr().String()))
		server := sample.Must(listener.Accept())
		peers.Go(func() { ask(client) })
		peers.Go(func() { serve(server) })
	}
	peers.Wait()
}

func serve(conn net.Conn) {
	defer conn.Close()
	in, out := bufio.NewReader(conn), bufio.NewWriter(conn)
	for {
		sample.Check(conn.SetDeadline(time.Now().Add(time.Minute)))
		line, err := in.ReadString('\n')
		if err != nil {
			return
		}
		words := strings.Fields(line)
		mu.Lock()
		counters[words[1]] += sample.Must(strconv.Atoi(words[2]))
		reply := strconv.Itoa(counters[words[1]])
		mu.Unlock()
		sample.Must(out.WriteString(reply + "\n"))
		if in.Buffered() == 0 {
			sample.Check(out.Flush())
		}
	}
}

func ask(conn net.Conn) {
	defer conn.Close()
	in, out := bufio.NewScanner(conn), bufio.NewWriter(conn)
	for round := range 800 {
		batch := 1 + round%12
		for i := range batch {
			fmt.Fprintf(out, "add key%d %d\n", round*i%5000, i)
		}
		sample.Check(out.Flush())
		for range batch {
			in.Scan()
			sample.Must(strconv.Atoi(in.Text()))
		}
	}
}
