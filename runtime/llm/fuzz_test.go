package llm_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/llm/anthropic"
	"mcp-agent/runtime/llm/chat"
	wire "mcp-agent/runtime/llm/provider"
	"mcp-agent/runtime/llm/responses"
	"mcp-agent/testdata/harness"
)

// randomReply makes up a reply, and streams it in random pieces with one provider's habits.
func randomReply(random *rand.Rand) (body, answer string, calls []string) {
	words := func() string {
		choices := []string{"a", " ", "中", "😀", "<", "<th", "{", "}", `"`, `\`, "\n", "data: [DONE]"}
		var s strings.Builder
		for range random.IntN(12) {
			s.WriteString(choices[random.IntN(len(choices))])
		}
		return s.String()
	}
	chop := func(s string) (pieces []string) {
		for runes := []rune(s); len(runes) > 0; {
			n := 1 + random.IntN(min(len(runes), 6))
			pieces, runes = append(pieces, string(runes[:n])), runes[n:]
		}
		return pieces
	}
	answer = "A" + words()
	var deltas []string
	for _, s := range chop([]string{"", "</think>", "<think>" + words() + "</think>\n"}[random.IntN(3)] + answer) {
		deltas = append(deltas, text(s))
	}
	indexHabit, idHabit, repeats := random.IntN(3), random.IntN(3), random.IntN(2) == 0
	for i := range random.IntN(4) {
		name, arguments := fmt.Sprint("f", random.IntN(2)), quote(map[string]any{words(): []any{words(), map[string]int{}}})
		calls = append(calls, name+" "+arguments)
		index, id := []string{fmt.Sprintf(`"index":%d,`, i), `"index":0,`, ""}[indexHabit], []string{fmt.Sprint("c", i), "same", ""}[idHabit]
		for _, s := range chop(arguments) {
			deltas = append(deltas, piece(index+`"id":"`+id+`",`, name, s))
			if !repeats {
				id, name = "", ""
			}
		}
	}
	body = events(deltas...) + []string{done, finish("tool_calls"), finish("stop") + done}[random.IntN(3)]
	return strings.ReplaceAll(body, "\n\n", []string{"\n\n", "\r\n\r\n", "\n", "\n\n: ping\n\n"}[random.IntN(4)]), answer, calls
}

func FuzzStreamsAreReadAsSent(f *testing.F) {
	for seed := range uint64(300) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		body, answer, calls := randomReply(random)
		reply, err := llm.ReadReply("chat", iotest.OneByteReader(strings.NewReader(body)), llm.Request{})
		equal(t, err, nil)
		equal(t, reply.Message.Content, answer)
		equal(t, describe(reply.Message.ToolCalls), calls)

		cut := body[:random.IntN(strings.LastIndex(body, "null}]}")+len("null}]}")+1)]
		if reply, err := llm.ReadReply("chat", strings.NewReader(cut), llm.Request{}); err == nil {
			t.Errorf("a cut stream gave %+v:\n%s", reply, cut)
		}
	})
}

func FuzzAnyBodyGivesAnErrorOrASoundReply(f *testing.F) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		body, _, _ := randomReply(random)
		damaged := []byte(body)
		damaged[random.IntN(len(damaged))] = "{}[]\",:\\\n\xff"[random.IntN(10)]
		f.Add(damaged)
	}
	f.Add([]byte(`{"choices":[{"message":{"content":[{"thinking":[{"text":"a"}]}],"reasoning_details":[{"type":"reasoning.text"},1]}}]}`))
	f.Add([]byte(`[{"error":{"code":429,"message":"retry in 3 seconds","metadata":{"raw":"x"}}}]`))
	f.Fuzz(func(t *testing.T, body []byte) {
		var shown strings.Builder
		reply, err := llm.ReadReply("chat", bytes.NewReader(body), llm.Request{OnText: func(s string) { shown.WriteString(s) }, OnDiscard: shown.Reset})
		if err != nil {
			equal(t, reply, llm.Reply{})
			return
		}
		equal(t, shown.String(), reply.Message.Content)
		if _, err := json.Marshal(reply.Message); err != nil {
			t.Error(err)
		}
		for _, call := range reply.Message.ToolCalls {
			equal(t, call.Name != "" && json.Valid([]byte(call.Arguments)) && strings.TrimSpace(call.Arguments)[0] == '{', true)
		}
	})
}

func FuzzSchemasAndArgumentsStayValid(f *testing.F) {
	f.Add(`{"properties":{"a":{"$ref":"#/$defs/A/anyOf/0"},"b":{"$ref":"#"}},"$defs":{"A":{"anyOf":[{"type":"array","items":[{"enum":[1]}]}]}}}`, `{"a":"[\"1\"]","b":{"a":[]}}`)
	f.Add(` { "type" : [ "object" ] , "additionalProperties" : { "type" : "boolean" } } `, `{ "\u0061" : "true" }`)
	f.Fuzz(func(t *testing.T, schema, args string) {
		equal(t, json.Valid(llm.EncodeTools([]llm.ToolSpec{{Name: "f", Description: args, Schema: []byte(schema)}}).Specs()[0].Schema), true)
		equal(t, json.Valid(llm.CoerceArguments([]byte(schema), []byte(args))), json.Valid([]byte(args)))
	})
}

// Whatever a server sends, a reply that is taken can be stored and sent back.
func FuzzRepliesOfTheOtherAPIsCanBeSentBack(f *testing.F) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, body := range []string{
		`{"type":"message","content":[{"type":"thinking","thinking":"a","signature":"s"},{"type":"text","text":"b"},{"type":"tool_use","id":"c","name":"f","input":{"a":1}}],"stop_reason":"tool_use"}`,
		`data: {"type":"message_start","message":{}}` + "\n" + `data: {"type":"content_block_start","index":0,"content_block":{"type":"thinking"}}` + "\n" +
			`data: {"type":"content_block_delta","index":0,"delta":{"thinking":"a","text":"<tool_call>{}","partial_json":"{}"}}` + "\n" + `data: {"type":"message_stop"}`,
		`{"status":"completed","output":[{"type":"reasoning","id":"r","encrypted_content":"e"},{"type":"reasoning"},{"type":"function_call","call_id":"c","name":"f","arguments":"{}"}]}`,
	} {
		f.Add([]byte(body))
		for range 60 {
			damaged := []byte(body)
			damaged[random.IntN(len(damaged))] = "{}[]\",:\\1\xff"[random.IntN(10)]
			f.Add(damaged)
		}
	}
	req := withTools(llm.Request{})
	f.Fuzz(func(t *testing.T, body []byte) {
		for name, api := range map[string]wire.API{"anthropic": anthropic.API{}, "responses": responses.API{}, "chat": chat.API{}} {
			if reply, err := llm.ReadReply(name, bytes.NewReader(body), req); err == nil {
				var stored llm.Message
				harness.Check(t, json.Unmarshal([]byte(quote(reply.Message)), &stored))
				equal(t, json.Valid(fmt.Appendf(nil, "[0%s]", api.AppendAssistant(nil, &stored, 0))), true)
			}
		}
	})
}
