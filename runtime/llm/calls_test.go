package llm_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"mcp-agent/runtime/llm"
)

func describe(calls []llm.ToolCall) (described []string) {
	for _, call := range calls {
		line := call.Name + " " + call.Arguments
		if call.Broken != "" {
			line += " broken"
		}
		described = append(described, line)
	}
	return described
}

// All of these end with the finish reason "stop", as some providers' calls do.
func TestCallsAreAssembled(t *testing.T) {
	two := []string{`f {"a":1}`, `f {"a":2}`}
	for name, test := range map[string]struct {
		reply http.HandlerFunc
		want  []string
	}{
		"interleaved by index": {stream(piece(`"index":0,"id":"x",`, "f", `{"a"`), piece(`"index":1,"id":"y",`, "f", `{"a"`),
			piece(`"index":0,`, "", ":1}"), piece(`"index":1,`, "", ":2}")), two},
		"interleaved by id": {stream(piece(`"id":"x",`, "f", `{"a"`), piece(`"id":"y",`, "f", `{"a"`),
			piece(`"id":"x",`, "", ":1}"), piece(`"id":"y",`, "", ":2}")), two},
		"one index, new id":        {stream(piece(`"index":0,"id":"x",`, "f", `{"a":1}`), piece(`"index":0,"id":"y",`, "f", `{"a":2}`)), two},
		"no index, no id":          {stream(piece("", "f", `{"a":1}`), piece("", "f", `{"a":2}`)), two},
		"one index, one id":        {stream(piece(`"index":0,"id":"x",`, "f", `{"a":1}`), piece(`"index":0,"id":"x",`, "f", `{"a":2}`)), two},
		"one id, two indexes":      {stream(piece(`"index":0,"id":"x",`, "f", `{"a":1}`), piece(`"index":1,"id":"x",`, "f", `{"a":2}`)), two},
		"second object, no name":   {stream(piece(`"index":0,"id":"x",`, "f", `{"a":1}`), piece(`"index":0,`, "", ` {"a"`), piece(`"index":0,`, "", `:2}`)), two},
		"two objects in one piece": {document(piece(`"id":"x",`, "f", `{"a":1}{"a":2}`)), two},
		"another name":             {stream(piece("", "f", ""), piece("", "g", `{"a":1}`)), []string{"f {}", `g {"a":1}`}},
		"braces in strings":        {stream(piece("", "f", `{"a":"}`), piece("", "", `{\"}\\"}`)), []string{`f {"a":"}{\"}\\"}`}},
		"nested object":            {stream(piece("", "f", `{"a":`), piece("", "", `{"b":1}`), piece("", "", "}")), []string{`f {"a":{"b":1}}`}},
		"empty id and name later": {stream(piece(`"index":0,"id":"x",`, "f", `{"a"`), piece(`"index":0,"id":"",`, "", ":1}"),
			piece(`"index":0,"id":"",`, "", "")), two[:1]},
		"id and name repeated": {stream(piece(`"id":"x",`, "f", `{"a"`), piece(`"id":"x",`, "f", ":1}"), piece(`"id":"x",`, "f", "")), two[:1]},
		"an id for each piece": {stream(piece(`"id":"x",`, "f", ""), piece(`"id":"y",`, "", `{"a"`), piece(`"id":"z",`, "", ":1}")), two[:1]},
		"name comes late":      {stream(piece(`"id":"x",`, "", ""), piece("", "f", `{"a":1}`)), two[:1]},
		"whole calls without arguments": {document(`{"tool_calls":[{"function":{"name":"f"}},{"function":{"name":"f","arguments":null}}]}`),
			[]string{"f {}", "f {}"}},
		"arguments as an object":   {document(`{"tool_calls":[{"id":7,"function":{"name":"f","arguments":{"a":1}}}]}`), two[:1]},
		"arguments encoded twice":  {document(piece("", "f", quote(`{"a":1}`))), two[:1]},
		"empty arguments":          {stream(piece(`"id":"x",`, "f", " ")), []string{"f {}"}},
		"cut arguments":            {stream(piece(`"id":"x",`, "f", `{"cmd":"ls`)), []string{"f {} broken"}},
		"arguments are a list":     {document(piece("", "f", `[1]`)), []string{"f {} broken"}},
		"object inside broken":     {document(piece("", "f", `{"code":"say "hi" "}{"b":1}`)), []string{"f {} broken"}},
		"object after broken":      {document(piece("", "f", `{oops}{"b":1}`)), []string{"f {} broken"}},
		"no name":                  {document(piece("", "", `{"a":1}`)), []string{"unnamed {} broken"}},
		"placeholder":              {stream(text("hi"), piece(`"index":0,`, "", "")), nil},
		"limit before arguments":   {respond(200, events(piece(`"id":"x",`, "f", `{"a":1}`), piece(`"id":"y",`, "g", ""))+finish("length")), []string{two[0], "g {} broken"}},
		"name that would be a 400": {document(piece("", "my.tool", "{}")), []string{"my.tool {}"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProvider(t, test.reply, say("ok"))
			client, req := p.client(streaming), hello()
			message := mustChat(t, client, req).Message
			equal(t, describe(message.ToolCalls), test.want)

			req.History.Append(message)
			ids := map[string]bool{"": true}
			for _, call := range message.ToolCalls {
				ids[call.ID] = true
				req.History.Append(result(call.ID, call.Broken))
			}
			equal(t, len(ids)-1, len(message.ToolCalls))
			mustChat(t, client, req)
			equal(t, len(p.last().messages), 2+max(1, len(message.ToolCalls)))
		})
	}
}

