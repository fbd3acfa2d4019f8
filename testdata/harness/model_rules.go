package harness

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"image"
	_ "image/gif" // for image.DecodeConfig
	_ "image/jpeg"
	_ "image/png"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A Provider is a strict mode of the Model: the rules that a real one has, and the words in which it refuses.
type Provider string

// The providers. All have limits on images, want a plain object at a schema's root, and filter Forbidden.
const (
	// OpenAI takes tools only on Responses, where it wants its own encrypted reasoning back.
	OpenAI Provider = "openai"
	// Anthropic binds each signature to the prompt before it. OlderAnthropic also thinks only on a budget.
	Anthropic      Provider = "anthropic"
	OlderAnthropic Provider = "older-anthropic"
	// Mistral and Gemma want roles to alternate, and Mistral ids of nine characters.
	Mistral Provider = "mistral"
	Gemma   Provider = "gemma"
	// Cerebras refuses reasoning_content, DeepSeek demands it, and Gemini demands signatures.
	Cerebras Provider = "cerebras"
	DeepSeek Provider = "deepseek"
	Gemini   Provider = "gemini"
)

// Providers lists them all.
var Providers = []Provider{OpenAI, Anthropic, OlderAnthropic, Mistral, Gemma, Cerebras, DeepSeek, Gemini}

// Forbidden is a word that every Provider's content filter refuses, wherever it is in a request.
const Forbidden = "xyzzy-forbidden"

// API returns the value of the key api that the provider is reached by.
func (p Provider) API() string {
	if p == Anthropic || p == OlderAnthropic {
		return "anthropic"
	}
	return "chat"
}

// callID gives each provider ids that some other refuses.
func (p Provider) callID(request, call int) string {
	switch p {
	case Mistral:
		return fmt.Sprintf("M%05d%03d", request, call)
	case Anthropic, OlderAnthropic:
		return fmt.Sprintf("toolu_%s_%d_%d", p, request, call)
	case DeepSeek:
		return fmt.Sprintf("functions.call:%d", call) // the same in every reply
	case Gemini:
		return fmt.Sprintf("function-call-%030d-%d", request, call)
	}
	return fmt.Sprintf("call_%d_%d", request, call)
}

// A Refusal is a request that broke a rule of the Provider. It does not fail the test, since a client can learn of
// some rules in no other way.
type Refusal struct {
	Rule          string
	Status        int
	Code, Message string
	Request       Request
}

// Imitate makes the model as strict as a provider, and has it keep a Bill.
func (m *Model) Imitate(provider Provider) *Model {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.provider = provider
	return m
}

// Refusals returns those so far.
func (m *Model) Refusals() []Refusal {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.refusals)
}

// ChangeAccount makes all the signatures so far invalid.
func (m *Model) ChangeAccount() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.secret = rand.Text()
}

