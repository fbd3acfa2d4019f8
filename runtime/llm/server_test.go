package llm_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"testing"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
)

var modelServer = flag.String("model.url", "", "base_url of a real server with all three APIs, such as llama-server")

// The history has three examples, from which even a tiny model learns to think and call.
func TestARealServerThinksAndCallsOnEachAPI(t *testing.T) {
	if *modelServer == "" {
		t.Skip("needs -model.url")
	}
	var examples []llm.Message
	for _, city := range []string{"Rome", "Oslo", "Bern"} {
		call := assistant("<think>\nI need the tool.\n</think>\n\n")
		call.ToolCalls = []llm.ToolCall{{ID: city, Name: "weather", Arguments: `{"city":"` + city + `"}`}}
		examples = append(examples, user("Weather in "+city+"?"), call, result(city, "rain"), assistant("It rains."))
	}
	tools := llm.EncodeTools([]llm.ToolSpec{{Name: "weather", Schema: []byte(`{"properties":{"city":{"type":"string"}},"required":["city"]}`)}})
	for _, api := range []string{config.APIChat, config.APIResponses, config.APIAnthropic} {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprint(api, "/stream=", stream), func(t *testing.T) {
				client := newClient(t, config.Model{BaseURL: *modelServer, API: api, Model: "m", Stream: stream, MaxTokens: 70, Temperature: new(0.0), Timeout: 5 * time.Minute}, nil)
				req := about(examples...)
				req.Tools = tools
				req.History.Append(user("Weather in Paris?"))
				message := mustChat(t, client, req).Message
				if len(message.ToolCalls) != 1 {
					t.Fatalf("got %+v", message)
				}
				mentions(t, message.Reasoning, "I need the tool.")
				sameJSON(t, json.RawMessage(message.ToolCalls[0].Arguments), `{"city":"Paris"}`)

				req.History.Append(message)
				req.History.Append(result(message.ToolCalls[0].ID, "rain"))
				reply := mustChat(t, client, req)
				equal(t, []any{reply.Message.Content, reply.Usage.CachedTokens > 0}, []any{"It rains.", true})
			})
		}
	}
}
