package tty

import (
	"os"

	"golang.org/x/sys/windows"
)

// enableSequences fails on a console too old for them.
func enableSequences(out *os.File) bool {
	var mode uint32
	handle := windows.Handle(out.Fd())
	return windows.GetConsoleMode(handle, &mode) == nil &&
		windows.SetConsoleMode(handle, mode|windows.ENABLE_PROCESSED_OUTPUT|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}

// reportResizes has no signal to go by. The next key or output draws at the new size.
func reportResizes(chan<- os.Signal) {}

// Suspend does nothing: Windows has no job control.
func (s *Screen) Suspend() error { return nil }
