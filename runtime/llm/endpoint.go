package llm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"

	"mcp-agent/runtime/config"
)

// endpoint is one model at one address.
type endpoint struct {
	config.Model
	slots *slots

	base, query string // BaseURL, split
	label       string // the model and its address, without secrets
	secrets     []string

	// What the server has refused, and so is no longer sent.
	refusesMaxTokens, refusesStreamOptions, refusesImages atomic.Bool
}

func newEndpoint(model config.Model, shared *slots) (*endpoint, error) {
	address, err := url.Parse(model.BaseURL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fmt.Errorf("the base_url of the model %s is not an address such as http://127.0.0.1:11434/v1", model.Model)
	}
	e := &endpoint{Model: model, slots: shared, query: address.RawQuery, secrets: secretsOf(&model, address)}
	address.RawQuery, address.Fragment = "", ""
	// People paste the whole address from a provider's example.
	e.base = strings.TrimSuffix(strings.TrimRight(address.String(), "/"), "/chat/completions")
	e.label = model.Model + " at " + e.publicAddress(address)
	return e, nil
}

func (e *endpoint) publicAddress(address *url.URL) string {
	return address.Scheme + "://" + address.Host + e.printable(address.EscapedPath())
}

// secretsOf lists what a provider's error might echo, longest first.
func secretsOf(model *config.Model, address *url.URL) []string {
	var secrets []string
	for _, value := range model.Headers {
		secrets = append(secrets, value, value[strings.LastIndexByte(value, ' ')+1:])
	}
	for _, values := range address.Query() {
		secrets = append(secrets, values[0], url.QueryEscape(values[0]))
	}
	// Hiding a short value would only garble the message. One that is surely a secret may be shorter.
	secrets = slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < 8 })
	password, _ := address.User.Password()
	secrets = slices.DeleteFunc(append(secrets, model.APIKey, password), func(secret string) bool { return len(secret) < 4 })
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return secrets
}

// printable makes a provider's words fit to show: one short line, with no secret and no control character.
func (e *endpoint) printable(text string) string {
	for _, secret := range e.secrets {
		text = strings.ReplaceAll(text, secret, "[hidden]")
	}
	words := strings.FieldsFunc(abridge(text, 600), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return strings.ToValidUTF8(strings.Join(words, " "), "\uFFFD")
}

// body returns the request's JSON in pieces, and an estimate of its tokens.
func (e *endpoint) body(req *Request) (pieces [][]byte, tokens int, err error) {
	tools := bytes.TrimSpace(req.Tools)
	hasTools := len(tools) > len("null")
	head, err := json.Marshal(e.parameters(hasTools))
	if err != nil {
		return nil, 0, fmt.Errorf("extra_body or temperature cannot be sent as JSON: %w", err)
	}
	pieces = append(make([][]byte, 0, 8), head[:len(head)-len("}")])
	if hasTools {
		if tools, err = e.withExtraTools(tools); err != nil {
			return nil, 0, fmt.Errorf("extra_body.tools cannot be sent as JSON: %w", err)
		}
		pieces = append(pieces, []byte(`,"tools":`), tools)
	}
	messages, tokens := req.History.encode(req.System, req.Tools, e.Vision && !e.refusesImages.Load())
	pieces = append(append(pieces, []byte(`,"messages":[`)), messages...)
	return append(pieces, []byte("]}")), tokens, nil
}

// parameters returns all of a request but its messages and the agent's tools.
func (e *endpoint) parameters(hasTools bool) map[string]any {
	parameters := map[string]any{"model": e.Model.Model, "stream": e.Stream}
	if e.Stream && !e.refusesStreamOptions.Load() {
		parameters["stream_options"] = json.RawMessage(`{"include_usage":true}`)
	}
	if e.Temperature != nil {
		parameters["temperature"] = *e.Temperature
	}
	if e.MaxTokens > 0 && e.refusesMaxTokens.Load() {
		parameters["max_completion_tokens"] = e.MaxTokens
	} else if e.MaxTokens > 0 {
		parameters["max_tokens"] = e.MaxTokens
	}
	maps.Copy(parameters, e.ExtraBody)
	delete(parameters, "messages")
	if hasTools {
		delete(parameters, "tools")
	} else if parameters["tools"] == nil { // These are refused without tools.
		delete(parameters, "tool_choice")
		delete(parameters, "parallel_tool_calls")
	}
	return parameters
}

// withExtraTools adds the provider's own tools, such as a web search, that extra_body names.
func (e *endpoint) withExtraTools(tools []byte) ([]byte, error) {
	if e.ExtraBody["tools"] == nil {
		return tools, nil
	}
	extra, err := json.Marshal(e.ExtraBody["tools"])
	return encodeArray(append(elements(tools), elements(extra)...)), err
}

// adapt reports whether a refusal was of something that the next request will do without.
func (e *endpoint) adapt(f *failure, req *Request) bool {
	switch {
	case e.Vision && f.blind: // Or one image in a conversation would fail each later request.
		e.refusesImages.Store(true)
		req.notify("The model %s takes no images, so it gets a note in their place. Set vision = false, or choose another model.", e.label)
	case f.class != rejected:
		return false
	case e.MaxTokens > 0 && strings.Contains(f.detail, "max_completion_tokens"): // OpenAI's reasoning models
		e.refusesMaxTokens.Store(true)
	case e.Stream && strings.Contains(f.detail, "stream_options"):
		e.refusesStreamOptions.Store(true)
	default:
		return false
	}
	return true
}
