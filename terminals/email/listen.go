package email

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/emersion/go-imap/v2"

	"mcp-agent/terminals/channel"
)

const (
	// movedAge tells a mail that was moved into the inbox from one that has just arrived. Both get a new UID, and
	// within this age the store still knows a repeat.
	movedAge = 48 * time.Hour
	// longestHold is how long one undecided mail keeps the later ones waiting.
	longestHold = time.Hour
)

// cursor is the place in the inbox: every mail up to UID has been dealt with, and the latest of them arrived at Arrived.
type cursor struct {
	Validity uint32
	UID      imap.UID
	Arrived  time.Time
	// Checked is a time, by our clock, before which every mail had been dealt with.
	Checked time.Time
}

// hold is the mail that is undecided, which one connection passes on to the next.
type hold struct {
	uid   imap.UID
	since time.Time
}

// undecided is a failure to judge one mail, which a later try may not have.
type undecided struct{ error }

// Listen takes what has arrived since the stored cursor, and then each mail as it comes.
func (a *account) Listen(ctx context.Context) error {
	in, err := a.openInbox(ctx)
	if err != nil {
		return err
	}
	defer in.close()
	at, err := a.findPlace(ctx, in)
	for err == nil {
		if err = a.catchUp(ctx, in, &at); err == nil {
			err = in.wait()
		}
	}
	return fmt.Errorf("reading from %s: %s", a.imap.host, a.excerpt(err))
}

func (a *account) findPlace(ctx context.Context, in *inbox) (cursor, error) {
	var at *cursor
	if err := a.channel.State(ctx, channel.CursorState, &at); err != nil {
		return cursor{}, err
	}
	switch {
	case at == nil: // what is there at the first start was not written to the agent
		last, err := in.newest()
		if err != nil {
			return cursor{}, err
		}
		at = &cursor{in.validity, last.uid, last.arrived.Add(time.Second), time.Now()}
		slog.Info("mail is read from now on", "channel", a.channel.Name)
	case at.Validity != in.validity:
		entries, err := in.list(0)
		if err != nil {
			return cursor{}, err
		}
		slog.Info("the server has renumbered the inbox", "channel", a.channel.Name)
		at, a.held = &cursor{in.validity, lastHandled(entries, at.Arrived), at.Arrived, at.Checked}, hold{}
	default:
		return *at, nil
	}
	return *at, a.channel.Take(at)
}

// lastHandled finds the place in a renumbered inbox: before the first mail that arrived later than the last one that
// was dealt with. Those of the very same second are read again, if the store can still tell the repeats among them.
func lastHandled(entries []entry, arrived time.Time) (last imap.UID) {
	for _, e := range entries {
		if e.arrived.After(arrived) || e.arrived.Equal(arrived) && time.Since(arrived) < movedAge {
			break
		}
		last = e.uid
	}
	return last
}

func (a *account) catchUp(ctx context.Context, in *inbox, at *cursor) error {
	began := time.Now()
	entries, err := in.list(at.UID)
	if err != nil {
		return err
	}
	for i, e := range entries {
		var messages []channel.Message
		if at.Checked.Sub(e.arrived) > movedAge {
			slog.Info("a mail was ignored", "channel", a.channel.Name, "reason", "it is an old one that was moved into the inbox")
		} else if messages, err = a.receive(ctx, in, e); err != nil && !a.givesUp(e, err) {
			return err
		}
		// A date in the future would make every later mail look old.
		if at.UID = e.uid; e.arrived.After(at.Arrived) && time.Until(e.arrived) < mostAhead {
			at.Arrived = e.arrived
		}
		last := i == len(entries)-1
		if last {
			at.Checked = began
		}
		if len(messages) > 0 || last {
			if err := a.channel.Take(at, messages...); err != nil {
				return err
			}
		}
	}
	at.Checked = began
	return nil
}

// givesUp reports whether a mail has been undecided for so long that the others must go on without it.
func (a *account) givesUp(e entry, err error) bool {
	if _, ok := errors.AsType[undecided](err); !ok {
		return false
	}
	if a.held.uid != e.uid {
		a.held = hold{e.uid, time.Now()}
	}
	if time.Since(a.held.since) < longestHold {
		return false
	}
	slog.Warn("a mail was skipped after an hour of tries", "channel", a.channel.Name, "arrived", e.arrived, "error", a.excerpt(err))
	return true
}
