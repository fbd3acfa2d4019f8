package llm

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcp-agent/runtime/llm/provider"
)

// A local model's call comes as text when its server fails to parse it. Such a call runs only if it is the whole
// reply. Anywhere else it may be a quotation, perhaps of a page that wants it run.

const (
	unreadableCall = "Your call came as text that could not be read, so nothing was run. Call again."
	doubtfulCall   = "Your call came as text among other words, so nothing was run. To make it, reply with the call alone. " +
		"If you were only quoting it, answer again with a sentence after the quotation."
)

// callMarkers begin a call in the common chat templates.
var callMarkers = []string{"<tool_call>", "<function=", "[TOOL_CALLS]", "<|python_tag|>"}

// findTextCalls returns the calls that end an answer, and the words before them. Those that must not run are Broken.
func findTextCalls(answer string, tools *Tools) (words string, calls []ToolCall) {
	whole := strings.TrimSpace(answer)
	if calls = bareCalls(whole, tools); calls != nil {
		return "", calls
	}
	if fenced, ok := unfence(whole); ok {
		if calls = bareCalls(fenced, tools); calls != nil {
			return "", doubted(calls)
		}
	}
	offset := 0
	for line := range strings.Lines(answer) {
		if words = answer[:offset]; beginsWithMarker(strings.TrimSpace(line)) {
			if insideCodeBlock(words) {
				break
			}
			if calls = taggedCalls(answer[offset:]); calls == nil {
				break
			}
			if isBlank(words) {
				return "", calls
			}
			return words, doubted(calls)
		}
		offset += len(line)
	}
	return answer, nil
}

func doubted(calls []ToolCall) []ToolCall {
	for i := range calls {
		calls[i].Broken = doubtfulCall
	}
	return calls
}

func beginsWithMarker(text string) bool {
	return slices.ContainsFunc(callMarkers, func(marker string) bool { return strings.HasPrefix(text, marker) })
}

// unfence returns what is inside a text that is one code block.
func unfence(text string) (string, bool) {
	opening, rest, _ := strings.Cut(text, "\n")
	inside, closed := strings.CutSuffix(rest, "```")
	return strings.TrimSpace(inside), closed && strings.HasPrefix(opening, "```")
}

// mayBeginCall reports whether a line that is still arriving may turn out to begin a call, and so must not be shown yet.
func mayBeginCall(line string, beginsAnswer bool) bool {
	const enough = 64
	start := strings.Join(strings.Fields(line[:min(len(line), enough)]), "")
	agrees := func(marker string) bool { return strings.HasPrefix(start, marker) || strings.HasPrefix(marker, start) }
	if start == "" {
		return len(line) < enough
	}
	if slices.ContainsFunc(callMarkers, agrees) {
		return true
	}
	for _, lead := range []string{"", "[", "```", "```json", "```json["} {
		for _, key := range []string{"name", "arguments", "parameters", "function", "type"} {
			if beginsAnswer && agrees(lead+`{"`+key+`"`) {
				return true
			}
		}
	}
	return false
}

// bareCalls reads JSON without a marker. It is a call only if it names a tool on offer, since an answer may be JSON too.
func bareCalls(text string, tools *Tools) []ToolCall {
	calls := jsonCalls(text)
	if slices.ContainsFunc(calls, func(call ToolCall) bool { return call.Arguments == "" || !tools.has(call.Name) }) {
		return nil
	}
	return calls
}

// jsonCalls reads {"name":…,"arguments":…}, or a list of those. It returns nil if text is anything else.
func jsonCalls(text string) (calls []ToolCall) {
	if text == "" || text[0] != '{' && text[0] != '[' || !json.Valid([]byte(text)) {
		return nil
	}
	for _, object := range gjson.Parse(text).Array() {
		if inner := object.Get("function"); inner.IsObject() {
			object = inner
		}
		var call ToolCall
		for key, value := range object.ForEach {
			switch key.Str {
			case "name":
				call.Name = value.Str
			case "arguments", "parameters":
				call.Arguments = value.Raw
			case "id", "type":
			default:
				return nil
			}
		}
		if call.Name == "" {
			return nil
		}
		calls = append(calls, call)
	}
	return calls
}

// taggedCalls reads text that begins with a marker. It returns nil unless there are calls and nothing else.
func taggedCalls(text string) (calls []ToolCall) {
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		var body string
		var closed bool
		switch {
		case strings.HasPrefix(text, "<tool_call>"):
			body, text, closed = strings.Cut(text[len("<tool_call>"):], "</tool_call>")
		case strings.HasPrefix(text, "<function="):
			body, text, closed = strings.Cut(text, "</function>")
			if closed {
				body += "</function>"
			}
			text = strings.TrimPrefix(strings.TrimSpace(text), "</tool_call>") // Qwen forgets the opening tag.
		case strings.HasPrefix(text, "[TOOL_CALLS]"):
			body, _, _ = strings.Cut(text[len("[TOOL_CALLS]"):], "[TOOL_CALLS]")
			text = text[len("[TOOL_CALLS]")+len(body):]
		case strings.HasPrefix(text, "<|python_tag|>"):
			body, text = text[len("<|python_tag|>"):], ""
		default:
			return nil
		}
		body = strings.TrimSpace(body)
		read := callBody(body)
		if read == nil && !closed && !strings.HasPrefix(body, "{") && !strings.HasPrefix(body, "<") {
			return nil // a sentence about the marker
		}
		if read == nil {
			read = []ToolCall{{Name: validName(""), Broken: unreadableCall}}
		}
		calls = append(calls, read...)
	}
	return calls
}

// callBody reads what a marker encloses: JSON, Mistral's name[ARGS]{…}, or <function=name> with JSON or parameters.
func callBody(body string) []ToolCall {
	if calls := jsonCalls(body); calls != nil {
		return calls
	}
	if name, arguments, ok := strings.Cut(body, "[ARGS]"); ok && validName(name) == name {
		return []ToolCall{{Name: name, Arguments: arguments}}
	}
	body, opened := strings.CutPrefix(body, "<function=")
	body, closed := strings.CutSuffix(body, "</function>")
	name, rest, named := strings.Cut(body, ">")
	if rest = strings.TrimSpace(rest); !opened || !closed || !named {
		return nil
	}
	if strings.HasPrefix(rest, "{") {
		return []ToolCall{{Name: name, Arguments: rest}}
	}
	var members []string
	for ; rest != ""; rest = strings.TrimSpace(rest) {
		var parameter string
		parameter, rest, closed = strings.Cut(rest, "</parameter>")
		parameter, opened = strings.CutPrefix(parameter, "<parameter=")
		key, value, named := strings.Cut(parameter, ">")
		if !opened || !closed || !named {
			return nil
		}
		// The template puts each value on lines of its own. CoerceArguments will give it its type.
		value = strings.TrimSuffix(strings.TrimPrefix(value, "\n"), "\n")
		members = append(members, string(provider.Encode(key))+":"+string(provider.Encode(value)))
	}
	return []ToolCall{{Name: name, Arguments: objectOf(members)}}
}
