//go:build wasip1

// Package agent connects a plugin to mcp-agent. Register tools and handlers in an init function.
package agent

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Call makes any call of the agent's API, such as "state.keys" or "cancel". The functions below cover the usual ones.
func Call[R any](name string, args ...any) (result R, err error) {
	request, err := encode(map[string]any{"call": name, "args": args})
	if err != nil {
		return result, err
	}
	answer, err := decode[struct {
		Result R
		Error  string
	}](take(agentCall(give(request))))
	if answer.Error != "" {
		err = errors.New(answer.Error)
	}
	return answer.Result, err
}

func do(name string, args ...any) error {
	_, err := Call[json.RawMessage](name, args...)
	return err
}

// GetState returns a value of the plugin's durable state, or the zero value if it is not set.
func GetState[T any](key string) (T, error) { return Call[T]("state.get", key) }

// SetState stores a value. Like Emit, Send and Reply, it takes effect only if the tool or handler succeeds.
func SetState(key string, value any) error { return do("state.set", key, value) }

// SetStateFor is SetState for a value that is deleted after a duration such as "1d".
func SetStateFor(key string, value any, ttl string) error {
	return do("state.set", key, value, map[string]string{"ttl": ttl})
}

// DeleteState removes a value.
func DeleteState(key string) error { return do("state.delete", key) }

// Emit adds the event plugin.NAME.eventType.
func Emit(eventType string, data any) error { return do("emit", eventType, data) }

// Reply answers in the chat of the event that is being handled.
func Reply(text string) error { return do("reply", text) }

// Send writes to the owner. It needs the send grant.
func Send(text string) error { return do("send", text) }

// CallTool calls "server.tool". It needs the tools grant.
func CallTool[R any](name string, args any) (R, error) { return Call[R]("tools.call", name, args) }

// Ask runs a turn of the model, which gets data marked as data. It needs the model grant.
func Ask(prompt string, data any) (string, error) {
	return Call[string]("agent.run", prompt, map[string]any{"data": data})
}

// Config returns a value of the plugin's config table, or "".
func Config(key string) string {
	handle := give([]byte(key))
	defer free(handle)
	return string(take(configGet(handle)))
}

// Logf writes to the agent's log.
func Logf(format string, args ...any) { logInfo(give(fmt.Appendf(nil, format, args...))) }

// Fetch makes an HTTP request. It needs the hosts grant, and a request that gets no response ends the call.
func Fetch(method, url string, headers map[string]string, body []byte) (status int, response []byte) {
	request, _ := json.Marshal(map[string]any{"method": method, "url": url, "headers": headers}) // only strings
	response = take(httpRequest(give(request), give(body)))
	return int(httpStatusCode()), response
}
