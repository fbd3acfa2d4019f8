package llm

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/i18n"
)

const (
	// usageWait is how long token counts may take to follow a finish reason.
	usageWait = 5 * time.Second
	// closeWait is how long a complete reply waits for its response to end, which keeps the connection usable.
	closeWait = 100 * time.Millisecond
	// maxErrorSize is how much of an error's body is read.
	maxErrorSize = 64 << 10

	// keepAliveTimeouts is for how many timeouts keep-alives alone can hold a request open.
	keepAliveTimeouts = 4
	// longestRequest ends even a request that keeps writing, unless the keep-alive limit is longer.
	longestRequest = time.Hour
)

// exchange is one request and its response. go-openai's client is not used for it: that would encode the whole
// history each time, and cannot tell a cut stream from a whole one.
type exchange struct {
	http     *http.Client
	endpoint *endpoint
	request  *wireRequest
	reply    *replyBuilder

	response *http.Response
	// silence runs while no byte comes, and stall while the model writes nothing.
	silence, stall *time.Timer
	patience       time.Duration
	progress       int
}

func (x *exchange) run(ctx context.Context) (Reply, *failure) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := func(after time.Duration, what i18n.Phrase, remedy i18n.Text) *time.Timer {
		return time.AfterFunc(after, func() {
			cancel(&failure{class: transient, what: i18n.Format("timed out after %s %s", config.FormatDuration(after), what), remedy: remedy})
		})
	}
	x.patience = x.endpoint.Timeout
	x.silence = limit(x.patience, i18n.Text("of silence"), remedySilence)
	defer x.silence.Stop()
	x.stall = limit(x.stallLimit(), i18n.Text("in which it kept the connection alive but wrote nothing"), remedySilence)
	defer x.stall.Stop()
	defer limit(max(longestRequest, x.stallLimit()), i18n.Text("without ending its reply"), remedyEndless).Stop()

	reply, err := x.complete(ctx)
	if err == nil {
		return reply, nil
	}
	f := *x.explain(err, context.Cause(ctx))
	f.model, f.detail = x.endpoint.label, x.endpoint.printable(f.detail)
	return Reply{}, &f
}

func (x *exchange) stallLimit() time.Duration {
	return max(x.endpoint.Timeout, keepAliveTimeouts*x.endpoint.Timeout) // The product may overflow.
}

func (x *exchange) complete(ctx context.Context) (Reply, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, x.request.api.Address(x.endpoint.base), nil)
	if err != nil {
		return Reply{}, err
	}
	setBody(req, x.request.body)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json")
	if x.endpoint.Stream {
		req.Header.Set("Accept", "text/event-stream")
	}
	// Not sent, but lets net/http repeat the request if the server had just closed the kept connection.
	req.Header["Idempotency-Key"] = nil
	x.endpoint.authorize(req, x.request.api)
	response, err := x.http.Do(req)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	x.response = response
	if response.StatusCode >= http.StatusMultipleChoices {
		return Reply{}, x.statusFailure()
	}
	reply, err := readReply(x, x.reply, func() { x.waitAtMost(usageWait) })
	if err == nil {
		x.stall.Reset(closeWait)
		_, _ = io.Copy(io.Discard, response.Body) // The reply is whole, whatever happens here.
	}
	return reply, err
}

func (x *exchange) statusFailure() *failure {
	if target, err := x.response.Location(); err == nil && x.response.StatusCode < http.StatusBadRequest {
		return &failure{class: misconfigured, what: i18n.Text("redirects to another address"), detail: x.endpoint.publicAddress(target), remedy: remedyAddress}
	}
	body, _ := io.ReadAll(io.LimitReader(x, maxErrorSize)) // The status is worth reporting without it.
	return providerFailure(x.response.StatusCode, x.response.Header, body, x.endpoint.host)
}

// Read reads the response. Any byte, even of a comment, shows that the server is alive.
func (x *exchange) Read(p []byte) (int, error) {
	if progress := x.reply.progress(); progress > x.progress {
		x.progress = progress
		x.stall.Reset(x.stallLimit())
	}
	x.silence.Reset(x.patience)
	defer x.silence.Stop() // A slow OnText is not the server's silence.
	return x.response.Body.Read(p)
}

func (x *exchange) waitAtMost(patience time.Duration) { x.patience = min(x.patience, patience) }

// explain turns err into a failure. cause is why the request was cancelled, if it was.
func (x *exchange) explain(err, cause error) *failure {
	if f, ok := errors.AsType[*failure](errors.Join(err, cause)); ok {
		return f
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // The wrapper quotes the address with its query.
	}
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Op == "dial" {
		err = network.Err
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		f := &failure{class: exhausted, what: i18n.Text("has a certificate that cannot be trusted"), detail: certificate.Err.Error(), remedy: remedyAuthority}
		_, wrongHost := errors.AsType[x509.HostnameError](err)
		if _, invalid := errors.AsType[x509.CertificateInvalidError](err); wrongHost || invalid {
			f.remedy = remedyCertificate
		}
		return f
	}
	switch {
	case errors.Is(err, http.ErrSchemeMismatch):
		return &failure{class: misconfigured, what: i18n.Text("does not speak TLS"), remedy: i18n.Text("Begin base_url with http:// in mcp-agent.toml.")}
	case x.response == nil:
		return &failure{class: transient, what: i18n.Text("cannot be reached"), detail: strings.TrimPrefix(err.Error(), "connect: "), remedy: remedyConnect}
	}
	return brokenReply("the reply broke off: " + err.Error())
}
