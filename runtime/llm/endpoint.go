package llm

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm/anthropic"
	"mcp-agent/runtime/llm/chat"
	"mcp-agent/runtime/llm/provider"
	"mcp-agent/runtime/llm/responses"
)

// The hosts that get their own APIs without a setting.
const (
	openAIHost    = "api.openai.com"
	anthropicHost = "api.anthropic.com"
)

// apis has each value of the key api, and how the address of its requests ends.
var apis = map[string]struct {
	provider.API
	path string
}{
	config.APIChat:      {chat.API{}, "/chat/completions"},
	config.APIResponses: {responses.API{}, "/responses"},
	config.APIAnthropic: {anthropic.API{}, "/messages"},
}

// endpoint is one model at one address. Its API is never empty.
type endpoint struct {
	config.Model
	slots *slots

	base, query string // BaseURL, split
	host        string
	label       string // the model and its address, without secrets
	secrets     []string

	quirks   atomic.Uint32 // the provider.Quirks that are known so far
	refusals refusals
}

func newEndpoint(model config.Model, shared *slots) (*endpoint, error) {
	address, err := url.Parse(model.BaseURL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fmt.Errorf("the base_url of the model %s is not an address such as http://127.0.0.1:11434/v1", model.Model)
	}
	e := &endpoint{Model: model, slots: shared, query: address.RawQuery, host: strings.ToLower(address.Hostname()), secrets: secretsOf(&model, address)}
	address.RawQuery, address.Fragment = "", ""
	e.base = strings.TrimRight(address.String(), "/")
	e.label = model.Model + " at " + e.publicAddress(address)
	for name, api := range apis { // People paste the whole address from a provider's example.
		if base, pasted := strings.CutSuffix(e.base, api.path); pasted {
			e.base, e.API = base, cmp.Or(e.API, name)
			break
		}
	}
	if len(model.ExtraBody) == 0 { // It would have been written for chat completions.
		e.API = cmp.Or(e.API, map[string]string{openAIHost: config.APIResponses, anthropicHost: config.APIAnthropic}[e.host])
	}
	e.API = cmp.Or(e.API, config.APIChat)
	return e, nil
}

// format returns how requests are written, given the quirks that have been learned.
func (e *endpoint) format(quirks provider.Quirks) format {
	name := e.API
	if name == config.APIChat && quirks.Has(provider.PrefersResponses) && !quirks.Has(provider.LacksResponses) {
		name = config.APIResponses
	}
	if !e.Vision {
		quirks |= provider.NoImages
	}
	// Many chat servers refuse a field that they do not know, so these go only where they are of use.
	if name == config.APIChat && !strings.Contains(strings.ToLower(e.Model.Model), "claude") {
		quirks |= provider.NoCacheMarks
	}
	if name == config.APIChat && e.host != openAIHost {
		quirks |= provider.NoCacheKey
	}
	origin := fmt.Sprintf("%s/%08x", name, crc32.ChecksumIEEE([]byte(e.label)))
	return format{api: apis[name].API, origin: origin, quirks: quirks}
}

// authorize gives a request the address's query, the API's headers and the owner's.
func (e *endpoint) authorize(req *http.Request, api provider.API) {
	req.URL.RawQuery = e.query
	req.Header.Set("User-Agent", "mcp-agent")
	api.Authorize(req.Header, e.APIKey)
	for name, value := range e.Headers {
		req.Header.Set(name, value)
		if strings.EqualFold(name, "Host") {
			req.Host = value
		}
	}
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
