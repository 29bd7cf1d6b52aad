//go:build !linux

package process

import (
	"fmt"
	"os/exec"
	"strconv"
)

// startTied leaves a shell reading a pipe. The pipe closes with no line on it
// only when this program has died, and then the shell ends the child.
func startTied(cmd *exec.Cmd) (untie func(), err error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	guard := exec.Command("sh", "-c", `trap "" INT TERM; read -r _ || kill -9 "$0"`, strconv.Itoa(cmd.Process.Pid))
	pipe, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return nil, err
	}
	return func() {
		fmt.Fprintln(pipe)
		_ = guard.Wait()
	}, nil
}
