package web

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/store"
)

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", events.ErrMalformed, fmt.Sprintf(format, args...))
}

// readBody takes a length of -1 for one that is not known.
func readBody(body io.Reader, length int64) (data []byte, err error) {
	if length > events.MaxSize {
		return nil, events.ErrTooLarge
	}
	const trusted = 64 << 10 // the most that is set aside on the sender's word
	if length >= 0 && length <= trusted {
		data = make([]byte, length)
		_, err = io.ReadFull(body, data)
	} else if data, err = io.ReadAll(io.LimitReader(body, events.MaxSize+1)); len(data) > events.MaxSize {
		return nil, events.ErrTooLarge
	}
	if err != nil {
		return nil, malformed("the body could not be read: %v", err)
	}
	return data, nil
}

// eventData turns a body into an event's data. It goes by the body as well as by its type,
// because curl calls everything a form, and browsers and some services call JSON plain text.
func eventData(body []byte, header http.Header) (_ store.JSON, err error) {
	if body, err = decompress(body, header.Get("Content-Encoding")); err != nil {
		return "", err
	}
	mediaType, parameters := header.Get("Content-Type"), map[string]string(nil)
	if mediaType != "application/json" {
		mediaType, parameters, _ = mime.ParseMediaType(mediaType)
	}
	if mediaType == "multipart/form-data" {
		return multipartData(body, parameters["boundary"])
	}
	if body, err = toUTF8(body, parameters["charset"]); err != nil {
		return "", err
	}
	trimmed := bytes.TrimSpace(body)
	if len(trimmed) == 0 {
		return "{}", nil
	}
	isForm := mediaType == "application/x-www-form-urlencoded"
	if declared := strings.HasSuffix(mediaType, "json"); declared || trimmed[0] == '{' || trimmed[0] == '[' {
		data, err := events.Data(trimmed)
		if err == nil || declared || trimmed[0] == '{' && (isForm || mediaType == "") {
			return data, err
		}
	}
	// A field's name with a space is part of a sentence, as from curl -d 'the load = 9'.
	if form, err := url.ParseQuery(string(trimmed)); isForm && err == nil && bytes.Contains(trimmed, []byte("=")) && plainNames(form) {
		if payload := form.Get("payload"); payload != "" && header.Get("X-Github-Event") != "" {
			return events.Data([]byte(payload))
		}
		return formData(form)
	}
	return store.Encode(string(body)), nil
}

func plainNames(form url.Values) bool {
	for name := range form {
		if strings.ContainsAny(name, " \n") {
			return false
		}
	}
	return true
}

func decompress(body []byte, coding string) ([]byte, error) {
	if coding == "" || coding == "identity" {
		return body, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil, malformed("Content-Encoding is %q, and the body is not gzip, the only one that is read", coding)
	}
	return readBody(reader, -1)
}

func toUTF8(body []byte, charset string) ([]byte, error) {
	declared := encoding.Nop
	if charset != "" {
		var err error
		if declared, err = htmlindex.Get(charset); err != nil {
			return nil, malformed("the charset %q is unknown; send UTF-8", charset)
		}
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(declared.NewDecoder()), body)
	if err != nil || !utf8.Valid(text) {
		return nil, malformed("the body is not UTF-8; convert it, or name its charset in Content-Type")
	}
	return text, nil
}

func multipartData(body []byte, boundary string) (store.JSON, error) {
	form := url.Values{}
	for parts := multipart.NewReader(bytes.NewReader(body), boundary); ; {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a form that was cut off
			return formData(form)
		}
		var value []byte
		if err == nil {
			value, err = io.ReadAll(part)
		}
		if err != nil {
			return "", malformed("not a valid multipart form: %v", err)
		}
		form.Add(part.FormName(), string(value))
	}
}

// formData gives a field as a string, and a repeated one as an array.
func formData(form url.Values) (store.JSON, error) {
	fields := map[string]any{}
	for name, values := range form {
		if !utf8.ValidString(strings.Join(values, "")) {
			return "", malformed("the field %q is not UTF-8 text; send a link to a file, or base64", name)
		}
		if fields[name] = values; len(values) == 1 {
			fields[name] = values[0]
		}
	}
	return store.Encode(fields), nil
}