func TestOnlyMissingAndClashingIDsAreReplaced(t *testing.T) {
	call := func(id string) string { return `{"id":"` + id + `","function":{"name":"f","arguments":"{}"}}` }
	p := newProvider(t, document(`{"tool_calls":[`+call("new")+","+call("new")+","+call("old")+","+call("")+`]}`))
	calls := mustChat(t, p.client(), about(user("go"), assistant("", "old"), result("old", "x"))).Message.ToolCalls
	equal(t, calls[0].ID, "new")
	for _, call := range calls[1:] {
		equal(t, len(call.ID), 9)
	}
}

// replay asks, stores the reply as JSON, loads it into a new history and returns it as the provider then gets it.
func replay(t *testing.T, reply http.HandlerFunc) (llm.Message, map[string]any) {
	p := newProvider(t, reply, say("ok"))
	var loaded llm.Message
	if err := json.Unmarshal([]byte(quote(mustChat(t, p.client(), hello()).Message)), &loaded); err != nil {
		t.Fatal(err)
	}
	mustChat(t, p.client(), about(user("hello"), loaded))
	return loaded, p.last().messages[1]
}

func TestBrokenCallsAreReplayedHarmlessly(t *testing.T) {
	loaded, sent := replay(t, stream(piece(`"id":"x",`, "my.tool", `{"cmd":"ls`)))
	mentions(t, loaded.ToolCalls[0].Broken, "nothing was run", `{"cmd":"ls`)
	sameJSON(t, sent["tool_calls"], `[{"id":"x","type":"function","function":{"name":"my_tool","arguments":"{}"}}]`)
}

func TestReasoningGoesBackUnderItsName(t *testing.T) {
	call := piece(`"id":"x",`, "f", "{}")
	for name, test := range map[string]struct {
		reply      http.HandlerFunc
		kept, sent string
	}{
		"reasoning_content": {stream(`{"reasoning_content":"a"}`, `{"reasoning_content":"b"}`, `{"reasoning_content":null}`, call), "ab", `{"reasoning_content":"ab"}`},
		"reasoning":         {stream(`{"reasoning":"a","reasoning_content":""}`, `{"reasoning":"b"}`, call), "ab", `{"reasoning":"ab"}`},
		"both alike":        {stream(`{"reasoning":"a","reasoning_content":"a"}`, call), "a", `{"reasoning_content":"a"}`},
		"empty":             {stream(`{"reasoning_content":""}`, call), "", `{"reasoning_content":""}`},
		"not streamed":      {document(`{"reasoning":"a","content":"hi"}`), "a", `{"reasoning":"a"}`},
		"not text":          {document(`{"reasoning":{"effort":1},"content":"hi"}`), "", `{}`},
		"think tags":        {stream(text("<think>a</think>"), call), "a", `{}`},
		"parts":             {document(`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"a"}]},{"type":"text","text":"hi"}]}`), "a", `{}`},
		"signed blocks": {stream(`{"reasoning_details":[{"type":"reasoning.text","text":"a","signature":"","index":0}]}`,
			`{"reasoning_details":[{"type":"reasoning.text","text":"b","index":0}]}`,
			`{"reasoning_details":[{"type":"reasoning.text","signature":"s","index":0},{"type":"reasoning.encrypted","data":"d"}]}`, call), "",
			`{"reasoning_details":[{"type":"reasoning.text","text":"ab","signature":"s","index":0},{"type":"reasoning.encrypted","data":"d"}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			loaded, sent := replay(t, test.reply)
			equal(t, loaded.Reasoning, test.kept)
			for _, field := range []string{"role", "content", "tool_calls"} {
				delete(sent, field)
			}
			sameJSON(t, sent, test.sent)
		})
	}
}

func TestSignaturesSurviveTheStore(t *testing.T) {
	const signature = `{"google":{"thought_signature":"Cq+/=="}}`
	signed := piece(`"id":"x","extra_content":`+signature+",", "f", "{}")
	for _, reply := range []http.HandlerFunc{document(signed), stream(signed, piece(`"extra_content":null,`, "", ""))} {
		_, sent := replay(t, reply)
		sameJSON(t, sent["tool_calls"], `[{"id":"x","type":"function","function":{"name":"f","arguments":"{}"},"extra_content":`+signature+`}]`)
	}
}
