//go:build unix

package clang

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/mlpolicy/mlpolicy/internal/cache"
)

// How long clang may take to remove its files when it is told to stop.
const stopDelay = 2 * time.Second

// A session is what a call keeps open while clang runs.
type session struct {
	*call
	channels []*channel // one for each advisor
	tagger   *tagger    // nil unless the inliner has to know its callees
	folders  descriptors

	serving sync.WaitGroup
	served  chan error // gets the result of each advisor, and of the tagger
}

// run runs clang and answers it until it exits.
func (c *call) run() error {
	s := &session{call: c, served: make(chan error, len(c.advisors)+1)}
	defer s.close()
	args, err := s.open()
	if err != nil {
		return err
	}
	clang := exec.Command(args[0], args[1:]...)
	clang.Dir, clang.Env = c.dir, c.env
	clang.Stdin, clang.Stdout, clang.Stderr = c.stdin, c.stdout, c.stderr
	// The driver's own children ask the questions, so they must be stopped with it.
	clang.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	clang.WaitDelay = stopDelay
	if err := clang.Start(); err != nil {
		return err
	}

	// Clang takes a while to start, which hides the cost of all that follows.
	if !c.sharesProcess {
		restore := allowRawCalls(len(s.channels))
		defer restore()
	}
	s.serve()
	exit, failure := s.wait(clang)
	s.stopServing()
	for range len(s.served) {
		err := <-s.served
		// A clang that failed may have stopped in the middle of a question.
		cutShort := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.EPIPE)
		if exit == nil || !cutShort {
			failure = cmp.Or(failure, err)
		}
	}
	return cmp.Or(failure, exit)
}

// open makes the channels and the tagger, and returns the command that uses them.
func (s *session) open() (args []string, err error) {
	for range s.advisors {
		ch := &channel{read: rawRead, write: rawWrite}
		if s.sharesProcess {
			ch.read, ch.write = syscall.Read, syscall.Write
		}
		s.channels = append(s.channels, ch)
		if err := ch.open(); err != nil {
			return nil, fmt.Errorf("cannot make clang's pipes: %w", err)
		}
	}
	dir, err := s.makeFolder()
	if err != nil {
		return nil, err
	}
	dir, err = s.folders.shareFolder(dir)
	if err != nil {
		return nil, err
	}
	var asking, tagging []string
	for _, a := range s.advisors {
		asking = append(asking, a.flags(dir)...)
	}
	if s.tagger != nil {
		tagging = tagFlags(dir)
	}
	return s.arguments(asking, tagging), nil
}

// makeFolder returns the folder of all that clang opens. If that is only the links, one folder in the cache serves every call.
func (s *session) makeFolder() (dir string, err error) {
	pairs := links(s.advisors, s.channels)
	if s.tagFor == nil {
		return cache.Get(cache.NewKey("channels", pairs...), func(dir string) error { return writeLinks(dir, pairs) })
	}
	s.tagger, err = newTagger(s.tagFor)
	if err != nil {
		return "", err
	}
	return s.tagger.dir, writeLinks(s.tagger.dir, pairs)
}

func (s *session) close() {
	for _, ch := range s.channels {
		ch.close()
	}
	s.folders.close()
	if s.tagger != nil {
		s.tagger.remove()
	}
}

func (s *session) serve() {
	for i, ch := range s.channels {
		s.serving.Go(func() {
			s.served <- s.advisors[i].serve(ch, ch)
			ch.drain()
		})
	}
	if s.tagger != nil {
		s.serving.Go(func() { s.served <- s.tagger.serve() })
	}
}

func (s *session) stopServing() {
	for _, ch := range s.channels {
		ch.end()
	}
	if s.tagger != nil {
		s.tagger.end(s.serving.Wait)
	}
	s.serving.Wait()
}

// wait returns clang's result once it has exited. If we fail first, or get a signal, it stops clang.
func (s *session) wait(clang *exec.Cmd) (exit, failure error) {
	group := processGroup(clang.Process.Pid)
	signals := make(chan os.Signal, 1)
	for _, stop := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(stop) {
			signal.Notify(signals, stop)
		}
	}
	defer signal.Stop(signals)

	var temporary []string
	if s.tagger != nil {
		temporary = append(temporary, s.tagger.dir)
	}
	dismiss, failure := group.watch(temporary)
	defer dismiss()

	exited := make(chan error, 1)
	go func() { exited <- clang.Wait() }()
	stop := syscall.SIGTERM
	if failure == nil {
		select {
		case exit = <-exited:
			if exit != nil {
				group.signal(syscall.SIGTERM) // whatever the driver left
			}
			return exit, nil
		case failure = <-s.served: // which comes early only with an error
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
