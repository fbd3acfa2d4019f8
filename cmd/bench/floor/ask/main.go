// Ask is the least that an agent must do: send the history, read the file that the model names, journal both, repeat.
//
//	ask BASE_URL TEXT
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
)

type message struct {
	Role       string `json:"role"`
	Content    string `json:"content"`
	ToolCallID string `json:"tool_call_id,omitempty"`
	ToolCalls  []struct {
		ID       string `json:"id"`
		Type     string `json:"type"`
		Function struct {
			Name      string `json:"name"`
			Arguments string `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls,omitempty"`
}

func main() {
	journal := must(os.Create("journal"))
	request := []byte(`{"model":"bench","messages":[{"role":"system","content":""}`)
	add := func(m message) {
		encoded := must(json.Marshal(m))
		must(journal.Write(encoded))
		request = append(append(request, ','), encoded...)
	}
	add(message{Role: "user", Content: os.Args[2]})
	for {
		reply := complete(os.Args[1], append(request, "]}"...))
		add(reply)
		if len(reply.ToolCalls) == 0 {
			fmt.Println(reply.Content)
			return
		}
		call := reply.ToolCalls[0]
		args := decode[struct{ Path string }]([]byte(call.Function.Arguments))
		add(message{Role: "tool", ToolCallID: call.ID, Content: string(must(os.ReadFile(args.Path)))})
	}
}

func complete(baseURL string, request []byte) message {
	response, err := http.Post(baseURL+"/chat/completions", "application/json", bytes.NewReader(request))
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()
	return decode[struct{ Choices []struct{ Message message } }](must(io.ReadAll(response.Body))).Choices[0].Message
}

func decode[T any](text []byte) T {
	var value T
	err := json.Unmarshal(text, &value)
	return must(value, err)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
