package store

import "strings"

// TaskPrefix starts the name of every handler of tasks.
const TaskPrefix = "task "

// Task is the agent's own work in a lane, such as a chat message's download. It is stored as a run with no event (its
// event is 0), so no list of events shows it, and it is deleted when it is done.
type Task struct {
	Lane
	Input JSON
}

// IsTaskHandler reports whether a handler's lanes hold tasks.
func IsTaskHandler(handler string) bool { return strings.HasPrefix(handler, TaskPrefix) }

func (tx *tx) addTask(task Task, now Time) {
	id := tx.addRun(0, Route{Lane: task.Lane, Due: now}, now)
	tx.exec("UPDATE runs SET input = ? WHERE id = ?", task.Input, id)
}

// firstTask returns the task at the front of a lane, if there is one.
func (tx *tx) firstTask(lane Lane) []Work {
	return all(tx, func(w *Work) []any { return []any{&w.Run.ID, &w.Run.Tries, &w.Run.Due, &w.Run.Started, &w.Input} },
		"SELECT id, tries, due, started, input FROM runs WHERE handler = ? AND lane = ? AND finished IS NULL ORDER BY id LIMIT 1", lane.Handler, lane.Key)
}

func (tx *tx) hasTasks(lane Lane) bool {
	return tx.exists("SELECT 1 FROM runs WHERE handler = ? AND lane = ? AND finished IS NULL", lane.Handler, lane.Key)
}

func (tx *tx) deleteTask(run int64) {
	tx.exec("DELETE FROM runs WHERE id = ?", run)
	tx.deleteRecords(run)
}
