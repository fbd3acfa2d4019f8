package store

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
}

func (t *Timer) columns() []any {
	return []any{&t.ID, &t.Due, &t.Cron, &t.Zone, &t.Chat, &t.Guest, &t.Reminder, &t.Message}
}

// AddTimer stores a timer and returns its id.
func (tx *Tx) AddTimer(t Timer) int64 {
	_, id := tx.exec("INSERT INTO timers VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", t.Due, t.Cron, t.Zone, t.Chat, t.Guest, t.Reminder, t.Message)
	return id
}

// DueTimers returns up to limit timers that are due, the earliest first.
func (tx *Tx) DueTimers(now Time, limit int) []Timer {
	return all(tx, (*Timer).columns, "SELECT * FROM timers WHERE due <= ? ORDER BY due, id LIMIT ? + 0", now, limit)
}

// Timers returns the next limit timers. With guestChat, they are only those that guests set there.
func (tx *Tx) Timers(guestChat string, limit int) []Timer {
	return all(tx, (*Timer).columns, "SELECT * FROM timers WHERE ?1 = '' OR guest AND chat = ?1 ORDER BY due, id LIMIT ?2", guestChat, limit)
}

// MoveTimer sets when a timer is next due.
func (tx *Tx) MoveTimer(id int64, due Time) {
	tx.exec("UPDATE timers SET due = ? WHERE id = ?", due, id)
}

// DeleteTimer reports whether there was such a timer. With guestChat, it must be one that a guest set there.
func (tx *Tx) DeleteTimer(id int64, guestChat string) bool {
	rows, _ := tx.exec("DELETE FROM timers WHERE id = ?1 AND (?2 = '' OR guest AND chat = ?2)", id, guestChat)
	return rows > 0
}

// Schedules returns when each scheduled handler is next due.
func (tx *Tx) Schedules() map[string]Time {
	schedules := map[string]Time{}
	var handler string
	var due Time
	tx.each("SELECT handler, due FROM schedules", nil, []any{&handler, &due}, func() bool {
		schedules[handler] = due
		return true
	})
	return schedules
}

// SetSchedule stores when a handler is next due. 0 forgets it.
func (tx *Tx) SetSchedule(handler string, due Time) {
	if due == 0 {
		tx.exec("DELETE FROM schedules WHERE handler = ?", handler)
	} else {
		tx.exec("INSERT OR REPLACE INTO schedules VALUES (?, ?)", handler, due)
	}
}
