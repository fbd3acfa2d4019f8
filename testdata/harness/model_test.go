package harness

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/sashabaranov/go-openai"
)

func TestStockClientUnderstandsTheModel(t *testing.T) {
	reply := Reply{Text: "one moment", Calls: []Call{{Name: "time__now", Arguments: `{"timezone":"UTC"}`}}}
	const want = `one moment time__now{"timezone":"UTC"}`
	model := NewModel(t, reply, reply)
	config := openai.DefaultConfig("")
	config.BaseURL = model.URL
	client := openai.NewClientWithConfig(config)
	request := openai.ChatCompletionRequest{Messages: []openai.ChatCompletionMessage{{Role: "user", Content: "time?"}}}

	whole, err := client.CreateChatCompletion(t.Context(), request)
	Check(t, err)
	message := whole.Choices[0].Message
	if got := message.Content + " " + message.ToolCalls[0].Function.Name + message.ToolCalls[0].Function.Arguments; got != want {
		t.Errorf("whole reply: %s", got)
	}

	stream, err := client.CreateChatCompletionStream(t.Context(), request)
	Check(t, err)
	defer stream.Close()
	var text, calls strings.Builder
	for chunk, err := stream.Recv(); !errors.Is(err, io.EOF); chunk, err = stream.Recv() {
		Check(t, err)
		for _, choice := range chunk.Choices {
			text.WriteString(choice.Delta.Content)
			for _, call := range choice.Delta.ToolCalls {
				calls.WriteString(call.Function.Name + call.Function.Arguments)
			}
		}
	}
	if got := text.String() + " " + calls.String(); got != want {
		t.Errorf("streamed reply: %s", got)
	}
	if requests := model.Requests(); len(requests) != 2 || requests[1].Last().Content != "time?" {
		t.Errorf("recorded %+v", requests)
	}
}

func TestBrokenHistoriesAreRefused(t *testing.T) {
	const (
		user   = `{"role":"user","content":"hi"},`
		call   = `{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}}]},`
		result = `{"role":"tool","tool_call_id":"a","content":""},`
	)
	for history, want := range map[string]string{
		user + call + result + user:                     "",
		user + call:                                     "no results",
		user + call + user + result:                     "before the results",
		user + call + result + result:                   "not an open call",
		user + strings.Replace(call, "{}", "{", 1):      "bad arguments",
		user + `{"role":"system","content":"summary"},`: "not the first",
		user + `{"role":"assistant","content":""},`:     "is empty",
	} {
		var messages []Message
		Check(t, json.Unmarshal([]byte("["+strings.TrimSuffix(history, ",")+"]"), &messages))
		if err := checkHistory(messages); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", history, err, want)
		}
	}
}
