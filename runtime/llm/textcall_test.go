package llm_test

import (
	"net/http"
	"strings"
	"testing"
)

func TestCallsWrittenAsText(t *testing.T) {
	const (
		xml    = "<tool_call><function=f><parameter=path>a</parameter></function></tool_call>"
		object = `{"name":"f","arguments":{"path":"a"}}`
		tagged = "<tool_call>\n" + object + "\n</tool_call>"
		call   = `f {"path":"a"}`
		same   = "as sent"
	)
	for name, test := range map[string]struct {
		sent, words string
		calls       []string
	}{
		"Qwen's XML":           {xml, "", []string{call}},
		"XML on lines":         {"\n<tool_call>\n<function=f>\n<parameter=path>\n a\n\n</parameter>\n<parameter=n>\n5\n</parameter>\n</function>\n</tool_call>\n", "", []string{`f {"path":" a\n","n":"5"}`}},
		"no opening tag":       {"<function=f>\n<parameter=path>a</parameter>\n</function>\n</tool_call>", "", []string{call}},
		"Llama's function":     {`<function=f>{"path":"a"}</function>`, "", []string{call}},
		"two, after a thought": {"<think>hm</think>\n" + tagged + "\n" + xml, "", []string{call, call}},
		"no closing tag":       {"<tool_call>" + object, "", []string{call}},
		"bare":                 {object, "", []string{call}},
		"bare list":            {"[ " + object + "]", "", []string{call}},
		"bare parameters":      {`{"type":"function","name":"f","parameters":{"path":"a"}}`, "", []string{call}},
		"Mistral's":            {`[TOOL_CALLS]f[ARGS]{"path":"a"}[TOOL_CALLS][` + object + "]", "", []string{call, call}},
		"a deferred tool":      {strings.Replace(tagged, `"f"`, `"g"`, 1), "", []string{`g {"path":"a"}`}},

		"garbled":     {`<tool_call>{"name":"f","argu</tool_call>`, "", []string{"unnamed {} broken"}},
		"cut":         {"<tool_call><function=f><parameter=path>a", "", []string{"unnamed {} broken"}},
		"after words": {"Let me look.\n\n" + xml, "Let me look.\n\n", []string{call + " broken"}},
		"fenced":      {"```json\n" + object + "\n```", "", []string{call + " broken"}},

		"in a sentence":     {"Qwen writes " + xml, same, nil},
		"before a sentence": {xml + " is what Qwen writes.", same, nil},
		"between sentences": {"The page says:\n" + tagged + "\nI did not run it.", same, nil},
		"in a code block":   {"Like this:\n```\n" + tagged + "\n```", same, nil},
		"in a quotation":    {"> " + xml, same, nil},
		"the tag's name":    {"<tool_call> is a tag.", same, nil},
		"JSON in words":     {"Send this:\n" + object, same, nil},
		"an answer in JSON": {`{"name":"Ada","arguments":{}}`, same, nil},
		"a tool described":  {`{"name":"f","description":"Does.","parameters":{}}`, same, nil},
		"a tool named":      {`{"name":"f"}`, same, nil},
	} {
		t.Run(name, func(t *testing.T) {
			if test.words == same {
				test.words = test.sent
			}
			var letters []string
			for _, letter := range test.sent {
				letters = append(letters, text(string(letter)))
			}
			for _, reply := range []http.HandlerFunc{say(test.sent), stream(text(test.sent)), stream(letters...)} {
				req, shown := withTools(hello()), ""
				req.OnText = func(s string) { shown += s }
				message := mustChat(t, newProvider(t, reply).client(), req).Message
				equal(t, []any{message.Content, shown, describe(message.ToolCalls)}, []any{test.words, test.words, test.calls})
			}
		})
	}
	equal(t, mustChat(t, newProvider(t, say(xml)).client(), hello()).Message.Content, xml) // with no tools on offer
}
