// Package process runs servers that never outlive the program that started them.
package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// Process is a running child, whose output goes to a log file.
type Process struct {
	name, log string
	cmd       *exec.Cmd
	done      chan struct{}
}

// Start runs a program in dir, with no environment but env. It logs to <name>.log there.
func Start(dir, path string, env []string, args ...string) (*Process, error) {
	name := filepath.Base(path)
	p := &Process{name: name, log: filepath.Join(dir, name+".log"), cmd: exec.Command(path, args...), done: make(chan struct{})}
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = dir, append([]string{}, env...), log, log

	started := make(chan error)
	go func() {
		// Linux ties a child to the thread that started it, so that thread must stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		untie, err := startTied(p.cmd)
		started <- err
		if err == nil {
			_ = p.cmd.Wait()
			untie()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	return p, nil
}

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Kill ends the process and waits for it. A nil process is already ended.
func (p *Process) Kill() {
	if p != nil {
		_ = p.cmd.Process.Kill()
		<-p.done
	}
}

// Failure describes a process that has ended by itself.
func (p *Process) Failure() error {
	return fmt.Errorf("%s ended (%s); its log ends with:\n%s", p.name, p.cmd.ProcessState, Tail(p.log))
}

// Tail returns the last lines of a log.
func Tail(file string) string {
	text, _ := os.ReadFile(file)
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return "  " + strings.Join(lines[max(0, len(lines)-6):], "\n  ")
}
