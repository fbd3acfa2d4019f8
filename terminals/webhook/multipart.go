package webhook

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"os"
	"slices"
	"strings"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/store"
	"mcp-agent/terminals/channel"
)

const (
	// maxForm is for a multipart body with its files, whose sender has shown a token.
	maxForm  = events.MaxAttachment
	maxParts = 1000
	maxFiles = 100
)

var errLargeForm = fmt.Errorf("the form is over the limit of %d MiB, %d parts or %d files; send it in pieces, or send links", maxForm>>20, maxParts, maxFiles)

// part is one of a multipart body.
type part struct {
	field, fileName    string
	mediaType, charset string
	content            []byte
}

// file is an upload as a handler knows it.
type file struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Size int    `json:"size"`
	Path string `json:"path"`
}

func readParts(body []byte, boundary string) (parts []part, err error) {
	if !bytes.Contains(body, []byte("--"+boundary+"--")) { // the reader takes a cut among a part's headers for the end
		return nil, malformed("the multipart form lacks its closing boundary; was it cut off?")
	}
	for reader := multipart.NewReader(bytes.NewReader(body), boundary); len(parts) <= maxParts; {
		next, err := reader.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a form that was cut off
			return parts, nil
		}
		var content []byte
		if err == nil && strings.EqualFold(next.Header.Get("Content-Transfer-Encoding"), "base64") {
			content, err = io.ReadAll(base64.NewDecoder(base64.StdEncoding, next))
		} else if err == nil {
			content, err = io.ReadAll(next)
		}
		if err != nil {
			return nil, malformed("not a valid multipart form: %v", err)
		}
		mediaType, parameters, _ := mime.ParseMediaType(next.Header.Get("Content-Type")) // with none, it is text
		parts = append(parts, part{next.FormName(), next.FileName(), mediaType, parameters["charset"], content})
	}
	return nil, errLargeForm
}

// multipartData gives the fields that are text as data. Any other part is an upload, so none is lost or guessed at.
func multipartData(body []byte, parameters map[string]string) (_ store.JSON, uploads []part, err error) {
	parts, err := readParts(body, parameters["boundary"])
	if err != nil {
		return "", nil, err
	}
	// Browsers declare a charset in the field _charset_, and SendGrid one for each field in charsets.
	var charsets map[string]string
	_ = json.Unmarshal(contentOf(parts, "charsets"), &charsets)
	usual := cmp.Or(string(contentOf(parts, "_charset_")), parameters["charset"])
	form := url.Values{}
	for _, p := range parts {
		if p.fileName == "" && (isText(p.mediaType) || len(p.content) == 0) { // a browser sends a file input that was left empty
			if text, err := toUTF8(p.content, cmp.Or(p.charset, charsets[p.field], usual)); err == nil {
				form.Add(p.field, string(text))
				continue
			}
		}
		uploads = append(uploads, p)
	}
	data := formData(form)
	switch {
	case len(uploads) > maxFiles:
		return "", nil, errLargeForm
	case len(data) > events.MaxSize:
		return "", nil, events.ErrTooLarge
	}
	return data, uploads, nil
}

func contentOf(parts []part, field string) []byte {
	if at := slices.IndexFunc(parts, func(p part) bool { return p.field == field }); at >= 0 {
		return parts[at].content
	}
	return nil
}

func isText(mediaType string) bool {
	return mediaType == "" || strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "json") || strings.HasSuffix(mediaType, "xml")
}

// save saves the uploads as attachments. After an error it returns those that it has saved.
func (s *Receiver) save(uploads []part) ([]file, error) {
	files := []file{}
	if len(uploads) == 0 {
		return files, nil
	}
	dir := s.Attachments()
	for _, upload := range uploads {
		saved, err := channel.SaveAttachment(dir, rand.Text(), cmp.Or(upload.fileName, upload.field), upload.content)
		if err != nil {
			return files, fmt.Errorf("a file could not be saved: %w", err)
		}
		if upload.mediaType == "" || upload.mediaType == "application/octet-stream" {
			upload.mediaType = saved.MIME
		}
		files = append(files, file{saved.Name, upload.mediaType, len(upload.content), saved.Path})
	}
	return files, nil
}

func discard(files []file) {
	for _, saved := range files {
		_ = os.Remove(saved.Path) // there is nothing more to try
	}
}
