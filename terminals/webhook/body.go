package webhook

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"mime"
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

// limitFor returns the most that a request's body may have.
func limitFor(header http.Header) int64 {
	const form = "multipart/form-data"
	if kind := header.Get("Content-Type"); len(kind) >= len(form) && strings.EqualFold(kind[:len(form)], form) {
		return maxForm
	}
	return events.MaxSize
}

// readBody takes a length of -1 for one that is not known.
func readBody(body io.Reader, length, limit int64) (data []byte, err error) {
	tooLarge := events.ErrTooLarge
	if limit == maxForm {
		tooLarge = errLargeForm
	}
	if length > limit {
		return nil, tooLarge
	}
	const trusted = 64 << 10 // the most that is set aside on the sender's word
	if length >= 0 && length <= trusted {
		data = make([]byte, length)
		_, err = io.ReadFull(body, data)
	} else if data, err = io.ReadAll(io.LimitReader(body, limit+1)); int64(len(data)) > limit {
		return nil, tooLarge
	}
	if err != nil {
		return nil, malformed("the body could not be read: %v", err)
	}
	return data, nil
}

// eventData turns a body into an event's data, and the files that came with it.
func eventData(body []byte, header http.Header) (data store.JSON, uploads []part, err error) {
	if body, err = decompress(body, header); err != nil {
		return "", nil, err
	}
	mediaType, parameters := header.Get("Content-Type"), map[string]string(nil)
	if mediaType != "application/json" {
		mediaType, parameters, _ = mime.ParseMediaType(mediaType)
	}
	switch {
	case mediaType == "multipart/form-data":
		return multipartData(body, parameters)
	case len(body) > events.MaxSize:
		return "", nil, events.ErrTooLarge
	}
	data, err = textData(body, mediaType, parameters["charset"], header.Get("X-Github-Event") != "")
	return data, nil, err
}

// textData goes by the body as well as by its type, because curl calls everything a form, and browsers and some
// services call JSON plain text.
func textData(body []byte, mediaType, charset string, fromGitHub bool) (store.JSON, error) {
	text, err := toUTF8(body, charset)
	if err != nil {
		return "", err
	}
	trimmed := bytes.TrimSpace(text)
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
	if charset != "" { // it is that of the escaped bytes too, so each field is converted by itself
		trimmed = bytes.TrimSpace(body)
	}
	// A field's name with a space is part of a sentence, as from curl -d 'the load = 9'.
	form, err := url.ParseQuery(string(trimmed))
	if !isForm || err != nil || !bytes.Contains(trimmed, []byte("=")) || !plainNames(form) {
		return store.Encode(string(text)), nil
	}
	if payload := form.Get("payload"); payload != "" && fromGitHub {
		return events.Data([]byte(payload))
	}
	return encodedFormData(form, cmp.Or(charset, form.Get("_charset_")))
}

func encodedFormData(form url.Values, charset string) (store.JSON, error) {
	converted := make(url.Values, len(form))
	for name, values := range form {
		for _, value := range values {
			plainName, nameErr := toUTF8([]byte(name), charset)
			plainValue, valueErr := toUTF8([]byte(value), charset)
			if err := cmp.Or(nameErr, valueErr); err != nil {
				return "", fmt.Errorf("%w (the field %q)", err, name)
			}
			converted.Add(string(plainName), string(plainValue))
		}
	}
	return formData(converted), nil
}

func plainNames(form url.Values) bool {
	for name := range form {
		if strings.ContainsAny(name, " \n") {
			return false
		}
	}
	return true
}

func decompress(body []byte, header http.Header) ([]byte, error) {
	coding := header.Get("Content-Encoding")
	if coding == "" || coding == "identity" {
		return body, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil, malformed("Content-Encoding is %q, and the body is not gzip, the only one that is read", coding)
	}
	return readBody(reader, -1, limitFor(header))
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

// formData gives a field as a string, and a repeated one as an array.
func formData(form url.Values) store.JSON {
	fields := make(map[string]any, len(form))
	for name, values := range form {
		if fields[name] = values; len(values) == 1 {
			fields[name] = values[0]
		}
	}
	return store.Encode(fields)
}
