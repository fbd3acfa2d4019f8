package llm

import (
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"mcp-agent/runtime/i18n"
)

// The errors that Chat's may match. When several models have failed it may match several.
var (
	// ErrUnavailable matches a failure that may pass by itself: no connection, silence, a rate limit, a spent quota, a
	// server's error or a broken reply.
	ErrUnavailable = errors.New("the model is unavailable")
	// ErrOverflow matches a request that was too long for the model. Compact the history and ask again.
	ErrOverflow = errors.New("the conversation is too long for the model")
	// ErrRefused matches a refusal of what some message holds, by a content filter or a check of images. Providers
	// do not say which message, and will refuse every request that has it.
	ErrRefused = errors.New("the provider refused the content")
	// ErrRejected matches a request that the provider called bad, for no reason that is known here. That may be a
	// refusal of content in other words.
	ErrRejected = errors.New("the provider rejected the request")
	// ErrEmpty matches a reply that had neither words nor calls, even when asked again.
	ErrEmpty = errors.New("the model's reply was empty")
	// ErrNotFound matches a model or an address that the server does not know.
	ErrNotFound = errors.New("the server does not know the model")
)

// class decides what is done about a failure.
type class int

const (
	rejected      class = iota // the request is at fault, so nothing else is tried
	refused                    // likewise, for its content
	overflow                   // likewise, but a shorter one may do
	misbehaved                 // the reply is at fault, and another would cost as much
	empty                      // worth asking once more, and then another model
	misconfigured              // only another model can help
	exhausted                  // will pass, but not soon enough to retry
	transient                  // worth a retry
)

const (
	remedyConnect = i18n.Text("To connect a model, start its server (for Ollama: `ollama serve`), or set base_url, api_key and model under [llm] " +
		"in mcp-agent.toml to any OpenAI-compatible API. MCP_AGENT_BASE_URL, MCP_AGENT_API_KEY and MCP_AGENT_MODEL do the same.")
	remedyAddress     = i18n.Text("Check base_url in mcp-agent.toml: it usually ends in /v1.")
	remedyNotFound    = i18n.Text("Check model, api and base_url (which usually ends in /v1) in mcp-agent.toml.")
	remedyPull        = i18n.Text("Check model, api and base_url (which usually ends in /v1) in mcp-agent.toml. With Ollama, `ollama pull` fetches a model.")
	remedyKey         = i18n.Text("Check api_key in mcp-agent.toml, or MCP_AGENT_API_KEY.")
	remedySilence     = i18n.Text("If the model is only slow, raise timeout in mcp-agent.toml or set stream = true.")
	remedyEndless     = i18n.Text("Set max_tokens in mcp-agent.toml.")
	remedyEmpty       = i18n.Text("Try again, or choose another model.")
	remedyTemplate    = i18n.Text("Choose a model, and a chat template on its server, that can call tools.")
	remedyOverflow    = i18n.Text("Give the model a larger context, or lower auto_compact_threshold in mcp-agent.toml.")
	remedyOllama      = i18n.Text("Its context is too small for the request, so the server dropped the question. Start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more.")
	remedyQuota       = i18n.Text("The account's quota or credit is spent: add to it, or set a fallback in mcp-agent.toml.")
	remedyRate        = i18n.Text("That is a rate limit: raise retry_count or lower max_parallel in mcp-agent.toml.")
	remedyAuthority   = i18n.Text("If your own authority or a proxy signed it, add that authority to the system's, or on Linux set SSL_CERT_FILE to its PEM file.")
	remedyCertificate = i18n.Text("Check the host in base_url, and this machine's clock.")
)

// failure is why one request failed.
type failure struct {
	class  class
	model  string      // its name and address
	what   i18n.Phrase // what the model did; "failed" if nil
	detail string      // often the provider's words
	remedy i18n.Phrase

	status int
	// complaint is the provider's words in lower case. It may hold secrets, and is never shown.
	complaint  string
	retryAfter time.Duration
	hinted     bool // the provider gave retryAfter
}

func (f *failure) Error() string { return f.In(i18n.English) }

func (f *failure) In(language i18n.Language) string {
	if f.remedy == nil {
		return f.summary(language)
	}
	return language.T("%s %s", f.summary(language), f.remedy)
}

func (f *failure) summary(language i18n.Language) string {
	text := language.T("the model %s failed", f.model)
	if f.what != nil {
		text = language.T("the model %s %s", f.model, f.what)
	}
	if f.detail != "" {
		text = language.T("%s: %s", text, f.detail)
	}
	if strings.TrimRight(text, ".?!。") == text {
		text += language.T(".")
	}
	return text
}

func (f *failure) Is(target error) bool {
	switch f.class {
	case rejected:
		return target == ErrRejected
	case refused:
		return target == ErrRefused
	case overflow:
		return target == ErrOverflow
	case empty:
		return target == ErrEmpty
	case misconfigured:
		return target == ErrNotFound && f.status == http.StatusNotFound
	}
	return target == ErrUnavailable && f.class >= exhausted
}

func brokenReply(detail string) *failure { return &failure{class: transient, detail: detail} }

// nameTool says which tool's schema was rejected. Providers give its place in the list, or a name that is easy to miss.
func (f *failure) nameTool(tools *Tools) {
	match := regexp.MustCompile(`\b(?:function_declarations|tools)[.\[](\d+)`).FindAllStringSubmatch(f.complaint, 2)
	if f.class != rejected || match == nil {
		return
	}
	if i, err := strconv.Atoi(match[len(match)-1][1]); err == nil && i < len(tools.Specs()) {
		f.class = misconfigured
		f.remedy = i18n.Format("That is the tool %s. Leave it out with denied_tools in its server's settings.", tools.specs[i].Name)
	}
}
