package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// catchSignals calls stop at the first signal, so that the command ends in good order. A second one ends the process at once.
func catchSignals(stop func()) {
	signalled, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(signalled, func() {
		release()
		stop()
	})
}
