package llm

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"

	"mcp-agent/runtime/llm/provider"
)

// call is one Chat under way, which may take many requests to several models.
type call struct {
	http *http.Client
	req  *Request

	usage   Usage
	partial string // of the last request
}

// wireRequest is a request in the form that one endpoint takes.
type wireRequest struct {
	format
	body    [][]byte
	history encodedHistory
	// voidsSignatures means that it is the first to leave out signatures that were refused.
	voidsSignatures bool
}

func (c *call) encode(e *endpoint, quirks provider.Quirks, lastWord string) (*wireRequest, error) {
	w := &wireRequest{format: e.format(quirks)}
	w.history = c.req.History.encode(w.format, c.req.System, c.req.Tools, lastWord)
	request := provider.Request{
		Model: &e.Model, Quirks: w.quirks, System: c.req.System, Tools: c.req.Tools.encode(w.api), OneOff: c.req.OneOff,
		Earlier: w.history.earlier, Latest: w.history.latest, UnsignedTurn: w.history.unsignedTurn,
	}
	if c.req.Session != "" {
		sum := sha256.Sum256([]byte(c.req.Session))
		request.CacheKey = hex.EncodeToString(sum[:16])
	}
	var err error
	w.body, err = w.api.Body(&request)
	return w, err
}

// askAdapting makes a request, and again in another form for as long as the server says what it minds about the form.
func (c *call) askAdapting(ctx context.Context, e *endpoint, lastWord string) (Reply, error) {
	quirks := provider.Quirks(e.quirks.Load())
	w, err := c.encode(e, quirks, lastWord)
	if err != nil {
		return Reply{}, err
	}
	for {
		if f := e.refusals.find(w.promptID()); f != nil {
			return Reply{}, f
		}
		reply, err := c.askOnce(ctx, e, w)
		f, failed := errors.AsType[*failure](err)
		if !failed || f.class != rejected && f.class != misconfigured {
			// Only now is it known that the changes helped. An error may name a parameter just by quoting the request.
			e.learn(quirks, c.req)
			return reply, err
		}
		next, learned := c.adapt(e, w, quirks, f, lastWord)
		if next == nil {
			f.nameTool(c.req.Tools)
			return Reply{}, f
		}
		w, quirks = next, learned
	}
}

// adapt returns a request that avoids what f complains of, or nil. It never returns the one that was refused.
func (c *call) adapt(e *endpoint, refused *wireRequest, quirks provider.Quirks, f *failure, lastWord string) (*wireRequest, provider.Quirks) {
	changed := func(quirks provider.Quirks) *wireRequest {
		w, err := c.encode(e, quirks, lastWord)
		if err != nil || bytes.Equal(bytes.Join(w.body, nil), bytes.Join(refused.body, nil)) {
			return nil
		}
		w.voidsSignatures = refused.voidsSignatures
		return w
	}
	for _, quirk := range suggestedQuirks(f, quirks) {
		if w := changed(quirks | quirk); w != nil {
			return w, quirks | quirk
		}
	}
	if mentionsAny(f.complaint, signatureWordings...) {
		c.req.History.voidSignatures(refused.origin)
		if w := changed(quirks); w != nil {
			w.voidsSignatures = true
			return w, quirks
		}
	}
	return nil, quirks
}

// askOnce makes one request.
func (c *call) askOnce(ctx context.Context, e *endpoint, w *wireRequest) (Reply, error) {
	if c.req.Admit != nil {
		if err := c.req.Admit(ctx); err != nil {
			return Reply{}, err
		}
	}
	if err := e.slots.acquire(ctx, c.req.Live); err != nil {
		return Reply{}, err
	}
	defer e.slots.release()
	builder := newReplyBuilder(w.api, c.req)
	x := exchange{http: c.http, endpoint: e, request: w, reply: builder}
	reply, failed := x.run(ctx)
	usage := builder.usage(w.history.tokens)
	c.count(e, usage)
	if failed == nil {
		c.record(&reply.Message, w)
		reply.promptCut = c.checkPromptSize(e, usage.PromptTokens, w.history.tokens)
		return reply, nil
	}
	c.partial = builder.answer.String()[:builder.shown]
	if err := ctx.Err(); err != nil {
		return Reply{}, err
	}
	if failed.class == refused && builder.progress() == 0 { // Otherwise it was the reply, and the next may differ.
		e.refusals.add(w.promptID(), failed)
	}
	builder.discard()
	return Reply{}, failed
}

func (c *call) count(e *endpoint, usage Usage) {
	if usage.Calls == 0 {
		return
	}
	e.setCost(&usage)
	c.usage.Add(usage)
	if c.req.OnUsage != nil {
		c.req.OnUsage(e.Model.Model, usage)
	}
}

// record notes in a reply what is needed to send it back.
func (c *call) record(m *Message, w *wireRequest) {
	if replaced := c.req.History.giveUniqueIDs(m.ToolCalls); replaced {
		m.Native = nil
	}
	if m.Native != nil {
		m.Native.Checksum = nativeChecksum(w.history.checksum, m)
	}
	m.VoidsSignatures = w.voidsSignatures
	if m.ToolCalls != nil || m.Native != nil || m.ReasoningField != "" || m.ReasoningDetails != nil || m.VoidsSignatures {
		m.Origin = w.origin
	}
}

// checkPromptSize reports whether the server read far less than it was sent, and warns the conversation once.
func (c *call) checkPromptSize(e *endpoint, read, estimate int) (cut bool) {
	const smallestContext = 2048 // Ollama's
	cut = estimate > 2*smallestContext && read < estimate/2
	if cut && c.req.OnNotice != nil && c.req.History.firstCut() {
		c.req.notify(c.req.Language.T("The model %s read only %d of about %d tokens, so its server may be cutting the conversation. "+
			"Give it a larger context (for Ollama: OLLAMA_CONTEXT_LENGTH), or lower auto_compact_threshold.", e.label, read, estimate))
	}
	return cut
}
