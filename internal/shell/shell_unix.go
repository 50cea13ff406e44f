//go:build unix

package shell

// On Unix, a user's command runs under sh in a process group of its own, so that one signal reaches all of it.

import (
	"context"
	"os/exec"
	"syscall"
)

// Command returns a command line to run. When ctx ends, it is killed along with all that it has started.
func Command(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// Variable returns how a command line refers to an environment variable.
func Variable(name string) string { return "$" + name }
