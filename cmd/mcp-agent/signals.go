package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// briefTime is within what a person takes for the start of a process, during which a signal simply ends it.
const briefTime = 20 * time.Millisecond

// brief annotates a command that is often over within briefTime.
var brief = map[string]string{"brief": "yes"}

// catchSignals has the first signal stop the command in good order. A second one ends the process at once.
// Catching starts three threads, which is a fifteenth of a brief command's time, so there it is put off.
func catchSignals(command *cobra.Command, stop func()) {
	catch := func() {
		signalled, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		context.AfterFunc(signalled, func() {
			release()
			stop()
		})
	}
	if command.Annotations["brief"] != "" {
		time.AfterFunc(briefTime, catch)
	} else {
		catch()
	}
}
