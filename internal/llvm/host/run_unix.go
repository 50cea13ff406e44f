//go:build unix

package host

// This file runs the compiler and keeps it and us from outliving each other. The compiler gets a process
// group of its own, and a goroutine serves each of its pipes. If an advisor fails or we get a signal, the
// group is stopped. If we are killed outright, a small shell script in the group notices and stops it.

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/mlpolicy/mlpolicy/internal/cache"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

// stopDelay is how long clang may take to remove its files when it is told to stop.
const stopDelay = 2 * time.Second

// running is what a session keeps open while the compiler runs.
type running struct {
	*Session
	channels []*channel // one for each advisor
	tagger   *tagger    // nil unless functions are to get attributes
	folders  descriptors

	serving sync.WaitGroup
	served  chan error // gets the result of each advisor, and of the tagger
}

// run runs clang and answers it until it exits.
func (s *Session) run() error {
	r := &running{Session: s, served: make(chan error, len(s.advisors)+1)}
	defer r.close()
	compiler, err := r.open()
	if err != nil {
		return err
	}
	if s.quiet {
		compiler.Stdout, compiler.Stderr = nil, nil
	}
	// The driver's own children ask the questions, so they must be stopped with it.
	compiler.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	compiler.WaitDelay = stopDelay
	if err := compiler.Start(); err != nil {
		return err
	}

	// Clang takes a while to start, which hides the cost of all that follows.
	if !s.SharesProcess {
		allowRawCalls(len(r.channels))
	}
	r.serve()
	exit, failure := r.wait(compiler)
	r.stopServing()
	for range len(r.served) {
		err := <-r.served
		// A clang that failed may have stopped in the middle of a question.
		cutShort := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.EPIPE)
		if exit == nil || !cutShort {
			failure = cmp.Or(failure, err)
		}
	}
	return cmp.Or(failure, exit)
}

// open makes the channels and the tagger, and returns the process that will use them.
func (r *running) open() (*exec.Cmd, error) {
	for range r.advisors {
		ch := &channel{read: rawRead, write: rawWrite}
		if r.SharesProcess {
			ch.read, ch.write = syscall.Read, syscall.Write
		}
		r.channels = append(r.channels, ch)
		if err := ch.open(); err != nil {
			return nil, fmt.Errorf("cannot make clang's pipes: %w", err)
		}
	}
	dir, err := r.makeFolder()
	if err != nil {
		return nil, err
	}
	dir, err = r.folders.shareFolder(dir)
	if err != nil {
		return nil, err
	}
	var asking, tagging []string
	for _, a := range r.advisors {
		if a.point == llvm.Inline && r.Link != nil {
			tagging = a.flags(dir) // Only the linker, whose functions are tagged, is to ask.
		} else {
			asking = append(asking, a.flags(dir)...)
		}
	}
	if r.tagger != nil {
		tagging = append(tagging, tagFlags(dir)...)
	}
	return r.Compiler.Process(asking, tagging), nil
}

// makeFolder returns the folder of all that clang opens. If that is only the links, one folder in the cache serves every call.
func (r *running) makeFolder() (dir string, err error) {
	pairs := links(r.advisors, r.channels)
	if r.tagFor == nil && r.Link == nil {
		return cache.Get(cache.NewKey("channels", pairs...), func(dir string) error { return writeLinks(dir, pairs) })
	}
	r.tagger, err = newTagger(r.attributes)
	if err != nil {
		return "", err
	}
	return r.tagger.dir, writeLinks(r.tagger.dir, pairs)
}

func (r *running) close() {
	for _, ch := range r.channels {
		ch.close()
	}
	r.folders.close()
	if r.tagger != nil {
		r.tagger.remove()
	}
}

// serve starts a goroutine for each advisor, and one for the tagger.
func (r *running) serve() {
	for i, ch := range r.channels {
		r.serving.Go(func() {
			r.served <- r.advisors[i].serve(ch, ch)
			ch.drain()
		})
	}
	if r.tagger != nil {
		r.serving.Go(func() { r.served <- r.tagger.serve() })
	}
}

// stopServing ends those goroutines, once the compiler has exited.
func (r *running) stopServing() {
	for _, ch := range r.channels {
		ch.end()
	}
	if r.tagger != nil {
		r.tagger.end(r.serving.Wait)
	}
	r.serving.Wait()
}

// wait returns clang's result once it has exited. If we fail first, or get a signal, it stops clang.
func (r *running) wait(compiler *exec.Cmd) (exit, failure error) {
	group := processGroup(compiler.Process.Pid)
	signals := make(chan os.Signal, 1)
	for _, stop := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(stop) {
			signal.Notify(signals, stop)
		}
	}
	defer signal.Stop(signals)

	var temporary []string
	if r.tagger != nil {
		temporary = append(temporary, r.tagger.dir)
	}
	if r.Scores != nil {
		temporary = append(temporary, filepath.Dir(r.Scores.Path))
	}
	dismiss, failure := group.watch(temporary)
	defer dismiss()

	exited := make(chan error, 1)
	go func() { exited <- compiler.Wait() }()
	stop := syscall.SIGTERM
	if failure == nil {
		select {
		case exit = <-exited:
			if exit != nil {
				group.signal(syscall.SIGTERM) // stops any children that it left
			}
			return exit, nil
		case failure = <-r.served: // an advisor ends before the compiler only if it has failed
		case received := <-signals:
			stop = received.(syscall.Signal)
		}
	}
	group.signal(stop)
	kill := time.AfterFunc(stopDelay, func() { group.signal(syscall.SIGKILL) })
	defer kill.Stop()
	exit = <-exited
	group.signal(syscall.SIGTERM)
	return exit, failure
}

type processGroup int

func (g processGroup) signal(s syscall.Signal) { syscall.Kill(-int(g), s) }

// A clang whose host has died spins for ever, and a process that is killed outright can do nothing about it.
// So a shell waits in clang's process group for its input to close. Its arguments are folders to remove then.
const watchdogScript = `trap '' PIPE TERM; read _; echo 'mlpolicy: cc was killed, so clang is being stopped' >&2; kill -s TERM 0; rm -rf "$@"`

// watch makes sure that the group ends if this process does, until dismiss is called.
func (g processGroup) watch(temporary []string) (dismiss func(), err error) {
	watchdog := exec.Command("/bin/sh", append([]string{"-c", watchdogScript, "sh"}, temporary...)...)
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: int(g)}
	watchdog.Stderr = os.Stderr
	_, err = watchdog.StdinPipe()
	if err == nil {
		err = watchdog.Start()
	}
	if err != nil {
		return func() {}, err
	}
	return func() {
		watchdog.Process.Kill()
		watchdog.Wait()
	}, nil
}
