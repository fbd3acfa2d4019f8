package events

import (
	"fmt"

	"mcp-agent/runtime/store"
)

// TimerTask is the type of a scheduled task that is due. It goes to the model, whatever handlers there are.
const TimerTask = "timer.task"

// Task is the data of a TimerTask.
type Task struct {
	ID      int64  `json:"id"`
	Message string `json:"message"`
	// Due is in the timer's zone.
	Due  string `json:"due"`
	Late bool   `json:"late"`
	// Given are the addresses that the owner typed in asking for it.
	Given string `json:"given,omitempty"`
}

// IsTask reports whether the event is a scheduled task, and not a script's of the same type.
func IsTask(event *store.Event) bool { return event.Type == TimerTask && event.Origin == "" }

// ForModel is the task as the model reads it. noReply is the answer that sends nothing.
func (t Task) ForModel(noReply string) string {
	when := "is due now"
	if t.Late {
		when = "is late: it was due " + t.Due
	}
	return fmt.Sprintf("Scheduled task %d %s. Do it, and do not set it again. Your answer goes to the chat; "+
		"if the task calls for no message this time, answer only %s.\n\n%s", t.ID, when, noReply, t.Message)
}
