package mcpclient

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/mark3labs/mcp-go/client/transport"

	"mcp-agent/runtime/tools/mcpclient/oauth"
)

var (
	// errStaleSession means that the server has forgotten our session, so the request did not run.
	errStaleSession = errors.New("it no longer knows this session")
	// errNotSent means that the connection was gone before the request was written.
	errNotSent  = errors.New("the connection was closed")
	errTooLarge = errors.New("it sent a message over the limit of 32 MiB")
	errSampling = errors.New("it needs sampling (a server's use of the client's model), which mcp-agent does not offer; give the server a model of its own, if it takes one")
	errFlood    = fmt.Errorf("it made over %d requests without waiting for their answers", maxAnswering)
)

// failure is an error whose text has been cleaned for showing.
type failure struct {
	text  string
	cause error
}

func (f *failure) Error() string { return f.text }

func (f *failure) Unwrap() error { return f.cause }

// notSent is the failure of a request that never reached the server.
type notSent struct{ error }

func (n notSent) Unwrap() error { return n.error }

// timeoutError names the config key that ran out.
type timeoutError struct {
	key   string
	limit time.Duration
}

func (t *timeoutError) Error() string {
	return fmt.Sprintf("no answer within %s; raise its %s if it needs longer", t.limit, t.key)
}

// neverRan reports a failure after which a request is safe to send again.
func neverRan(err error) bool {
	return errors.Is(err, errStaleSession) || errors.Is(err, errNotSent)
}

func needsLogin(err error) bool {
	_, ok := errors.AsType[*oauth.LoginRequired](err)
	return ok
}

func unreachable(err error) bool {
	network, ok := errors.AsType[*net.OpError](err)
	return ok && network.Op == "dial"
}

// plainCause drops the libraries' wrapping. That of net/http quotes the URL, whose path or query may be a key.
func plainCause(err error) string {
	if shown, ok := err.(*failure); ok { //nolint:errorlint // only a failure that nothing has added to
		return shown.text
	}
	if wrapper, ok := errors.AsType[*transport.Error](err); ok {
		err = wrapper.Err
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	switch {
	case errors.Is(err, transport.ErrMessageTooLarge):
		return errTooLarge.Error()
	case unreachable(err):
		return err.Error() + "; check its endpoint, and that it is running"
	}
	return printable(err.Error())
}

// printable keeps a server's own words from steering a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}
