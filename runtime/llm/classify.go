package llm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/tools"
)

// Providers share no codes for these failures, so they are known by their words, in lower case. llama.cpp may give
// any of them the status 500, although no retry can help.
var (
	overflowWordings = []string{
		"context_length_exceeded", "context length", "context size", "context_size", "context window", "context limit",
		"prompt is too long", "prompt too long", "input is too long", "maximum prompt length", "maximum model length",
		"exceeds the maximum number of tokens", "reduce the length of the messages", "range of input length",
		"exceeded model token limit", "prompt exceeds max length", "`inputs` tokens + `max_new_tokens`",
		"string_above_max_length", "request_too_large",
	}
	templateWordings = []string{"does not support tools", "--jinja", "jinja exception", "--enable-auto-tool-choice"}
	filterWordings   = []string{
		"content_filter", "content filter", "content management policy", "content_policy", "content policy", "usage policy", "usage policies",
		"invalid_prompt", "data_inspection_failed", "datainspectionfailed", "inappropriate content", "content exists risk",
		"considered high risk", "prohibited_content", "was flagged", "sensitivecontent", "sensitive content", "敏感内容",
	}
	badImageWordings = []string{
		"could not process image", "unable to process input image", "failed to load image", "invalid image", "invalid_image",
		"valid image", "unsupported image", "image_parse_error", "image exceeds", "image dimensions", "image does not match",
		"image_too_large", "image is too large", "too many images", "too much media",
	}
	quotaWordings = []string{
		"insufficient_quota", "credit balance is too low", "arrearage", "insufficient balance", "insufficient_balance", "insufficient credits",
		"billing_hard_limit", "billing_error", "exceeded_current_quota", "api usage limits", "余额不足",
	}
	// DashScope answers a limit of tokens a minute with OpenAI's code for a spent quota.
	dashScopeWordings = []string{"aliyun", "alibabacloud", "dashscope", "allocated quota exceeded", "throttling"}
)

// replyFailure reads an error that came inside a successful response.
func replyFailure(body []byte) *failure {
	status := int(errorObject(body).Get("code").Int())
	if status < 400 || status >= 600 {
		status = 0
	}
	return providerFailure(status, nil, body, "")
}

// providerFailure reads a provider's error. Its status is 0 if there is none.
func providerFailure(status int, header http.Header, body []byte, host string) *failure {
	f := &failure{class: transient, status: status, detail: providerMessage(body)}
	if status != 0 {
		f.what = i18n.Format("answered %s", strings.TrimSpace(fmt.Sprint(status, " ", http.StatusText(status))))
	}
	fields := errorObject(body)
	f.complaint = strings.ToLower(tools.Clip(f.detail, maxErrorSize) + " " + fields.Get("param").Str + " " + fields.Get("code").Str)
	text := strings.ToLower(string(body))
	switch {
	case status == http.StatusTooManyRequests && mentionsAny(host+text, dashScopeWordings...):
		f.remedy = remedyRate
		f.takeHint(header, text)
	case status == http.StatusPaymentRequired || mentionsAny(text, quotaWordings...):
		f.class, f.remedy = exhausted, remedyQuota
	case status == http.StatusTooManyRequests:
		f.remedy = remedyRate
		f.takeHint(header, text)
	case f.classifyByWords(text):
	case status == http.StatusRequestEntityTooLarge:
		f.class, f.remedy = overflow, remedyOverflow
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		f.class, f.remedy = misconfigured, remedyKey
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		f.class, f.remedy = misconfigured, remedyNotFound
		if host == "localhost" || !strings.ContainsAny(host, "abcdefghijklmnopqrstuvwxyz") || strings.Contains(host+text, "ollama") {
			f.remedy = remedyPull
		}
	case status == http.StatusRequestTimeout || status >= 500:
		f.takeHint(header, text)
	case status != 0 || strings.Contains(text, "invalid_request_error"):
		f.class = rejected
	}
	return f
}

// classifyByWords reports whether text names a failure that means the same under any status.
func (f *failure) classifyByWords(text string) bool {
	switch {
	case strings.Contains(text, "no user query found in messages"):
		f.class, f.remedy = overflow, remedyOllama
	case mentionsAny(text, overflowWordings...):
		f.class, f.remedy = overflow, remedyOverflow
	case mentionsAny(text, noImageWordings...):
		f.class = misconfigured
	case f.status != http.StatusUnauthorized && (mentionsAny(text, filterWordings...) || mentionsAny(text, badImageWordings...)):
		f.class = refused
	case mentionsAny(text, templateWordings...):
		f.class, f.remedy = misconfigured, remedyTemplate
	default:
		return false
	}
	return true
}

// errorObject finds the error in {"error":{…}}, in Gemini's list of those, or bare.
func errorObject(body []byte) gjson.Result {
	if !json.Valid(body) {
		return gjson.Result{}
	}
	outer := gjson.ParseBytes(body)
	if outer.IsArray() {
		outer = outer.Get("0")
	}
	if inner := outer.Get("error"); inner.IsObject() {
		return inner
	}
	return outer
}

func providerMessage(body []byte) string {
	if body = bytes.TrimSpace(body); bytes.HasPrefix(body, []byte("<")) {
		return "" // a proxy's page, which says no more than its status
	}
	fields := errorObject(body)
	message := cmp.Or(fields.Get("message").Str, fields.Get("error").Str, fields.Get("detail").Str, string(body))
	// OpenRouter's own message is only "Provider returned error".
	return addLine(fields.Get("metadata.raw").Str, message)
}
