package llm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	// ErrUnavailable matches a failure that may pass by itself: no connection, silence, a rate limit, a server's error
	// or a broken reply.
	ErrUnavailable = errors.New("the model is unavailable")
	// ErrOverflow matches a request that was too long for the model. Compact the history and ask again.
	ErrOverflow = errors.New("the conversation is too long for the model")
)

// class decides what is done about a failure.
type class int

const (
	rejected      class = iota // the request is at fault, so nothing else is tried
	overflow                   // likewise, but a shorter one may do
	misconfigured              // only another model can help
	exhausted                  // will pass, but not soon enough to retry
	transient                  // worth a retry
)

const (
	remedyConnect = "To connect a model, start its server (for Ollama: `ollama serve`), or set base_url, api_key and model under [llm] " +
		"in mcp-agent.toml to any OpenAI-compatible API. MCP_AGENT_BASE_URL, MCP_AGENT_API_KEY and MCP_AGENT_MODEL do the same."
	remedyAddress  = "Check base_url in mcp-agent.toml: it usually ends in /v1."
	remedyNotFound = "Check model and base_url (which usually ends in /v1) in mcp-agent.toml. With Ollama, `ollama pull` fetches a model."
	remedyKey      = "Check api_key in mcp-agent.toml, or MCP_AGENT_API_KEY."
	remedySilence  = "If the model is only slow, raise timeout in mcp-agent.toml or set stream = true."
	remedyTemplate = "Choose a model, and a chat template on its server, that can call tools."
	remedyOverflow = "Give the model a larger context, or lower auto_compact_threshold in mcp-agent.toml."
)

// failure is why one request failed.
type failure struct {
	class  class
	model  string // its name and address
	what   string // what the model did; "failed" if empty
	detail string // often the provider's words
	remedy string

	retryAfter time.Duration
	hinted     bool // the provider gave retryAfter
	blind      bool // the model takes no images
}

func (f *failure) Error() string { return strings.TrimSpace(f.summary() + " " + f.remedy) }

func (f *failure) summary() string {
	text := "the model " + f.model + " " + cmp.Or(f.what, "failed")
	if f.detail != "" {
		text += ": " + f.detail
	}
	if strings.TrimRight(text, ".?!。") == text {
		text += "."
	}
	return text
}

func (f *failure) Is(target error) bool {
	return target == ErrOverflow && f.class == overflow || target == ErrUnavailable && f.class >= exhausted
}

func brokenReply(detail string) *failure { return &failure{class: transient, detail: detail} }

// replyFailure reads an error that came inside a successful response.
func replyFailure(body []byte) *failure {
	status := 0
	if code, err := strconv.Atoi(strings.Trim(string(errorObject(body).get("code")), `"`)); err == nil && code >= 400 && code < 600 {
		status = code
	}
	return providerFailure(status, nil, body)
}

// providerFailure reads a provider's error. Its status is 0 if there is none.
func providerFailure(status int, header http.Header, body []byte) *failure {
	f := &failure{class: transient, detail: providerMessage(body)}
	if status != 0 {
		f.what = strings.TrimSpace(fmt.Sprintf("answered %d %s", status, http.StatusText(status)))
	}
	text := strings.ToLower(string(body))
	switch {
	case status == http.StatusRequestEntityTooLarge || status != http.StatusTooManyRequests && mentionsAny(text, overflowWordings):
		f.class, f.remedy = overflow, remedyOverflow
	case mentionsAny(text, blindWordings):
		f.class, f.blind = misconfigured, true
	case mentionsAny(text, templateWordings):
		f.class, f.remedy = misconfigured, remedyTemplate
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		f.class, f.remedy = misconfigured, remedyKey
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		f.class, f.remedy = misconfigured, remedyNotFound
	case status == http.StatusPaymentRequired || strings.Contains(text, "insufficient_quota"):
		f.class = exhausted
	case status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || status >= 500:
		f.takeHint(header, text)
	case status != 0 || strings.Contains(text, "invalid_request_error"):
		f.class = rejected
	}
	return f
}

// These failures are known by their words, in lower case. llama.cpp may give any of them the status 500, although no
// retry can help.
var (
	overflowWordings = []string{
		"context_length_exceeded", "context length", "context size", "context_size", "context window", "context limit",
		"prompt is too long", "prompt too long", "input is too long", "maximum prompt length", "maximum model length",
		"exceeds the maximum number of tokens", "reduce the length of the messages", "range of input length",
		"exceeded model token limit", "prompt exceeds max length", "`inputs` tokens + `max_new_tokens`",
	}
	blindWordings = []string{
		"image input is not supported", "support image input", "image_url is only supported", "not a multimodal model",
		"unknown variant `image_url`",
	}
	templateWordings = []string{"does not support tools", "--jinja", "jinja exception", "--enable-auto-tool-choice"}
)

func mentionsAny(text string, wordings []string) bool {
	return slices.ContainsFunc(wordings, func(wording string) bool { return strings.Contains(text, wording) })
}

// errorObject finds the error in {"error":{…}}, in Gemini's list of those, or bare.
func errorObject(body []byte) object {
	if !json.Valid(body) {
		return nil
	}
	if list := elements(body); len(list) > 0 {
		body = list[0]
	}
	outer := members(body)
	if inner := members(outer.get("error")); len(inner) > 0 {
		return inner
	}
	return outer
}

func providerMessage(body []byte) string {
	if kind(body) == '<' {
		return "" // a proxy's page, which says no more than its status
	}
	fields := errorObject(body)
	message := cmp.Or(unquote(fields.get("message")), unquote(fields.get("error")), unquote(fields.get("detail")), string(bytes.TrimSpace(body)))
	// OpenRouter's own message is only "Provider returned error".
	return addLine(unquote(members(fields.get("metadata")).get("raw")), message)
}
