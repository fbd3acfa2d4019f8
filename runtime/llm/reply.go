package llm

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/llm/provider"
)

// Reply is a model's whole answer. Usage and Partial are set with an error too.
type Reply struct {
	Message Message
	// Usage is the sum over every request that it took, failed ones included.
	Usage Usage
	// Truncated means that the model stopped at its token limit.
	Truncated bool
	// Partial is the text that had come when the last request failed or was stopped.
	Partial string

	promptCut bool // the server seems to have dropped part of the prompt
}

// replyBuilder makes a Reply of one response in any API, and passes text on as it comes.
type replyBuilder struct {
	req     *Request
	draft   provider.Draft
	decoder provider.Decoder
	think   thinkFilter
	// live is set for a stream. A whole response is shown only once it has been checked.
	live     bool
	finished bool // the response came whole

	answer, reasoning strings.Builder
	shown             int // how much of answer has gone to OnText
	blank             int // how much of the two came as pieces of white space alone
}

func newReplyBuilder(api provider.API, req *Request) *replyBuilder {
	b := &replyBuilder{req: req}
	b.think = thinkFilter{text: b.addAnswer, reasoning: b.addReasoning}
	b.draft = provider.Draft{Text: b.think.write, Reasoning: b.addReasoning}
	b.decoder = api.NewDecoder(&b.draft)
	return b
}

// add takes a whole response or one event. It returns provider.ErrNotJSON or a failure.
func (b *replyBuilder) add(data []byte) error {
	err := b.decoder.Add(data)
	if inside, ok := errors.AsType[*provider.ReplyError](err); ok {
		return replyFailure(inside.Body)
	}
	if b.progress()+b.blank+len(b.think.space) > maxReplySize {
		return errReplyTooLarge
	}
	return err
}

// stopped reports whether the model has said why it stopped, after which only token counts can follow.
func (b *replyBuilder) stopped() bool { return b.draft.Stop != provider.NotStopped }

// progress grows while the model writes anything but white space.
func (b *replyBuilder) progress() int {
	return b.answer.Len() + b.reasoning.Len() + b.draft.Received - b.blank
}

func (b *replyBuilder) addReasoning(text string) {
	b.reasoning.WriteString(text)
	if isBlank(text) {
		b.blank += len(text)
	}
	if text != "" && b.req.OnReasoning != nil {
		b.req.OnReasoning(text)
	}
}

// addAnswer shows text up to the first line that may begin a call.
func (b *replyBuilder) addAnswer(text string) {
	b.answer.WriteString(text)
	if isBlank(text) {
		b.blank += len(text)
	}
	if !b.live {
		return
	}
	answer, end := b.answer.String(), b.shown
	for end < len(answer) {
		if b.req.Tools != nil && (end == 0 || answer[end-1] == '\n') && mayBeginCall(answer[end:], end == 0) {
			break
		}
		line, _, _ := strings.Cut(answer[end:], "\n")
		end = min(len(answer), end+len(line)+1)
	}
	b.show(answer[:end])
}

// show passes on what has not been shown of an answer that begins with what has.
func (b *replyBuilder) show(answer string) {
	if len(answer) > b.shown && b.req.OnText != nil {
		b.req.OnText(answer[b.shown:])
	}
	b.shown = len(answer)
}

// discard takes back all that has been shown.
func (b *replyBuilder) discard() {
	if b.shown+b.reasoning.Len() > 0 && b.req.OnDiscard != nil {
		b.req.OnDiscard()
	}
	b.shown = 0
}

