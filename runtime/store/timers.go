package store

import "context"

// Timer is what time.set_timer sets.
type Timer struct {
	ID  int64 `json:"id"`
	Due Time  `json:"due"`
	// Cron is empty for a timer that fires once.
	Cron string `json:"cron,omitempty"`
	Zone string `json:"timezone,omitempty"`
	// Chat is where it was set, and Guest whether by someone other than the owner.
	Chat  string `json:"chat,omitempty"`
	Guest bool   `json:"-"`
	// Reminder sends the message to the chat. Otherwise the timer is an event.
	Reminder bool   `json:"reminder"`
	Message  string `json:"message"`
	// Task has the model carry the message out. Given are the addresses that the owner typed in asking for that.
	Task  bool   `json:"run,omitempty"`
	Given string `json:"-"`
}

func (t *Timer) columns() []any {
	return []any{&t.ID, &t.Due, &t.Cron, &t.Zone, &t.Chat, &t.Guest, &t.Reminder, &t.Message, &t.Task, &t.Given}
}

// AddTimer durably stores a timer and returns its id.
func (s *Store) AddTimer(ctx context.Context, t Timer) (id int64, err error) {
	err = s.writeDurably(ctx, func(tx *tx) {
		id = tx.insert("INSERT INTO timers (due, cron, zone, chat, guest, reminder, message, task, given) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
			t.Due, t.Cron, t.Zone, t.Chat, t.Guest, t.Reminder, t.Message, t.Task, t.Given)
	})
	return id, err
}

// DueTimers returns a page of the timers that are due, the earliest first.
func (s *Store) DueTimers(ctx context.Context, now Time) ([]Timer, error) {
	return query(ctx, s, func(tx *tx) []Timer {
		return all(tx, (*Timer).columns, "SELECT * FROM timers WHERE due <= ? ORDER BY due, id LIMIT ?", now, pageRows)
	})
}

// Timers returns the next limit timers. With guestChat, they are only those that guests set there.
func (s *Store) Timers(ctx context.Context, guestChat string, limit int) ([]Timer, error) {
	return query(ctx, s, func(tx *tx) []Timer {
		return all(tx, (*Timer).columns, "SELECT * FROM timers WHERE ?1 = '' OR guest AND chat = ?1 ORDER BY due, id LIMIT ?2", guestChat, limit)
	})
}

// RepeatingTimers returns those that have a cron line.
func (s *Store) RepeatingTimers(ctx context.Context) ([]Timer, error) {
	return query(ctx, s, func(tx *tx) []Timer { return all(tx, (*Timer).columns, "SELECT * FROM timers WHERE cron != ''") })
}

// DeleteTimer durably cancels a timer, and reports whether there was one. With guestChat, it must be one that a guest set there.
func (s *Store) DeleteTimer(ctx context.Context, id int64, guestChat string) (found bool, err error) {
	err = s.writeDurably(ctx, func(tx *tx) {
		found = tx.exec("DELETE FROM timers WHERE id = ?1 AND (?2 = '' OR guest AND chat = ?2)", id, guestChat) > 0
	})
	return found, err
}

// TimerFiring is what a due timer gives: an Event or a Message. With neither, it only moves.
type TimerFiring struct {
	Timer Timer
	// Next is when it is due again, or 0.
	Next    Time
	Event   *RoutedEvent
	Message *OutboxMessage
}

// FireTimers fires each timer that is still as it was read, so that none fires twice.
func (s *Store) FireTimers(ctx context.Context, firings []TimerFiring, now Time) error {
	return s.write(ctx, func(tx *tx) {
		for _, f := range firings {
			if tx.exec("UPDATE timers SET due = ? WHERE id = ? AND due = ?", f.Next, f.Timer.ID, f.Timer.Due) == 0 {
				continue
			}
			if f.Next == 0 {
				tx.exec("DELETE FROM timers WHERE id = ?", f.Timer.ID)
			}
			if f.Event != nil && !tx.stillAtTask(f) {
				tx.addEvent(f.Event, now)
			}
			if f.Message != nil {
				tx.addOutboxMessage(*f.Message)
			}
		}
	})
}

// stillAtTask keeps a repeating task from piling up while the model is down or the day's budget is spent.
func (tx *tx) stillAtTask(f TimerFiring) bool {
	return f.Timer.Task && len(f.Event.Routes) > 0 && tx.laneBusy(f.Event.Routes[0].Lane)
}

// Schedules returns when each scheduled handler is next due.
func (s *Store) Schedules(ctx context.Context) (map[string]Time, error) {
	return query(ctx, s, (*tx).schedules)
}

func (tx *tx) schedules() map[string]Time {
	schedules := map[string]Time{}
	var name string
	var due int64
	tx.each("SELECT handler, due FROM schedules", nil, []any{&name, &due}, func() bool {
		schedules[name] = Time(due)
		return true
	})
	return schedules
}

// ScheduleStep moves a schedule's due time. A From of 0 adds the schedule, and a To of 0 removes it.
type ScheduleStep struct {
	Name     string
	From, To Time
	// Tick, if set, is added unless its one lane is still busy, so that ticks never pile up.
	Tick *RoutedEvent
}

// StepSchedules takes each step whose schedule is still due at From, so that no instant ticks twice.
func (s *Store) StepSchedules(ctx context.Context, steps []ScheduleStep, now Time) error {
	return s.write(ctx, func(tx *tx) {
		for _, step := range steps {
			switch {
			case step.From == 0:
				tx.exec("INSERT INTO schedules VALUES (?, ?) ON CONFLICT DO NOTHING", step.Name, step.To)
			case step.To == 0:
				tx.exec("DELETE FROM schedules WHERE handler = ?", step.Name)
			case tx.exec("UPDATE schedules SET due = ? WHERE handler = ? AND due = ?", int64(step.To), step.Name, int64(step.From)) > 0 && step.Tick != nil:
				if !tx.laneBusy(step.Tick.Routes[0].Lane) {
					tx.addEvent(step.Tick, now)
				}
			}
		}
	})
}
