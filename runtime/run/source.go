package run

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/store"
)

// Source is a set of handlers that are loaded and replaced together: the policy, or one plugin.
type Source struct {
	// Name is "" for the policy and "plugin.NAME" for a plugin. A plugin's state is kept under it,
	// and the events that it emits get it as their prefix.
	Name          string
	Subscriptions []Subscription
	// Grants confine a plugin. They are nil for the policy.
	Grants *Grants
	// Concurrent is set if a handler can have several calls in flight. Handle then calls Job.Idle.
	Concurrent bool
	// Tool is set when Transact serves a JavaScript tool. One that is ReadOnly can change nothing by itself.
	Tool, ReadOnly bool
	// Channels are the policy's. Arrival readies what a run has received for its commit, and is nil in a replay.
	Channels []Channel
	Arrival  func(Received) store.Arrival
	// Handle runs one handler and returns its result as JSON. It is called from many lanes at once.
	// If the handler lets a host call's error through, the error that Handle returns wraps it.
	Handle HandleFunc
	// Code is nil if its handlers cannot wait.
	Code *Code
}

// HandleFunc is Source.Handle.
type HandleFunc func(context.Context, Job) (json.RawMessage, error)

// Code lets a run that has waited finish on the version that it began on.
type Code struct {
	// Hash names this version. Read returns what is stored of it, which must hold no secret.
	Hash string
	Read func() ([]byte, error)
	// Load returns the Handle of any version, given what its Read gave. That runs under today's settings and grants.
	Load func(ctx context.Context, code []byte, subscriptions []Subscription) (HandleFunc, error)
}

// Subscription is one handler. Exactly one of On, Every, Watch and Otherwise is set.
type Subscription struct {
	// Name tells apart handlers with the same pattern or schedule.
	Name string `json:"name,omitempty"`
	// On is a glob on the event's type.
	On string `json:"on,omitempty"`
	// Key is a path into the event, such as "data.service". Its value names the lane.
	Key string `json:"key,omitempty"`
	// Batch is how long events gather, counted from the first.
	Batch Duration `json:"batch,omitempty"`
	// Respond has the sender of a webhook wait for the result.
	Respond Respond `json:"respond,omitzero"`
	// Every is a cron line or a duration.
	Every    string    `json:"every,omitempty"`
	Grace    *Duration `json:"grace,omitempty"`
	Timezone string    `json:"timezone,omitempty"`
	// Watch is a glob on files under the agent folder. Settle is how long one must stay as it is.
	Watch  string    `json:"watch,omitempty"`
	Settle *Duration `json:"settle,omitempty"`
	// Retry replaces the usual three tries.
	Retry *Retry `json:"retry,omitempty"`
	// Otherwise takes the outside events that nothing else matched.
	Otherwise bool `json:"otherwise,omitempty"`
}

// Grants are what a plugin may do beyond its own state, schedules and events, and replies to those.
type Grants struct {
	// Tools and Events are globs. The events webhook.NAME…, command.NAME and plugin.NAME.… need no grant.
	Tools, Events []string
	Send, Model   bool
	// Read are the folders and files that it may read, and so watch.
	Read []string
}

// Job is one run of one handler.
type Job struct {
	// Handler is the index of its Subscription in the Source.
	Handler int
	// Input is the event as JSON, or an array of them for a handler with a batch.
	Input json.RawMessage
	// Alone asks for a worker of its own, because the last one died while it held other jobs.
	Alone bool
	// Host serves the host API. args is a JSON array, and the answer is JSON:
	//
	//	state.get [key]   state.set [key, value, {ttl}?]   state.delete [key]   state.keys [prefix?]
	//	emit [type, data?, {delay, key}?]   cancel [key]   send [text, {to}?]   reply [text, eventID?]
	//	tools.call ["server.tool", args?]   agent.run [prompt, options?]   agent.handle [event?, {session}?]
	//	sleep [duration or time]   waitFor [patterns, {match, timeout}]   ask [text, {choices, timeout, to}?]
	//
	// response [] says that the result will be a Response.
	// A Concurrent guest collects its waits, and once it has nothing else to do calls wait [[number, name, args]…],
	// which answers {number, value} or {number, error}. Any wait may return ErrSleeping.
	// A key that is not set gives an empty answer. It is safe for concurrent use until Handle returns.
	Host func(ctx context.Context, call string, args []byte) ([]byte, error)
	// ReadAhead has state as it was when the run was claimed, as JSON or "" for a key that is not set. Until the guest
	// first waits or writes the key, it may answer state.get from here, and then calls NoteRead before its next call.
	ReadAhead map[string]string
	NoteRead  func(key string)
	// Record runs a fetch under the contract: a repeated run gets the recorded answer, and one that acts (is not a
	// GET or HEAD) never happens twice. args identify the request and answer is its result, both as JSON.
	Record func(args []byte, acts bool, fetch func(context.Context) (answer []byte, err error)) ([]byte, error)
	// RecordBlocking is Record for an act during which a Concurrent guest does nothing else, such as writing a file.
	// Idle does not count it.
	RecordBlocking func(name string, args []byte, act func() (answer []byte, err error)) ([]byte, error)
	// Numbered may be nil. It returns the Job through which to make the second or a later call with the same arguments,
	// for a guest that counts them itself. Otherwise they are counted as they arrive, which side by side is in any order.
	Numbered func(number int) Job
	// Memo is what an earlier try gave to KeepMemo, which stores it with the records. A guest keeps its clock, its
	// randomness and the order of its answers there, so that a repeat makes the same calls.
	Memo     json.RawMessage
	KeepMemo func(json.RawMessage)
	// Woken is how many of the run's waits have ended. The guest goes through those again before it does anything new.
	Woken int
	// Repeat is set when an earlier attempt of the run has acted.
	Repeat bool
	// Idle may be nil. In a Repeat, it is called each time that the guest is about to wait with no timer that could
	// wake it. Of the calls tools.call, fetch, agent.run and agent.handle, begun is how many the guest has made, and
	// answered how many answers it has consumed. It may arrive before the calls that it counts, and must not block.
	Idle func(begun, answered int)
	// AwaitHeld may be nil. It is for a Repeat whose guest keeps answers or timers back until another answer has come.
	// It returns nil once every call that the guest has begun and not received is a new act, which waits for the recorded
	// ones. The guest must then go on without that answer.
	AwaitHeld func(ctx context.Context, begun, received int) error
	// Pause, which may be nil, stops the run's time limit while the guest waits for other runs to free memory.
	Pause func() (resume func())
	// Abort ends the calls in flight, which otherwise outlast the guest. The run then fails with the cause.
	Abort func(cause error)
}

// ErrNeighbour is what Handle wraps when its worker died with other jobs on it.
// The run is repeated with Job.Alone and loses no try.
var ErrNeighbour = errors.New("the worker died while it held several runs")

// Duration reads from JSON as seconds or as a string such as "10m".
type Duration time.Duration

// MarshalJSON writes seconds.
func (d Duration) MarshalJSON() ([]byte, error) { return json.Marshal(time.Duration(d).Seconds()) }

// UnmarshalJSON implements json.Unmarshaler.
func (d *Duration) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	duration, err := config.ParseDuration(strings.Trim(string(text), `"`))
	*d = Duration(duration)
	return err
}
