// Rpc makes remote calls to itself, in gob's encoding, on loopback.
package main

import (
	"net"
	"net/rpc"
	"slices"
	"sync"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

// Rows is the service.
type Rows struct{}

// Reverse replies with the rows in the other order.
func (Rows) Reverse(rows []sample.Record, reply *[]sample.Record) error {
	slices.Reverse(rows)
	*reply = rows
	return nil
}

func main() {
	server := rpc.NewServer()
	sample.Check(server.Register(Rows{}))
	listener := sample.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	client := sample.Must(rpc.Dial("tcp", listener.Addr().String()))
	defer client.Close()
	go server.ServeConn(sample.Must(listener.Accept()))

	var callers sync.WaitGroup
	for size := range 10 {
		callers.Go(func() {
			rows := sample.Records(1 + size)
			for range 1000 {
				sample.Check(client.Call("Rows.Reverse", rows, new([]sample.Record)))
			}
		})
	}
	callers.Wait()
}
