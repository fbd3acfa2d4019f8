package llm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	openai "github.com/sashabaranov/go-openai"

	"mcp-agent/runtime/config"
)

const (
	// usageWait is how long token counts may take to follow a finish reason.
	usageWait = 5 * time.Second
	// closeWait is how long a complete reply waits for its response to end, which keeps the connection usable.
	closeWait = 100 * time.Millisecond
	// maxErrorSize is how much of an error's body is read.
	maxErrorSize = 64 << 10
)

var errSilence = errors.New("the server fell silent")

// exchange is one request and its reply: the adapter between go-openai and the network. go-openai addresses and
// authorises the request. Its types drop empty values, reasoning and signatures, and its stream reader cannot tell a
// cut reply from a whole one, so as its HTTP client the exchange writes the final body and reads the response.
type exchange struct {
	http     *http.Client
	endpoint *endpoint
	body     [][]byte
	reply    *replyBuilder
	ready    func() error

	unready  error
	silence  *time.Timer
	patience time.Duration
	response *http.Response
}

func (x *exchange) run(ctx context.Context) (Reply, *failure) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	x.patience = x.endpoint.Timeout
	x.silence = time.AfterFunc(x.patience, func() { cancel(errSilence) })
	defer x.silence.Stop()

	reply, err := x.complete(ctx)
	if err == nil {
		return reply, nil
	}
	f := *x.explain(err, errors.Is(context.Cause(ctx), errSilence))
	f.model, f.detail = x.endpoint.label, x.endpoint.printable(f.detail)
	return Reply{}, &f
}

func (x *exchange) complete(ctx context.Context) (Reply, error) {
	settings := openai.DefaultConfig(x.endpoint.APIKey)
	settings.BaseURL, settings.HTTPClient = x.endpoint.base, x
	// The streaming call is the one that leaves the response unread. It is told no model, because it refuses
	// parameters by a model's name, whoever serves it.
	stream, err := openai.NewClientWithConfig(settings).CreateChatCompletionStream(ctx, openai.ChatCompletionRequest{})
	if err != nil {
		return Reply{}, err
	}
	defer stream.Close()
	reply, err := readReply(x, x.reply, func() { x.waitAtMost(usageWait) })
	if err == nil {
		x.waitAtMost(closeWait)
		_, _ = io.Copy(io.Discard, x.response.Body) // The reply is whole, whatever happens here.
	}
	return reply, err
}

// Do sends go-openai's request with the real body, and turns a bad status into a failure.
func (x *exchange) Do(req *http.Request) (*http.Response, error) {
	setBody(req, x.body)
	req.URL.RawQuery = x.endpoint.query
	x.setHeaders(req)
	if x.ready != nil {
		if x.unready = x.ready(); x.unready != nil {
			return nil, x.unready
		}
	}
	response, err := x.http.Do(req)
	if err != nil {
		return nil, err
	}
	x.response = response
	x.silence.Reset(x.patience)
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer response.Body.Close()
	if target, err := response.Location(); err == nil && response.StatusCode < http.StatusBadRequest {
		return nil, &failure{class: misconfigured, what: "redirects to another address", detail: x.endpoint.publicAddress(target), remedy: remedyAddress}
	}
	body, _ := io.ReadAll(io.LimitReader(x, maxErrorSize)) // The status is worth reporting without it.
	return nil, providerFailure(response.StatusCode, response.Header, body)
}

func (x *exchange) setHeaders(req *http.Request) {
	req.Header.Set("User-Agent", "mcp-agent")
	if !x.endpoint.Stream {
		req.Header.Set("Accept", "application/json")
	}
	// Not sent, but lets net/http repeat the request if the server had just closed the kept connection.
	req.Header["Idempotency-Key"] = nil
	for name, value := range x.endpoint.Headers {
		req.Header.Set(name, value)
		if strings.EqualFold(name, "Host") {
			req.Host = value
		}
	}
}

// Read reads the response. Any byte, even of a comment, shows that the server is alive.
func (x *exchange) Read(p []byte) (int, error) {
	x.silence.Reset(x.patience)
	defer x.silence.Stop() // A slow OnText is not the server's silence.
	return x.response.Body.Read(p)
}

func (x *exchange) waitAtMost(patience time.Duration) {
	x.patience = min(x.patience, patience)
	x.silence.Reset(x.patience)
}

func (x *exchange) explain(err error, silent bool) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // The wrapper quotes the address with its query.
	}
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Op == "dial" {
		err = network.Err
	}
	switch {
	case silent:
		return &failure{class: transient, what: fmt.Sprintf("timed out after %s of silence", config.FormatDuration(x.endpoint.Timeout)), remedy: remedySilence}
	case x.response == nil:
		return &failure{class: transient, what: "cannot be reached", detail: strings.TrimPrefix(err.Error(), "connect: "), remedy: remedyConnect}
	}
	return brokenReply("the reply broke off: " + err.Error())
}