// finish checks a complete response. The message's Native has no checksum yet.
func (b *replyBuilder) finish() (Reply, error) {
	b.finished = true
	b.think.flush()
	b.decoder.Finish()
	draft := &b.draft
	if draft.Stop == provider.Filtered {
		return Reply{}, &failure{class: refused, detail: "the provider's content filter withheld the reply"}
	}
	if !draft.Begun {
		return Reply{}, brokenReply("the reply was empty")
	}
	m := Message{
		Role: RoleAssistant, Content: b.answer.String(), Reasoning: b.reasoning.String(), ToolCalls: slices.Clone(draft.Calls),
		ReasoningField: draft.ReasoningField, ReasoningDetails: draft.ReasoningDetails,
	}
	if !b.think.sawTag && m.Reasoning == "" {
		m.Reasoning, m.Content, _ = cutUnopenedThought(m.Content)
	}
	if len(m.ToolCalls) == 0 && b.req.Tools != nil {
		m.Content, m.ToolCalls = findTextCalls(m.Content, b.req.Tools)
	}
	truncated := draft.Stop == provider.Truncated
	if isBlank(m.Content) && len(m.ToolCalls) == 0 && !truncated {
		return Reply{}, &failure{class: empty, what: i18n.Text("gave an empty reply"), remedy: remedyEmpty}
	}
	// The provider's own form of the reply is of use only if it says what the message says.
	faithful := m.Content == b.answer.String() && len(m.ToolCalls) == len(draft.Calls)
	for i := range m.ToolCalls {
		call := &m.ToolCalls[i]
		checkCall(call, truncated && i == len(m.ToolCalls)-1)
		faithful = faithful && call.Broken == "" && call.Name == validName(call.Name)
	}
	if faithful && draft.Native != nil {
		m.Native = &provider.Native{Items: draft.Native}
	}
	b.showFinal(&m)
	return Reply{Message: m, Truncated: truncated}, nil
}

func (b *replyBuilder) showFinal(m *Message) {
	if m.Reasoning != b.reasoning.String() || !strings.HasPrefix(m.Content, b.answer.String()[:b.shown]) {
		b.discard()
		if m.Reasoning != "" && b.req.OnReasoning != nil {
			b.req.OnReasoning(m.Reasoning)
		}
	}
	b.show(m.Content)
}

// checkCall makes a call's arguments a JSON object, or the call Broken. One that is cut may have lost all its arguments.
func checkCall(call *ToolCall, cut bool) {
	arguments := strings.TrimSpace(call.Arguments)
	if strings.HasPrefix(arguments, `"`) && json.Valid([]byte(arguments)) { // encoded twice
		arguments = gjson.Parse(arguments).Str
	}
	call.Arguments = "{}"
	switch {
	case call.Name == "":
		call.Name, call.Broken = validName(""), "The call names no tool, so nothing was run."
	case provider.IsObject(arguments):
		call.Arguments = arguments
	case cut:
		call.Broken = "The reply reached its token limit inside this call's arguments, so nothing was run. Call again with shorter arguments."
	case arguments != "" && arguments != "null":
		call.Broken = fmt.Sprintf("The arguments are not a valid JSON object, so nothing was run. Call again. They were: %s", abridge(arguments, 300))
	}
}

// usage returns the tokens of the response, whole or not, with estimates for what the provider has not reported. It
// is zero if nothing shows that the model read the prompt.
func (b *replyBuilder) usage(promptEstimate int) Usage {
	usage, whole := b.draft.Usage, b.finished
	if usage == (Usage{}) && b.progress() == 0 && (!whole || !b.draft.Begun) {
		return usage
	}
	if usage.PromptTokens <= 0 {
		usage.PromptTokens = promptEstimate
	}
	if usage.CompletionTokens <= 0 || !whole { // Anthropic reports a count at the start, and the real one at the end.
		written := messageTokens(&Message{Content: b.answer.String()}) + EstimateTokens(b.reasoning.String()) + b.draft.Received/4
		usage.CompletionTokens = max(usage.CompletionTokens, written)
	}
	usage.CachedTokens = min(max(usage.CachedTokens, 0), usage.PromptTokens)
	usage.CacheWriteTokens = min(max(usage.CacheWriteTokens, 0), usage.PromptTokens-usage.CachedTokens)
	usage.Calls = 1
	return usage
}
