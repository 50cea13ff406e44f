package clang

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/cache"
	"github.com/mlpolicy/mlpolicy/policies/llvm"
)

var errNoProtocol = errors.New("does not speak LLVM's pipe protocol, as clang 19 and 22 do")

// Any heuristic inlines this call.
const probeSource = "static int g(int x) { return x + 1; } int f(int x) { return g(x); }\n"

// probe reports whether a compiler has clang 19's way of sending its default. It tries once
// for each compiler, since vendors number their versions as they please.
func probe(of *command) (overwrites bool, err error) {
	answer, err := cache.Bytes(cache.NewKey("clang", of.identity()...), func() ([]byte, error) {
		overwrites, err := compileProbe(of)
		return strconv.AppendBool(nil, overwrites), err
	})
	return string(answer) == "true", err
}

// identity describes the compiler and its launchers, so that it changes when one of them is upgraded.
func (c *command) identity() []string {
	identity := slices.Clone(c.prefix)
	for _, word := range c.prefix {
		path, _ := exec.LookPath(word)
		info, err := os.Stat(path)
		if err == nil {
			identity = append(identity, fmt.Sprint(path, info.Size(), info.ModTime().UnixNano()))
		}
	}
	return identity
}

func compileProbe(of *command) (overwrites bool, err error) {
	var seen probedDefault
	var messages bytes.Buffer
	command := &command{prefix: of.prefix, args: strings.Fields("--driver-mode=gcc -w -fno-crash-diagnostics -Oz -S -o - -x c -")}
	c := &call{
		command:  command,
		advisors: []*advisor{{point: llvm.Inline, policy: heuristic, command: command, defaults: &seen}},
		stdin:    strings.NewReader(probeSource),
		stderr:   &messages,
	}
	err = c.run()
	_, failed := errors.AsType[*exec.ExitError](err)
	if failed || err == nil && !seen.asked {
		complaint, _, _ := strings.Cut(messages.String(), "\n")
		return false, fmt.Errorf("%s %w\n\t%s", strings.Join(of.prefix, " "), errNoProtocol, complaint)
	}
	return seen.overwrites, err
}

// probedDefault notes where the first question has the heuristic's yes.
type probedDefault struct {
	sentDefault
	asked, overwrites bool
}

func (p *probedDefault) row(sent []byte) ([]byte, error) {
	if !p.asked {
		p.asked, p.overwrites = true, word(sent, p.last) == 0
	}
	return sent, nil
}
