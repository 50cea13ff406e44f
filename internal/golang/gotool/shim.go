package gotool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// shimFlag is the first argument when the go command runs this program as its -toolexec.
const shimFlag = "-mlpolicy.shim"

// The go command runs hundreds of tools in a build, so the shim takes over before
// main, with the model already checked and the rest of the program not yet initialized.
func init() {
	if len(os.Args) < 7 || os.Args[1] != shimFlag {
		return
	}
	s := setup{dir: os.Args[2], id: os.Args[3], variant: os.Args[4]}
	os.Setenv("MLPOLICY_CACHE", filepath.Dir(s.dir)) // a relative one would move with go -C
	n, err := strconv.Atoi(os.Args[5])
	if rest := os.Args[6:]; err == nil && 0 <= n && n < len(rest) {
		err = s.runTool(rest[:n], rest[n:])
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "mlpolicy:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// toolexecFlag returns the flag that makes the go command use s.
// Chain is the user's own -toolexec, if any.
func (s setup) toolexecFlag(chain []string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	words, err := joinWords(append([]string{self, shimFlag, s.dir, s.id, s.variant, strconv.Itoa(len(chain))}, chain...))
	return "-toolexec=" + words, err
}

// RunTool does the work of a -toolexec program: args are a tool's path and its arguments.
// It may replace this process.
func (p *Policy) RunTool(args []string) error { return p.runTool(nil, args) }

// IsCompiler reports whether a tool is one that a policy replaces.
func IsCompiler(tool string) bool {
	// A compiler in the cache means that an outer mlpolicy has already made the swap.
	return filepath.Base(tool) == exe("compile") && !strings.HasPrefix(filepath.Base(filepath.Dir(tool)), compilerKind+"-")
}

func (s setup) runTool(chain, args []string) error {
	if !IsCompiler(args[0]) {
		return RunStock(slices.Concat(chain, args))
	}
	t, err := findToolchain(args[0])
	if err != nil {
		return err
	}
	patched, err := t.compiler(s, Quiet)
	if err != nil {
		return err
	}
	settings, err := os.ReadFile(filepath.Join(s.dir, wire.SetupFile))
	if err != nil {
		return err
	}
	os.Setenv(wire.SetupVariable, s.dir)
	os.Setenv(wire.SettingsVariable, fmt.Sprintf(`%s,"HeatFile":%q}`, settings[:len(settings)-1], filepath.Join(s.dir, "heat")))
	command := slices.Concat(chain, []string{patched}, args[1:])
	if slices.Equal(args[1:], []string{"-V=full"}) {
		return s.printVersion(command)
	}
	return RunStock(command)
}

// printVersion adds the policy to the line by which Go's build cache knows the compiler.
func (s setup) printVersion(args []string) error {
	line, err := Output(exec.Command(args[0], args[1:]...))
	if err != nil {
		return err
	}
	_, err = fmt.Println(strings.TrimSpace(string(line)), s.id)
	return err
}

// RunStock runs a command as it is. It may replace this process.
func RunStock(args []string) error { return Exec(exec.Command(args[0], args[1:]...)) }

// Exec replaces this process with cmd, which thus gets its signals and gives its exit code.
// On Windows it is [Run].
func Exec(cmd *exec.Cmd) error {
	if runtime.GOOS == "windows" || cmd.Err != nil {
		return Run(cmd)
	}
	err := syscall.Exec(cmd.Path, cmd.Args, cmd.Environ())
	return &fs.PathError{Op: "exec", Path: cmd.Path, Err: err}
}

// Run runs cmd on this process's standard streams, and passes signals on to it.
func Run(cmd *exec.Cmd) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		return err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case sig := <-signals:
			cmd.Process.Signal(sig)
		case err := <-done:
			return err
		}
	}
}
