//go:build unix

package process

import (
	"os/exec"
	"syscall"
)

// Detach makes a command outlive the terminal that starts it.
func Detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
