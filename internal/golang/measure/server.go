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

// addresses are where a server may listen, on loopback.
type addresses struct{ http, smtp string }

// serve starts a server, runs its client and stops it. It returns the client's output, or after an error the server's.
func (w workload) serve(cmd *exec.Cmd) ([]byte, error) {
	at := freeAddresses()
	args, env := w.listen(at)
	cmd.Args = append(cmd.Args, args...)
	cmd.Env = append(cmd.Env, env...)
	var replies, serverLog bytes.Buffer
	cmd.Stdout, cmd.Stderr = &serverLog, &serverLog
	if err := cmd.Start(); err != nil {
		return nil, err
	}

	clientErr := w.client(at, &replies)
	signalErr := cmd.Process.Signal(syscall.SIGHUP)
	waitErr := cmd.Wait()
	if cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGHUP {
		waitErr = nil
	}
	if err := errors.Join(clientErr, signalErr, waitErr); err != nil {
		return serverLog.Bytes(), err
	}
	return replies.Bytes(), nil
}

func freeAddresses() addresses {
	first, second := must(net.Listen("tcp", "127.0.0.1:0")), must(net.Listen("tcp", "127.0.0.1:0"))
	defer first.Close()
	defer second.Close()
	return addresses{first.Addr().String(), second.Addr().String()}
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

// A session sends HTTP requests one after another on one connection, so the server does the same work each time.
// After an error it sends no more.
type session struct {
	address   string
	transport *http.Transport
	err       error
}

func newSession(address string) *session {
	return &session{address: address, transport: &http.Transport{DialContext: dial}}
}

// send returns the body of the reply.
func (s *session) send(method, path, body string) []byte {
	if s.err != nil {
		return nil
	}
	request := must(http.NewRequest(method, "http://"+s.address+path, strings.NewReader(body)))
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		s.err = err
		return nil
	}
	defer response.Body.Close()
	var reply []byte
	reply, s.err = io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		s.err = fmt.Errorf("%s %s: %s: %.200s", method, path, response.Status, reply)
	}
	return reply
}

// close returns the session's first error.
func (s *session) close() error {
	s.transport.CloseIdleConnections()
	return s.err
}
