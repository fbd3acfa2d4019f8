package guard

import (
	"errors"
	"net/http"
)

// ErrNotSent matches the error of an HTTP request of which no byte can have reached a server: a bad URL, a refusal by
// the guard, a failed lookup, a refused connection or a failed TLS handshake. Such a request is safe to make again.
// A failure after a redirect never matches, since the first server has had the request.
var ErrNotSent = errors.New("the request was not sent")

// NotSent returns an error with the text and causes of err, which also matches ErrNotSent.
func NotSent(err error) error { return notSentError{err} }

type notSentError struct{ error }

func (e notSentError) Unwrap() []error { return []error{e.error, ErrNotSent} }

// Refuse is for an http.RoundTripper that will not send a request. It closes the body, and returns the error to give.
func Refuse(request *http.Request, err error) error {
	if request.Body != nil {
		_ = request.Body.Close()
	}
	return hopNotSent(request, err)
}

// hopNotSent is NotSent unless the request follows a redirect.
func hopNotSent(request *http.Request, err error) error {
	if request.Response != nil {
		return err
	}
	return NotSent(err)
}
