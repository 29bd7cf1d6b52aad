package process

import (
	"os/exec"
	"syscall"
)

// Detach makes a command outlive the terminal that starts it.
func Detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
