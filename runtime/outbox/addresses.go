package outbox

import (
	"fmt"
	"slices"
	"strings"
)

// Declare names the terminals that the agent would have, for a rehearsal, which attaches none.
func (o *Outbox) Declare(names []string) {
	o.declared.Store(&names)
}

// Names lists the terminals. complete is false in a process that does not know them all.
func (o *Outbox) Names() (names []string, complete bool) {
	if declared := o.declared.Load(); declared != nil {
		return *declared, true
	}
	for _, terminal := range o.all() {
		names = append(names, terminal.Name)
	}
	return names, o.Working()
}

// CheckAddress refuses a chat whose terminal is not among the Names.
func (o *Outbox) CheckAddress(to string) error {
	if names, _ := o.Names(); !slices.Contains(names, TerminalOf(to)) {
		return fmt.Errorf("cannot send to %q; give an event's chat, or one of the terminals and channels: %s", to, strings.Join(names, ", "))
	}
	return nil
}