func (m *Model) sign(api, reasoning, prefix string) string {
	if api != "anthropic" {
		reasoning, prefix = "", ""
	}
	sum := sha256.Sum256([]byte(m.secret + reasoning + prefix))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// A rule returns the provider's words if a request breaks it.
type rule struct {
	name      string
	providers []Provider // all, if nil
	check     func(*Model, Request) string
}

var (
	claudes = []Provider{Anthropic, OlderAnthropic}
	rules   = []rule{
		{"api", []Provider{OpenAI}, checkToolsOnChat},
		{"order", []Provider{Mistral, Gemma}, checkAlternation},
		{"order", append([]Provider{Gemini}, claudes...), checkFirstAndLast},
		{"ids", nil, checkIDs},
		{"schema", nil, checkSchemas},
		{"image", nil, checkImages},
		{"cache", claudes, checkCacheMarks},
		{"thinking", claudes, checkThinking},
		{"signature", claudes, checkThinkingSignatures},
		{"signature", []Provider{OpenAI}, checkEncryptedReasoning},
		{"signature", []Provider{Gemini}, checkThoughtSignatures},
		{"reasoning", []Provider{Gemini}, checkHasSignatures},
		{"reasoning", []Provider{DeepSeek}, checkHasReasoning},
		{"reasoning", []Provider{Cerebras, Mistral}, checkNoExtraFields},
	}
)

func (m *Model) judge(request Request) *Refusal {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.provider == "" {
		return nil
	}
	refusal := m.firstBroken(request)
	if refusal != nil {
		refusal.Status, refusal.Request = cmp.Or(refusal.Status, http.StatusBadRequest), request
		m.refusals = append(m.refusals, *refusal)
	}
	return refusal
}

func (m *Model) firstBroken(request Request) *Refusal {
	for _, r := range rules {
		if r.providers == nil || slices.Contains(r.providers, m.provider) {
			if words := r.check(m, request); words != "" {
				return &Refusal{Rule: r.name, Message: words}
			}
		}
	}
	if !strings.Contains(request.Body, Forbidden) {
		return nil
	}
	switch m.provider {
	case Anthropic, OlderAnthropic, Gemini: // by the reply's stop reason
		return &Refusal{Rule: "filter", Status: http.StatusOK}
	case DeepSeek:
		return &Refusal{Rule: "filter", Message: "Content Exists Risk"}
	case OpenAI:
		return &Refusal{Rule: "filter", Code: "invalid_prompt", Message: "Invalid prompt: your prompt was flagged as potentially violating our usage policy."}
	}
	return &Refusal{Rule: "filter", Code: "content_filter", Message: "The response was filtered due to the prompt triggering the content management policy."}
}

func checkToolsOnChat(_ *Model, r Request) string {
	if r.API == "chat" && len(r.Tools) > 0 && r.Get("reasoning_effort").Str != "none" {
		return "Function tools with reasoning_effort are not supported for " + r.Model +
			" in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'."
	}
	return ""
}

// checkAlternation is Mistral's template, which passes over calls and their results when it counts.
func checkAlternation(_ *Model, r Request) string {
	want, previous := "user", ""
	for _, message := range r.Messages {
		switch {
		case message.Role == "user" && previous == "tool":
			return "Expected last role User or Tool, but got user after tool"
		case message.Role == "system" || message.Role == "tool" || message.Calls != nil && want == "assistant":
		case message.Role != want:
			return "Conversation roles must alternate user/assistant/user/assistant/..."
		case want == "user":
			want = "assistant"
		default:
			want = "user"
		}
		previous = message.Role
	}
	return checkFirstAndLast(nil, r)
}

func checkFirstAndLast(_ *Model, r Request) string {
	first := slices.IndexFunc(r.Messages, func(m Message) bool { return m.Role != "system" })
	if first < 0 || r.Messages[first].Role != "user" || r.Last().Role == "assistant" {
		return "The conversation must begin and end with a user message."
	}
	return ""
}

var shortID, plainName = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`), regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func checkIDs(m *Model, r Request) string {
	seen := map[string]bool{}
	for _, message := range r.Messages {
		for _, call := range message.Calls {
			switch claude := slices.Contains(claudes, m.provider); {
			case m.provider == Mistral && !shortID.MatchString(call.ID):
				return "Tool call id was " + call.ID + " but must be a-z, A-Z, 0-9, with a length of 9."
			case m.provider == OpenAI && len(call.ID) > 40:
				return "Invalid 'call_id': string too long. Expected a string with maximum length 40."
			case claude && (!plainName.MatchString(call.ID) || seen[call.ID]):
				return "tool_use ids must be unique, and match the pattern '^[a-zA-Z0-9_-]+$'"
			case !plainName.MatchString(call.Name):
				return "Invalid 'function.name': string does not match pattern."
			}
			seen[call.ID] = true
		}
	}
	return ""
}

func checkSchemas(_ *Model, r Request) string {
	for i, text := range r.Schemas {
		schema := gjson.Parse(text)
		combined := slices.ContainsFunc([]string{"oneOf", "anyOf", "allOf", "enum", "not"}, func(key string) bool { return schema.Get(key).Exists() })
		if combined || schema.Get("type").Str != "object" || !schema.Get("properties").IsObject() || !plainName.MatchString(r.Tools[i]) {
			return fmt.Sprintf("tools.%d.input_schema: must be an object with properties, and does not support oneOf, allOf, or anyOf at the top level", i)
		}
	}
	return ""
}

// checkImages has Anthropic's limits, which are the tightest.
func checkImages(_ *Model, r Request) string {
	var addresses []string
	for _, message := range r.Messages {
		if r.API == "chat" && message.Role != "user" && message.Images != nil {
			return "Image URLs are only allowed for messages with role 'user'"
		}
		addresses = append(addresses, message.Images...)
	}
	side := 8000
	if len(addresses) > 20 {
		side = 2000
	}
	for _, address := range addresses {
		mime, encoded, _ := strings.Cut(strings.TrimPrefix(address, "data:"), ";base64,")
		data, _ := base64.StdEncoding.DecodeString(encoded)
		header, format, err := image.DecodeConfig(bytes.NewReader(data))
		switch {
		case len(encoded) > 5<<20:
			return "image exceeds 5 MB maximum"
		case err != nil:
			return "Could not process image"
		case mime != "image/"+format:
			return "Image does not match the provided media type " + mime
		case max(header.Width, header.Height) > side:
			return fmt.Sprintf("At least one of the image dimensions exceed max allowed size: %d pixels", side)
		}
	}
	return ""
}

func checkCacheMarks(_ *Model, r Request) string {
	marks := slices.DeleteFunc(promptBlocks(r), func(b block) bool { return !b.marked })
	if len(marks) > 4 || slices.ContainsFunc(marks, func(b block) bool { return b.Get("type").Str == "thinking" }) {
		return "A maximum of 4 blocks with cache_control may be provided, and none on a thinking block."
	}
	return ""
}

func checkThinking(m *Model, r Request) string {
	mode, budget := r.Get("thinking.type").Str, r.Get("thinking.budget_tokens").Int()
	switch {
	case m.provider == Anthropic && r.Get("temperature").Exists():
		return "`temperature` is deprecated for this model."
	case m.provider == Anthropic && mode == "enabled":
		return `"thinking.type.enabled" is not supported for this model.`
	case m.provider == OlderAnthropic && mode == "adaptive":
		return "adaptive thinking is not supported on this model"
	case mode != "enabled":
		return ""
	case budget < 1024 || budget >= r.Get("max_tokens").Int() || r.Get("temperature").Exists():
		return "`max_tokens` must be greater than `thinking.budget_tokens`, and `temperature` may only be 1"
	}
	if turn := currentTurn(r); len(turn) > 0 && turn[0].Get("content.0.type").Str != "thinking" {
		return "Expected `thinking` or `redacted_thinking`. When `thinking` is enabled, a final `assistant` message must start with a thinking block."
	}
	return ""
}

// currentTurn returns the assistant's messages since the user last spoke, as they are on the wire.
func currentTurn(r Request) (replies []gjson.Result) {
	for _, message := range r.Get("messages").Array() {
		switch role := message.Get("role").Str; {
		case role == "assistant":
			replies = append(replies, message)
		case role == "user" && message.Get("content.0.type").Str != "tool_result":
			replies = nil
		}
	}
	return replies
}

func checkThinkingSignatures(m *Model, r Request) string {
	for _, b := range promptBlocks(r) {
		if b.Get("type").Str == "thinking" && b.Get("signature").Str != m.sign(r.API, b.Get("thinking").Str, b.before) {
			return "Invalid `signature` in `thinking` block"
		}
	}
	return ""
}

func checkEncryptedReasoning(m *Model, r Request) string {
	items := r.Get("input").Array()
	for i, item := range items {
		switch encrypted := item.Get("encrypted_content"); {
		case item.Get("type").Str != "reasoning":
		case !encrypted.Exists():
			return "Item with id '" + item.Get("id").Str + "' not found. Items are not persisted when `store` is set to false."
		case encrypted.Str != m.sign(r.API, "", ""):
			return "The encrypted content could not be verified."
		case i+1 == len(items) || !items[i+1].Get("id").Exists():
			return "Item '" + item.Get("id").Str + "' of type 'reasoning' was provided without its required following item."
		}
	}
	return ""
}

const thoughtSignature = "tool_calls.0.extra_content.google.thought_signature"

func checkThoughtSignatures(m *Model, r Request) string {
	for _, signature := range r.Get("messages.#." + thoughtSignature).Array() {
		if signature.Str != m.sign(r.API, "", "") && signature.Str != "skip_thought_signature_validator" {
			return "Corrupted thought signature."
		}
	}
	return ""
}

func checkHasSignatures(_ *Model, r Request) string {
	for _, message := range currentTurn(r) {
		if message.Get("tool_calls").Exists() && !message.Get(thoughtSignature).Exists() {
			return "Function call is missing a thought_signature in functionCall parts."
		}
	}
	return ""
}

func checkHasReasoning(_ *Model, r Request) string {
	for _, message := range r.Get("messages").Array() {
		if message.Get("tool_calls").Exists() && message.Get("reasoning_content").Type != gjson.String {
			return "The `reasoning_content` in the thinking mode must be passed back to the API."
		}
	}
	return ""
}

func checkNoExtraFields(_ *Model, r Request) string {
	for i, message := range r.Get("messages").Array() {
		for _, field := range []string{"reasoning_content", "reasoning_details", "tool_calls.0.extra_content", "content.0.cache_control"} {
			if message.Get(field).Exists() {
				return fmt.Sprintf("messages.%d.assistant.%s: property 'messages.%[1]d.assistant.%[2]s' is unsupported", i, field)
			}
		}
	}
	return ""
}
