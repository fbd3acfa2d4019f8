//go:build wasip1

package agent

import (
	"encoding/json"
	"fmt"
)

// Event is something that has happened, with data of the type T.
type Event[T any] struct {
	ID      json.RawMessage   `json:"id"`
	Type    string            `json:"type"`
	Time    string            `json:"time"`
	Data    T                 `json:"data"`
	Headers map[string]string `json:"headers"`
	Query   map[string]any    `json:"query"`
	Files   []Upload          `json:"files"`
	Chat    string            `json:"chat"`
	Sender  string            `json:"sender"`
	Owner   bool              `json:"owner"`
}

// Upload is a file of a webhook's multipart body.
type Upload struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Size int64  `json:"size"`
	Path string `json:"path"`
}

// File is one that is new or changed. Its Path starts at the agent folder.
type File struct {
	Path     string `json:"path"`
	Size     int64  `json:"size"`
	Modified string `json:"modified"`
}

// Handler is a registered handler.
type Handler struct {
	subscription map[string]any
	run          func(input []byte) ([]byte, error)
}

var handlers []*Handler

// On handles the events whose type matches a pattern, in which * matches anything.
func On[T, R any](pattern string, run func(Event[T]) (R, error)) *Handler {
	return subscribe(map[string]any{"on": pattern}, run)
}

// OnBatch is On for all the events of a window, such as "1m", at once.
func OnBatch[T, R any](pattern, window string, run func([]Event[T]) (R, error)) *Handler {
	return subscribe(map[string]any{"on": pattern, "batch": window}, run)
}

// Every runs on a schedule: a cron line, or a duration such as "10m".
func Every(schedule string, run func() error) *Handler {
	return subscribe(map[string]any{"every": schedule}, func(json.RawMessage) (any, error) { return nil, run() })
}

// Watch handles each new or changed file that matches a glob, such as "inbox/*.csv", and that the plugin may read.
func Watch[R any](glob string, run func(Event[File]) (R, error)) *Handler {
	return subscribe(map[string]any{"watch": glob}, run)
}

// Settle is how long a watched file must stay as it is, such as "10s".
func (h *Handler) Settle(duration string) { h.subscription["settle"] = duration }

// Respond has the sender of a webhook wait for the result, at most for a time such as "3s".
func (h *Handler) Respond(within string) *Handler {
	h.subscription["respond"] = map[string]string{"within": within}
	return h
}

// Retry has a run that fails tried again, first after a duration such as "10s", which then doubles.
func (h *Handler) Retry(times int, backoff string) *Handler {
	h.subscription["retry"] = map[string]any{"times": times, "backoff": backoff}
	return h
}

// Key names a path into the event, such as "data.name". Events with the same value there are handled in order,
// and the others in parallel.
func (h *Handler) Key(path string) { h.subscription["key"] = path }

func subscribe[In, R any](subscription map[string]any, run func(In) (R, error)) *Handler {
	handler := &Handler{subscription, func(encoded []byte) ([]byte, error) {
		input, err := decode[In](encoded)
		if err != nil {
			return nil, fmt.Errorf("the event does not fit the handler's type: %w", err)
		}
		result, err := run(input)
		if err != nil {
			return nil, err
		}
		return encode(result)
	}}
	handlers = append(handlers, handler)
	return handler
}

// ListSubscriptions is for the host to call.
//
//go:wasmexport subscriptions
func ListSubscriptions() int32 {
	return Serve(func([]byte) ([]byte, error) {
		list := []map[string]any{}
		for _, handler := range handlers {
			list = append(list, handler.subscription)
		}
		return json.Marshal(list)
	})
}

// RunHandler is for the host to call.
//
//go:wasmexport on_event
func RunHandler() int32 {
	return Serve(func(input []byte) ([]byte, error) {
		index, err := Call[int]("handler")
		if err != nil {
			return nil, err
		}
		return handlers[index].run(input)
	})
}
