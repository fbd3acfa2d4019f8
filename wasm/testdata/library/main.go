//go:build wasip1

// Command library is a plugin, made with the Go template's kit, that does what its input says.
package main

import (
	"encoding/json"
	"errors"
	"os"
	"time"

	"mcp-agent/wasm/templates/go/agent"
)

type text struct {
	Text string `json:"text" description:"Any text"`
}

// script is calls of the agent's API, each as its name and then its arguments. Fail makes the run fail after them.
type script struct {
	Calls [][]any `json:"calls"`
	Fail  bool    `json:"fail,omitempty"`
	// Save is a file to write first, by way of a temporary one.
	Save string `json:"save,omitempty"`
}

func (s script) run() (results []json.RawMessage, err error) {
	if s.Save != "" {
		if err := errors.Join(os.WriteFile(s.Save+".tmp", []byte("saved"), 0o600), os.Rename(s.Save+".tmp", s.Save)); err != nil {
			return nil, err
		}
	}
	for _, call := range s.Calls {
		result, err := agent.Call[json.RawMessage](call[0].(string), call[1:]...)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	if s.Fail {
		return nil, errors.New("failing as told")
	}
	return results, nil
}

type request struct {
	Method string `json:"method,omitempty"`
	URL    string `json:"url"`
	Body   string `json:"body,omitempty"`
}

func fetch(r request) (string, error) {
	status, body := agent.Fetch(r.Method, r.URL, map[string]string{"X-Key": agent.Config("key")}, []byte(r.Body))
	if status != 200 {
		return "", errors.New(string(body))
	}
	return string(body), nil
}

var calls int

func init() { //nolint:gochecknoinits // a plugin is a library, whose main never runs
	agent.Tool("echo", "Echoes.", func(in text) (string, error) { return in.Text, nil }).ReadOnly()
	agent.Tool("echo_json", "Echoes as JSON.", func(in text) (text, error) { return in, nil })
	agent.Tool("keep", "Keeps a value.", keep)
	agent.Tool("recode", "Decodes and encodes.", recode)
	agent.Tool("panic", "Panics.", func(in text) (string, error) { panic(in.Text) })
	agent.Tool("count", "Counts its instance's calls.", func(struct{}) (int, error) { calls++; return calls, nil })
	agent.Tool("exit", "Exits.", func(struct{}) (int, error) { os.Exit(7); return 0, nil })
	agent.Tool("api", "Calls the agent.", script.run)
	agent.Tool("fetch", "Fetches.", fetch)
	agent.Tool("chatter", "Logs a lot.", func(struct{}) (string, error) {
		for range 1000 {
			agent.Logf("again")
		}
		return "done", nil
	})
	agent.Tool("wait", "Waits for a file.", func(in text) (string, error) {
		_ = os.WriteFile(in.Text+".waiting", nil, 0o600)
		for _, err := os.Stat(in.Text); err != nil; _, err = os.Stat(in.Text) {
			time.Sleep(10 * time.Millisecond)
		}
		return "done with " + agent.Config("key"), nil
	})

	runScript := func(event agent.Event[script]) ([]json.RawMessage, error) { return event.Data.run() }
	agent.On("webhook.lib.api", runScript)
	agent.On("webhook.other", runScript)
	agent.On("webhook.lib.fetch", func(event agent.Event[request]) (string, error) { return fetch(event.Data) })
	agent.On("plugin.lib.next", func(event agent.Event[string]) (string, error) { return "then " + event.Data, nil })
	agent.On("webhook.watched.*", func(event agent.Event[any]) (string, error) { return "saw " + event.Type, nil })
	agent.OnBatch("webhook.lib.batch", "2s", func(events []agent.Event[any]) (int, error) { return len(events), nil })
	if glob := agent.Config("watch"); glob != "" {
		agent.Watch(glob, func(event agent.Event[agent.File]) (string, error) {
			content, err := os.ReadFile(event.Data.Path)
			return string(content), err
		}).Settle("0")
		agent.On("webhook.lib.ask", func(event agent.Event[any]) (any, error) { return event.Query["q"], nil }).Respond("30s")
	}
	if schedule := agent.Config("schedule"); schedule != "" {
		agent.Every(schedule, func() error { return agent.SetState("ticked", true) })
	}
}

// Echo is an Extism function on bytes, for measuring the kit's way to the host and back.
//
//go:wasmexport echo
func Echo() int32 { return agent.Serve(func(input []byte) ([]byte, error) { return input, nil }) }

func main() {}
