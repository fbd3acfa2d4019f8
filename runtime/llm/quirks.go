package llm

import (
	"net/http"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/llm/provider"
)

// Servers have no way to say what they take, and no codes for what they refuse. So a quirk is learned from the words
// of a refusal, in lower case, and kept for as long as the process runs.
var quirkWordings = []struct {
	quirk provider.Quirks
	// The complaint names one of subjects, and one of verbs if there are any.
	subjects, verbs []string
	// notice tells the owner of a setting that has no effect.
	notice i18n.Text
}{
	{quirk: provider.PrefersResponses, subjects: []string{"/responses", "responses api"}},
	{quirk: provider.NoImages, subjects: noImageWordings,
		notice: i18n.Text("takes no images, so it gets a note in their place. Set vision = false, or choose another model.")},
	{quirk: provider.MaxCompletionTokens, subjects: []string{"max_completion_tokens"}},
	{quirk: provider.ShortReplies, subjects: []string{"max_tokens"}},
	{quirk: provider.NoStreamOptions, subjects: []string{"stream_options"}},
	{quirk: provider.NoCacheMarks, subjects: []string{"cache_control"}},
	{quirk: provider.NoCacheKey, subjects: []string{"prompt_cache_key"}},
	{quirk: provider.NeedsReasoning, subjects: []string{"reasoning_content"}, verbs: []string{"missing", "passed back", "required"}},
	{quirk: provider.NoReasoning, subjects: []string{"reasoning_content", "reasoning_details", "extra_content", `"reasoning"`, "reasoning'"}},
	{quirk: provider.NeedsSignature, subjects: []string{"thought_signature"}, verbs: []string{"missing"}},
	{quirk: provider.ShortIDs, subjects: []string{"tool call id"}, verbs: []string{"length of 9", "length 9"}},
	{quirk: provider.NoReasoningSummary, subjects: []string{"reasoning.summary", "reasoning summaries"}},
	{quirk: provider.NoEncryptedReasoning, subjects: []string{"encrypted content is not supported"}},
	{quirk: provider.ThinkingBudget, subjects: []string{"adaptive", "output_config", "effort parameter"}},
	{quirk: provider.NoEffort, subjects: []string{"reasoning_effort", "reasoning.effort", "reasoningeffort", "support thinking"},
		notice: i18n.Text("does not take this reasoning_effort, so none is sent. Change or remove that key.")},
	{quirk: provider.NoTemperature, subjects: []string{"temperature"},
		notice: i18n.Text("does not take this temperature, so none is sent. Change or remove that key.")},
}

var (
	noImageWordings = []string{
		"image input is not supported", "support image input", "image_url is only supported", "not a multimodal model",
		"unknown variant `image_url`",
	}
	// signatureWordings refuse signed reasoning, as after a change of account.
	signatureWordings = []string{"signature", "encrypted_content", "encrypted content", "thinking` block", "thinking block", "'rs_"}
)

// suggestedQuirks returns those that might explain a refusal and are not yet known, the likeliest first.
func suggestedQuirks(f *failure, known provider.Quirks) (quirks []provider.Quirks) {
	missing := f.status == http.StatusNotFound || f.status == http.StatusMethodNotAllowed
	if missing && known.Has(provider.PrefersResponses) && !known.Has(provider.LacksResponses) {
		return []provider.Quirks{provider.LacksResponses}
	}
	for _, row := range quirkWordings {
		if !known.Has(row.quirk) && mentionsAny(f.complaint, row.subjects...) && (row.verbs == nil || mentionsAny(f.complaint, row.verbs...)) {
			quirks = append(quirks, row.quirk)
		}
	}
	return quirks
}

// learn keeps quirks for later requests.
func (e *endpoint) learn(quirks provider.Quirks, req *Request) {
	added := quirks &^ provider.Quirks(e.quirks.Or(uint32(quirks)))
	for _, row := range quirkWordings {
		if added.Has(row.quirk) && row.notice != "" {
			req.notify(req.Language.T("The model %s %s", e.label, row.notice))
		}
	}
}
