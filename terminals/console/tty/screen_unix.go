//go:build unix

package tty

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// stopWait ends the wait for a stop that never comes, as when no shell controls the job.
const stopWait = 200 * time.Millisecond

func enableSequences(*os.File) bool { return true }

func reportResizes(to chan<- os.Signal) { signal.Notify(to, syscall.SIGWINCH) }

// Suspend hands the terminal back to the shell, and returns when the job is continued.
func (s *Screen) Suspend() error {
	s.Close()
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	if syscall.Kill(0, syscall.SIGTSTP) == nil { // to this job's processes, as the terminal would send it
		select {
		case <-continued:
		case <-time.After(stopWait):
		}
	}
	return s.enter()
}
