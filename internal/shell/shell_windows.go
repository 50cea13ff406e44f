package shell

// On Windows, a user's command runs under cmd, and taskkill stops its whole tree of processes.

import (
	"context"
	"os/exec"
	"strconv"
	"syscall"
)

// Command returns a command line to run. When ctx ends, it is killed along with all that it has started.
func Command(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd /s /c "` + line + `"`} // cmd has its own rules for quotes
	cmd.Cancel = func() error { return exec.Command("taskkill", "/t", "/f", "/pid", strconv.Itoa(cmd.Process.Pid)).Run() }
	return cmd
}

// Variable returns how a command line refers to an environment variable.
func Variable(name string) string { return "%" + name + "%" }
