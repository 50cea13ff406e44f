// This file runs the programs that are HTTP servers. It starts one on a free port of loopback, and sends it requests
// one after another on one connection, so that the server does the same work each time. Then it tells the server to stop.

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// A server is the part of a workload that says what to ask of an HTTP server.
type server struct {
	listen   func(address string) []string // returns the arguments that put the server at an address
	rounds   int                           // how often each request is sent
	requests []string                      // each a format for fill: the method, the path and any JSON body, with spaces between
}

// run returns the bodies of the replies, or after an error the server's own output.
func (s *server) run(cmd *exec.Cmd) ([]byte, error) {
	address := freeAddress()
	cmd.Args = append(cmd.Args, s.listen(address)...)
	var replies, serverLog bytes.Buffer
	cmd.Stdout, cmd.Stderr = &serverLog, &serverLog
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	clientErr := s.visit(address, &replies)
	signalErr := cmd.Process.Signal(syscall.SIGTERM)
	if err := errors.Join(clientErr, signalErr, cmd.Wait()); err != nil {
		return serverLog.Bytes(), err
	}
	return replies.Bytes(), nil
}

func (s *server) visit(address string, replies io.Writer) error {
	transport := &http.Transport{DialContext: dial, DisableCompression: true}
	defer transport.CloseIdleConnections()
	for round := range s.rounds {
		for _, format := range s.requests {
			if err := send(transport, address, fill(format, round, s.rounds), replies); err != nil {
				return err
			}
		}
	}
	return nil
}

func send(transport *http.Transport, address, line string, reply io.Writer) error {
	method, rest, _ := strings.Cut(line, " ")
	path, body, _ := strings.Cut(rest, " ")
	request := must(http.NewRequest(method, "http://"+address+path, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	// A server may echo the addresses of both ends, whose ports change from run to run. These two stand in for them.
	request.Host = "localhost"
	request.Header.Set("X-Forwarded-For", "127.0.0.1")

	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", line, response.Status)
	}
	_, err = io.Copy(reply, response.Body)
	return err
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

// dial connects to a server that may still be starting.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	const patience, pause = 20 * time.Second, 5 * time.Millisecond
	deadline := time.Now().Add(patience)
	for {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil || time.Now().After(deadline) {
			return conn, err
		}
		time.Sleep(pause)
	}
}
