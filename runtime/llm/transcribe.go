package llm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/cenkalti/backoff/v5"
	openai "github.com/sashabaranov/go-openai"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm/chat"
)

const transcriptionTries = 3

// Transcribe returns the words in a recording, by OpenAI's API for that. Servers tell the format by extension, such as
// ".ogg". A rate limit or a server's error is tried again. The error holds no secret.
func Transcribe(ctx context.Context, model config.Model, extension string, audio []byte) (string, error) {
	e, err := newEndpoint(model, nil)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	transport := newHTTPClient()
	defer transport.CloseIdleConnections()
	settings := openai.DefaultConfig("")
	settings.BaseURL, settings.HTTPClient = strings.TrimSuffix(e.base, "/audio/transcriptions"), authorizer{transport, e, chat.API{}}
	response, err := backoff.Retry(ctx, func() (openai.AudioResponse, error) {
		response, err := openai.NewClientWithConfig(settings).CreateTranscription(ctx, openai.AudioRequest{
			Model: model.Model, FilePath: "audio" + extension, Reader: bytes.NewReader(audio),
		})
		if status, _ := transcriptionFault(err); err != nil && status != http.StatusTooManyRequests && status < http.StatusInternalServerError {
			err = backoff.Permanent(err)
		}
		return response, err
	}, backoff.WithMaxTries(transcriptionTries))
	if err != nil {
		_, detail := transcriptionFault(err)
		return "", fmt.Errorf("%s failed: %s", e.label, e.printable(detail))
	}
	return strings.Join(strings.Fields(response.Text), " "), nil
}

// transcriptionFault returns the HTTP status behind an error of go-openai's, or 0, and the server's words.
func transcriptionFault(err error) (status int, detail string) {
	if refusal, ok := errors.AsType[*openai.APIError](err); ok {
		return refusal.HTTPStatusCode, refusal.HTTPStatus + ": " + refusal.Message
	}
	if refusal, ok := errors.AsType[*openai.RequestError](err); ok {
		return refusal.HTTPStatusCode, refusal.HTTPStatus + ": " + string(refusal.Body)
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // The wrapper quotes the address with its query.
	}
	return 0, fmt.Sprint(err)
}
