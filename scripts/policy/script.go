package policy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
	"mcp-agent/scripts/system"
)

// script is what a test has said that tools, web pages and the model will answer, and what they were asked.
type script struct {
	beforeTurn agent.BeforeTurn

	mu      sync.Mutex
	tools   map[string]tools.Server
	pages   []page
	answers []string
	calls   []scriptedCall
	turns   []string
}

type scriptedCall struct {
	Name string `json:"name"`
	Args any    `json:"args"`
}

type page struct {
	glob, body string
	status     int
}

// asText is a string as it is, and any other value as JSON.
func asText(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

func (s *script) noteCall(name string, args any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, scriptedCall{name, args})
}

func (s *script) addTool(hub *tools.Hub, parse parser) error {
	var name string
	var result json.RawMessage
	var options struct{ Acts, Fails bool }
	if err := parse(&name, &result, &options); err != nil {
		return err
	}
	serverName, toolName, found := strings.Cut(name, ".")
	if !found {
		return fmt.Errorf("a tool is named server.tool, not %q", name)
	}
	server := s.tools[serverName]
	server.Name = serverName
	others := slices.DeleteFunc(slices.Clone(server.Tools), func(tool tools.Tool) bool { return tool.Name == toolName })
	server.Tools = append(others, tools.Tool{Name: toolName, ReadOnly: !options.Acts, Run: func(_ context.Context, args json.RawMessage) (tools.Result, error) { //nolint:gocritic // others is a copy
		s.noteCall(name, args)
		return tools.Result{Text: asText(result), IsError: options.Fails}, nil
	}})
	s.tools[serverName] = server
	hub.Set(server)
	return nil
}

func (s *script) addPage(parse parser) error {
	var glob string
	var body json.RawMessage
	options := struct{ Status int }{http.StatusOK}
	err := parse(&glob, &body, &options)
	s.pages = slices.Insert(s.pages, 0, page{glob, asText(body), options.Status})
	return err
}

func (s *script) standInForFetch(_ []store.Work, call store.Record) func() ([]byte, error) {
	if call.Kind != store.FetchRecord {
		return nil
	}
	return func() ([]byte, error) {
		return system.Fetch(context.Background(), s, []byte(call.Args))
	}
}

// RoundTrip answers with the latest page that matches.
func (s *script) RoundTrip(request *http.Request) (*http.Response, error) {
	address := request.URL.String()
	var body []byte
	if request.Body != nil {
		body, _ = io.ReadAll(request.Body) // it is in memory
	}
	s.noteCall("fetch", map[string]string{"method": request.Method, "url": address, "body": string(body)})
	for _, page := range s.pages {
		if tools.Match(page.glob, address) {
			return &http.Response{StatusCode: page.status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(page.body)), Request: request}, nil
		}
	}
	return nil, fmt.Errorf("the test has no answer for %s; give one with t.fetch(url, body)", address)
}

func (s *script) addAnswer(parse parser) error {
	var answer json.RawMessage
	err := parse(&answer)
	s.answers = append(s.answers, asText(answer))
	return err
}

// turn stands in for the agent loop, with the next answer that the test has given.
func (s *script) turn(ctx context.Context, turn agent.Turn) (outcome agent.Outcome, err error) {
	if turn.Standard && s.beforeTurn != nil {
		if verdict, err := s.beforeTurn(ctx, turn); err != nil || verdict.Skip || verdict.Reply != "" {
			return agent.Outcome{Text: verdict.Reply}, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turns = append(s.turns, turn.Text)
	if len(s.answers) == 0 {
		return outcome, errors.New("the model was asked, and the test has no answer left for it; give one with t.model(answer)")
	}
	outcome.Text, s.answers = s.answers[0], s.answers[1:]
	if outcome.Value, err = agent.Conform(turn.Schema, outcome.Text); err != nil {
		err = fmt.Errorf("the answer given to t.model does not fit the schema:\n%w", err)
	}
	return outcome, err
}
